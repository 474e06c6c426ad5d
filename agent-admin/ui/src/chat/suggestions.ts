import { css } from "lit";
import { customElement } from "lit/decorators.js";
import { siteApi } from "../api/routes";
import { renderButton } from "../shared/components";
import { Resource } from "../shared/resource";
import { baseStyles } from "../styles";
import { View } from "../shared/view";

/** The prompts from `Host::suggestions`. Emits `pick` with the selected text. */
@customElement("agent-suggestions")
export class Suggestions extends View {
  readonly #suggestions = new Resource(this, siteApi.listSuggestions);

  protected renderContent(): unknown {
    return this.#suggestions.value?.map((text) =>
      renderButton(text, () => this.emitEvent("pick", text), "chip"),
    );
  }

  static override styles = [
    baseStyles,
    css`
      :host {
        display: flex;
        flex-wrap: wrap;
        gap: 0.5em;
      }
    `,
  ];
}
