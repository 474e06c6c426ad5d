import { html, nothing } from "lit";
import type { ApiError } from "../api/client";
import { t } from "../config";

export type Tone = "good" | "warn" | "bad" | "info" | "plain";

const ICONS = {
  spark: "M12 3l2.2 6.8L21 12l-6.8 2.2L12 21l-2.2-6.8L3 12l6.8-2.2z",
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6L6 18",
  plus: "M12 5v14M5 12h14",
  send: "M12 19V5M6 11l6-6 6 6",
  image: "M4 5h16v14H4zM4 16l5-5 4 4 3-3 4 4M15.5 9h.01",
  clock: "M12 7v5l3 2M21 12a9 9 0 11-18 0 9 9 0 0118 0",
  file: "M6 3h8l4 4v14H6zM14 3v4h4",
  menu: "M4 7h16M4 12h16M4 17h16",
  back: "M15 6l-6 6 6 6",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
};

export const renderIcon = (name: keyof typeof ICONS) =>
  html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
    <path d=${ICONS[name]}></path>
  </svg>`;

export const renderIconButton = (name: keyof typeof ICONS, label: string, onClick: () => unknown) =>
  html`<button
    type="button"
    class="quiet square"
    aria-label=${label}
    title=${label}
    @click=${onClick}
  >
    ${renderIcon(name)}
  </button>`;

export const renderButton = (label: string, onClick: () => unknown, className = "") =>
  html`<button type="button" class=${className} @click=${onClick}>${label}</button>`;

export const renderBadge = ([label, tone]: readonly [string, Tone]) =>
  html`<span class="pill ${tone}">${label}</span>`;

export const renderNotice = (tone: Tone, text: unknown, action: unknown = nothing) =>
  html`<div class="note ${tone}" role=${tone === "bad" ? "alert" : "status"}>
    <span>${text}</span>${action}
  </div>`;

export const capitalize = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export function renderError(error: ApiError | undefined, onRetry?: () => unknown): unknown {
  if (!error) return nothing;
  return renderNotice(
    "bad",
    capitalize(error.message),
    onRetry && renderButton(t("Try again"), onRetry),
  );
}

export const renderEmptyState = (text: string) => html`<p class="empty">${text}</p>`;

export const renderBackLink = (href: string, label: string) =>
  html`<a class="back" href=${href}>${renderIcon("back")}${label}</a>`;

export const renderSection = (heading: string, body: unknown) =>
  html`<section class="box stack">
    <h3>${heading}</h3>
    ${body}
  </section>`;

/** Renders `pairs` as a `<dl>`, omitting those with a falsy value. */
export const renderDefinitionList = (pairs: (readonly [string, unknown])[], className = "facts") =>
  html`<dl class=${className}>
    ${pairs.map(([name, value]) =>
      value
        ? html`<div>
            <dt>${name}</dt>
            <dd>${value}</dd>
          </div>`
        : nothing,
    )}
  </dl>`;

/** A table whose rows become small cards where it is narrow. */
export function renderTable<T>(rows: T[], columns: [string, (row: T) => unknown][]) {
  const renderCells = (row: T) =>
    columns.map(
      ([name, renderCell]) => html`<td data-label=${name}><div>${renderCell(row)}</div></td>`,
    );
  return html`<div class="table">
    <table>
      <thead>
        <tr>
          ${columns.map(([name]) => html`<th scope="col">${name}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${rows.map(
          (row) =>
            html`<tr>
              ${renderCells(row)}
            </tr>`,
        )}
      </tbody>
    </table>
  </div>`;
}

/** Renders a link only if `href` is an HTTP(S) URL. A tool could supply a `javascript:` URL. */
export function renderSafeLink(
  href: string | null | undefined,
  text: string,
  className = "",
): unknown {
  const url = href ? URL.parse(href, location.href) : null;
  return url && /^https?:$/.test(url.protocol)
    ? html`<a class=${className} href=${url.href}>${text}</a>`
    : text;
}
