import { css, html } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { config, t } from "../config";
import { renderCheckbox } from "../shared/fields";
import { baseStyles } from "../styles";
import { View } from "../shared/view";
import type { PageDetails } from "./bodies";

/**
 * A proposed page in a sandboxed iframe. Loading it by URL gives it its own
 * Content-Security-Policy.
 */
@customElement("agent-page-preview")
export class PagePreview extends View {
  @property({ attribute: false }) details: PageDetails = {};
  @property() label = "";
  @state() private isNarrow = false;

  readonly #postPreview = ({ target }: Event) => {
    const { html, page, block_types } = this.details;
    // Without `allow-same-origin` the iframe's origin is opaque, so the target origin must be `*`.
    const origin = config.previewUrl ? new URL(config.previewUrl, location.href).origin : "*";
    const message = { type: "site-agent:preview", html, page, block_types };
    (target as HTMLIFrameElement).contentWindow?.postMessage(message, origin);
  };

  protected renderContent(): unknown {
    const { previewUrl, api } = config;
    return html`<div class="row spread">
        <small>${t("Preview")}</small>
        ${renderCheckbox(t("Phone width"), this.isNarrow, (isChecked) => (this.isNarrow = isChecked))}
      </div>
      <iframe
        class=${this.isNarrow ? "narrow" : ""}
        title=${t("Preview: {title}", { title: this.label })}
        sandbox=${previewUrl ? "allow-scripts allow-same-origin" : "allow-scripts"}
        src=${previewUrl ?? `${api.replace(/\/$/, "")}/agent-preview.html`}
        @load=${this.#postPreview}
      ></iframe>`;
  }

  static override styles = [
    baseStyles,
    css`
      :host {
        overflow: hidden;
        border: 1px solid var(--_line);
        border-radius: var(--_radius);
        background: var(--_sunken);
      }
      .row {
        padding: 0.35em 0.8em;
        border-bottom: 1px solid var(--_line);
      }
      iframe {
        display: block;
        width: 100%;
        height: 28em;
        zoom: 0.75;
        margin: auto;
        border: 0;
        background: #fff;
        color-scheme: light;
      }
      .narrow {
        max-width: 375px;
      }
    `,
  ];
}
