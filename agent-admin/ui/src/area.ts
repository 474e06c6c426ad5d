import { css, html, nothing } from "lit";
import { customElement, property } from "lit/decorators.js";
import { keyed } from "lit/directives/keyed.js";
import "./agents/new-agent";
import { renderAgentPage, pageStyles } from "./agents/page";
import { proposalApi } from "./api/routes";
import { type Agent, SITE_AGENT } from "./api/types";
import "./cards/inbox";
import { buildRouteUrl, t } from "./config";
import { renderAvatar } from "./shared/avatar";
import { renderEmptyState, renderIcon, renderBadge } from "./shared/components";
import { PaginatedResource } from "./shared/resource";
import { site } from "./shared/site-store";
import { baseStyles } from "./styles";
import { View } from "./shared/view";
import "./runs/run";
import "./site/audit";
import "./site/connections";
import "./site/dismissals";
import "./site/fleet";
import "./site/settings";

function parseRoute(route: string): string[] {
  try {
    // Drop dot segments: used as an id in a request path, `..` would escape the API's prefix.
    return route
      .split("/")
      .map(decodeURIComponent)
      .filter((segment) => !/^\.{0,2}$/.test(segment));
  } catch {
    return [route];
  }
}

const renderTitledScreen = (title: string, body: unknown) =>
  html`<h2>${title}</h2>
    ${body}`;

/** The Agents area. It routes by the URL fragment `#/…`, unless the host sets `route`. */
@customElement("agent-area")
export class AgentArea extends View {
  @property() route?: string;

  readonly #inbox = new PaginatedResource(this, proposalApi.listPending);

