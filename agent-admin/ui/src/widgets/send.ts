import { css, html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { agentApi } from "../api/routes";
import { type Gesture, type Item, type Run, SITE_AGENT } from "../api/types";
import { buildRouteUrl, t } from "../config";
import { renderError, renderIcon, renderNotice } from "../shared/components";
import { Resource } from "../shared/resource";
import { site } from "../shared/site-store";
import { baseStyles } from "../styles";
import { View } from "../shared/view";
import { hasDraggedItem, parseDroppedItems } from "./drag";

/** Sends items to an agent. Emits `sent` with the resulting run. */
abstract class Sender extends View {
  @state() protected run?: Run;

  protected override readonly hidesLoadError = true;

  protected sendItems(
    agent: string,
    gesture: Gesture,
    items: Item[],
    trigger?: string,
  ): Promise<void> {
    return this.runAction(async () => {
      this.run = undefined;
      this.run = await agentApi.send(agent, gesture, items, trigger);
      this.emitEvent("sent", this.run);
    });
  }

  protected renderOutcome(): unknown {
    if (!this.run) return renderError(this.actionError);
    const text = t("Sent to {agent}.", { agent: site.getAgentName(this.run.agent) });
    return renderNotice(
      "good",
      text,
      html`<a href=${buildRouteUrl("runs", this.run.id)}>${t("Open the run")}</a>`,
    );
  }
}

/** A menu of the triggers that accept `item`. */
@customElement("agent-send-to")
export class SendTo extends Sender {
  @property({ type: Object }) item?: Item;
  @state() private isOpen = false;

  /** Loaded on opening, since a list has a menu in every row. */
  readonly #targets = new Resource(
    this,
    async () =>
      this.isOpen && this.item ? agentApi.listSendTargets("send_to", this.item.kind) : undefined,
    () => [this.isOpen, this.item?.kind],
  );

  readonly #onToggle = ({ newState }: ToggleEvent) => {
    this.isOpen = newState === "open";
    this.run = undefined;
    this.actionError = undefined;
  };

  protected renderContent(): unknown {
    const { item } = this;
    if (!item || !site.canRun) return nothing;
    const renderMenu = () =>
      this.#targets.render((targets) =>
        targets?.length
          ? targets.map(
              ({ agent, agent_name, trigger, name }) =>
                html`<button
                  class="entry"
                  @click=${() => this.sendItems(agent, "send_to", [item], trigger)}
                >
                  ${name}<small>${agent_name}</small>
                </button>`,
            )
          : renderNotice(
              "plain",
              t("No agent takes this yet. A manager can add a trigger in an agent's settings."),
            ),
      );
    return html`<button class="nowrap" popovertarget="menu">${t("Send to…")}</button>
      <div id="menu" class="menu" popover @toggle=${this.#onToggle}>
        ${this.isOpen ? [renderMenu(), this.renderOutcome()] : nothing}
      </div>`;
  }

  static override styles = [
    baseStyles,
    css`
      :host {
        display: inline-block;
      }
    `,
  ];
}

/**
 * A drop target for elements with `data-agent-item`. `<agent-send-to>` is the keyboard alternative.
 */
@customElement("agent-drop")
export class DropTarget extends Sender {
  @property() agent = SITE_AGENT;
  @state() private isDragOver = false;

  readonly #onDragOver = (event: DragEvent) => {
    this.isDragOver = hasDraggedItem(event);
    if (this.isDragOver) event.preventDefault();
  };

  readonly #onDrop = (event: DragEvent) => {
    event.preventDefault();
    this.isDragOver = false;
    void this.sendItems(this.agent, "drop", parseDroppedItems(event));
  };

  protected renderContent(): unknown {
    if (!site.canRun || !site.isAgentEnabled(this.agent)) return nothing;
    return html`<div class="stack tight">
      <div
        class="target line ${this.isDragOver ? "over" : ""}"
        @dragover=${this.#onDragOver}
        @dragleave=${() => (this.isDragOver = false)}
        @drop=${this.#onDrop}
      >
        ${renderIcon("spark")}<slot
          >${t("Drop something here for {agent}", { agent: site.getAgentName(this.agent) })}</slot
        >
      </div>
      ${this.renderOutcome()}
    </div>`;
  }

  static override styles = [
    baseStyles,
    css`
      .target {
        justify-content: center;
        padding: 1em;
        border: 1.5px dashed var(--_edge);
        border-radius: var(--_radius);
        color: var(--_muted);
      }
      .over {
        border-color: var(--_accent);
        background: var(--_tint);
        color: var(--_accent);
      }
    `,
  ];
}
