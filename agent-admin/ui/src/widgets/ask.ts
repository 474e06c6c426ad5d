import { css, html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { SITE_AGENT } from "../api/types";
import "../chat/suggestions";
import { t } from "../config";
import { getInputTarget } from "../shared/fields";
import { renderIcon } from "../shared/components";
import { site } from "../shared/site-store";
import { renderAvailabilityNotice } from "../shared/status";
import { baseStyles } from "../styles";
import { View } from "../shared/view";
import { ask } from "./panel";

/** The last row of a host's command palette. A click, or `click()`, sends `query` to the panel. */
@customElement("agent-ask-row")
export class AskRow extends View {
  @property() query = "";

  protected override readonly hidesLoadError = true;

  constructor() {
    super();
    // Deferred until the host's listeners have closed its palette and restored focus.
    this.addEventListener("click", () => setTimeout(ask, 0, this.query));
  }

  protected renderContent(): unknown {
    const text = this.query.trim();
    return text
      ? html`<button class="quiet" part="row">
          ${renderIcon("spark")}${t("Ask the agent: “{text}”", { text })}
        </button>`
      : nothing;
  }

  static override styles = [
    baseStyles,
    css`
      button {
        justify-content: start;
        width: 100%;
        font-weight: inherit;
        text-align: start;
      }
      .icon {
        color: var(--_accent);
      }
    `,
  ];
}

/** A prompt input for a dashboard, with the host's suggestions. */
@customElement("agent-ask-box")
export class AskBox extends View {
  @state() private text = "";

  protected override readonly hidesLoadError = true;

  readonly #onSubmit = (event: Event) => {
    event.preventDefault();
    ask(this.text);
    this.text = "";
  };

  protected renderContent(): unknown {
    const form = html`<form class="line" @submit=${this.#onSubmit}>
        <label class="field">
          <input
            aria-label=${t("Ask the agent")}
            placeholder=${t("Ask, or say what to do…")}
            .value=${this.text}
            @input=${(event: Event) => (this.text = getInputTarget(event).value)}
          />
        </label>
        <button class="primary square" aria-label=${t("Send")}>${renderIcon("send")}</button>
      </form>
      <agent-suggestions
        @pick=${({ detail }: CustomEvent<string>) => ask(detail)}
      ></agent-suggestions>`;
    return html`<section class="box stack">
      <h2 class="line">${renderIcon("spark")}${t("Ask the agent")}</h2>
      ${renderAvailabilityNotice(SITE_AGENT)}
      ${site.canRun && site.isAgentEnabled(SITE_AGENT) ? form : nothing}
    </section>`;
  }

  static override styles = [
    baseStyles,
    css`
      h2 {
        font-size: 1.15em;
      }
      h2 .icon {
        color: var(--_accent);
      }
      .field {
        flex: 1;
      }
      button.square {
        width: 2.5em;
        height: 2.5em;
      }
    `,
  ];
}