  readonly #onHashChange = () => {
    this.requestUpdate();
    // Restore keyboard focus if the clicked link was removed from the DOM.
    void this.updateComplete.then(() => {
      if (document.activeElement === document.body)
        this.findElement(".screen")?.focus({ preventScroll: true });
    });
  };

  override connectedCallback(): void {
    super.connectedCallback();
    addEventListener("hashchange", this.#onHashChange);
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    removeEventListener("hashchange", this.#onHashChange);
  }

  protected renderContent(): unknown {
    const hashRoute = location.hash.startsWith("#/") ? location.hash.slice(2) : "";
    const [screen = "agents", id = SITE_AGENT, ...rest] = parseRoute(this.route ?? hashRoute);
    // The first message adds the thread id to the URL, which must not recreate the chat element.
    const key = [screen, id, ...((rest[0] ?? "chat") === "chat" ? [] : rest)].join("/");
    return html`<div class="area">
      ${this.#renderNavigation(screen === "agents" ? buildRouteUrl(screen, id) : buildRouteUrl(screen))}
      <div class="screen stack" tabindex="-1">
        ${keyed(key, this.#renderScreen(screen, id, rest))}
      </div>
    </div>`;
  }

  #renderScreen(screen: string, id: string, rest: string[]): unknown {
    switch (screen) {
      case "agents":
        return renderAgentPage(id, rest);
      case "new-agent":
        return renderTitledScreen(t("New agent"), html`<agent-new></agent-new>`);
      case "runs":
        return html`<agent-run run=${id}></agent-run>`;
      case "inbox":
        return renderTitledScreen(t("Inbox"), html`<agent-inbox></agent-inbox>`);
      case "proposals":
        return renderTitledScreen(
          t("Proposal"),
          html`<agent-proposal proposal=${id}></agent-proposal>`,
        );
      case "dismissals":
        return renderTitledScreen(
          t("Dismissed problems"),
          html`<agent-dismissals></agent-dismissals>`,
        );
      case "site":
        return renderTitledScreen(
          t("Site settings"),
          html`<agent-site-settings></agent-site-settings>`,
        );
      case "connections":
        return renderTitledScreen(t("Connections"), html`<agent-connections></agent-connections>`);
      case "audit":
        return renderTitledScreen(t("Audit log"), html`<agent-audit></agent-audit>`);
      case "fleet":
        return renderTitledScreen(t("All sites"), html`<agent-fleet></agent-fleet>`);
      default:
        return renderEmptyState(t("There is nothing at this address."));
    }
  }

  #renderNavigation(currentUrl: string): unknown {
    const { may_manage, may_administer, operator, has_connector, has_slack } = site.session;
    const renderLink = (href: string, label: unknown, className = "") =>
      html`<a class=${className} href=${href} aria-current=${href === currentUrl ? "page" : "false"}
        >${label}</a
      >`;
    const renderAgentLink = (agent: Agent) => {
      const { id, parent, form } = agent;
      const offBadge = form.enabled ? nothing : renderBadge([t("Off"), "plain"]);
      const label = html`${renderAvatar(agent) ?? (parent ? nothing : renderIcon("spark"))}<span>${form.name}</span>${offBadge}`;
      return renderLink(buildRouteUrl("agents", id), label, parent ? "specialist" : "");
    };
    const withSpecialists = (agent: Agent) => [
      agent,
      ...site.agents.filter((other) => other.parent === agent.id),
    ];
    const { items = [], next } = this.#inbox.value ?? {};
    const pendingBadge = items.length
      ? renderBadge([`${items.length}${next ? "+" : ""}`, "warn"])
      : nothing;
    const canCreateAgent = may_manage && site.agents.length > 0;
    // In a narrow container, the navigation is a popover menu.
    return html`<button class="opener" popovertarget="menu">
        ${renderIcon("menu")}${t("Agents and settings")}${pendingBadge}
      </button>
      <nav
        id="menu"
        class="menu"
        popover
        aria-label=${t("Agents")}
        @click=${() => this.findElement("#menu")?.togglePopover(false)}
      >
        ${site.agents
          .filter((agent) => !agent.parent)
          .flatMap(withSpecialists)
          .map(renderAgentLink)}
        ${canCreateAgent ? renderLink(buildRouteUrl("new-agent"), html`${renderIcon("plus")}${t("New agent")}`) : nothing}
        <hr />
        ${renderLink(buildRouteUrl("inbox"), html`<span>${t("Inbox")}</span>${pendingBadge}`)}
        ${renderLink(buildRouteUrl("dismissals"), t("Dismissed problems"))}
        ${may_manage ? renderLink(buildRouteUrl("site"), t("Site settings")) : nothing}
        ${may_administer && (has_connector || has_slack) ? renderLink(buildRouteUrl("connections"), t("Connections")) : nothing}
        ${may_manage ? renderLink(buildRouteUrl("audit"), t("Audit log")) : nothing}
        ${operator ? renderLink(buildRouteUrl("fleet"), t("All sites")) : nothing}
      </nav>`;
  }

  static override styles = [
    baseStyles,
    pageStyles,
    css`
      :host {
        container-type: inline-size;
      }
      .area {
        display: grid;
        grid-template-columns: minmax(0, 1fr);
        gap: 1em;
        align-items: start;
      }
      .opener {
        justify-content: start;
      }

      .area > nav a {
        display: flex;
        align-items: center;
        gap: 0.55em;
        padding: 0.45em 0.7em;
        border-radius: var(--_radius);
        color: var(--_text);
        text-decoration: none;
      }
      .area > nav a > span:not(.pill) {
        flex: 1;
      }
      .area > nav .icon {
        color: var(--_muted);
      }
      .area > nav a:hover {
        background: var(--_sunken);
      }
      .area > nav a[aria-current="page"] {
        background: var(--_tint);
        color: var(--_accent);
        font-weight: 600;
      }
      .area > nav .specialist {
        padding-inline-start: 2.45em;
      }
      hr {
        width: 100%;
        border: 0;
        border-top: 1px solid var(--_line);
      }
      @container (width >= 52em) {
        .area {
          grid-template-columns: 13.5em minmax(0, 1fr);
          gap: 2.2em;
        }
        .area > .opener {
          display: none;
        }
        .area > nav.menu {
          position: static;
          display: grid;
          gap: 2px;
          width: auto;
          max-height: none;
          margin: 0;
          padding: 0;
          overflow: visible;
          border: 0;
          background: none;
          box-shadow: none;
        }
      }
    `,
  ];
}
