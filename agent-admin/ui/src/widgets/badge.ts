import { css, html, LitElement, nothing } from "lit";
import { customElement, property } from "lit/decorators.js";
import { t } from "../config";
import { renderIcon } from "../shared/components";
import { baseStyles } from "../styles";

/**
 * Labels a draft as written by an agent. It renders its attributes and makes no API request,
 * because a reviewer may lack permission to read the run.
 */
@customElement("agent-badge")
export class Badge extends LitElement {
  @property() name = "";
  @property() task?: string;
  @property() instruction?: string;

  protected override render(): unknown {
    const { name, task, instruction } = this;
    return html`<div class="row">
        <span class="pill info">${renderIcon("spark")}${t("Agent")}</span>
        <span>${task ? t("{agent}, for the task “{task}”", { agent: name, task }) : name}</span>
      </div>
      ${instruction ? html`<blockquote class="text">${instruction}</blockquote>` : nothing}`;
  }

  static override styles = [
    baseStyles,
    css`
      blockquote {
        margin: 0.5em 0 0;
        padding-inline-start: 0.9em;
        border-inline-start: 3px solid var(--_line);
        color: var(--_muted);
      }
    `,
  ];
}
