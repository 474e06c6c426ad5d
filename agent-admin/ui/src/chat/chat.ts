import { css, html, nothing, type PropertyValues } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { repeat } from "lit/directives/repeat.js";
import { ApiError } from "../api/client";
import { chatApi } from "../api/routes";
import { type Item, type ChecklistItemStatus, SITE_AGENT } from "../api/types";
import { t } from "../config";
import { renderAvatar } from "../shared/avatar";
import { renderButton, renderError, renderIcon, renderNotice } from "../shared/components";
import { site } from "../shared/site-store";
import { renderAvailabilityNotice } from "../shared/status";
import { baseStyles } from "../styles";
import { View } from "../shared/view";
import { renderChecklist } from "./checklist";
import { attachmentStyles, type Composer } from "./composer";
import { Conversation } from "./conversation";
import type { Message } from "./message";
import "./suggestions";
import "./threads";
import { renderUserMessage, renderTurn, turnStyles } from "./turn";

/** A chat with one agent. Emits `thread-change` with the thread's id, or null for a new one. */
@customElement("agent-chat")
export class Chat extends View {
  @property() agent = SITE_AGENT;
  @property() thread?: string;
  /** The UI context sent with each message: the screen's name and the selected item. */
  @property() screen?: string;
  @property({ type: Object }) selected?: Item;

  @state() private showsThreads = false;
  #conversation?: Conversation;
  #loadedSiteVersion = 0;

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.#conversation?.close();
    this.#conversation = undefined;
  }

  override connectedCallback(): void {
    super.connectedCallback();
    this.requestUpdate();
  }

  get #composer(): Composer | null {
    return this.findElement("agent-composer") as Composer | null;
  }

  override focus(): void {
    void this.updateComplete.then(() => this.#composer?.focus());
  }

  protected override willUpdate(changed: PropertyValues<this>): void {
    if (!this.isConnected) return;
    if (changed.get("agent") && !changed.has("thread")) this.thread = undefined;
    if (!this.#conversation || this.#conversation.thread !== this.thread || changed.get("agent"))
      this.#openConversation();
    if (this.#loadedSiteVersion !== site.version) void this.#conversation?.refresh();
    this.#loadedSiteVersion = site.version;
  }

  #openConversation(): void {
    this.#conversation?.close();
    const conversation: Conversation = new Conversation(this.thread, () => {
      if (conversation !== this.#conversation) return;
      // A link can point to a thread that retention has deleted.
      const thread = conversation.loadError?.status === 404 ? undefined : conversation.thread;
      if (thread !== shownThread) this.#showThread((shownThread = thread));
      this.requestUpdate();
    });
    let shownThread = this.thread;
    this.#conversation = conversation;
    this.#loadedSiteVersion = 0;
    this.actionError = undefined;
  }

  #showThread(thread?: string): void {
    this.thread = thread;
    this.emitEvent("thread-change", thread);
  }

  /** Sends a message. If it cannot be sent, it is left in the composer. */
  async send(message: Message): Promise<void> {
    await this.updateComplete;
    const conversation = this.#conversation;
    const { screen, selected } = this;
    this.actionError = undefined;
    this.findElement(".log")?.scrollTo(0, 0);
    try {
      if (conversation && (await conversation.send(this.agent, { screen, selected, ...message })))
        return;
    } catch (error) {
      this.actionError = ApiError.from(error);
      void site.refresh();
    }
    const composer = this.#composer;
    if (composer && !composer.message.text) composer.message = message;
  }

  protected renderContent(): unknown {
    const conversation = this.#conversation;
    if (!conversation) return nothing;
    const canSend = site.canRun && site.isAgentEnabled(this.agent);
    const setItemStatus = (item: number, status: ChecklistItemStatus) =>
      this.runAction(() => chatApi.setChecklistStatus(conversation.thread ?? "", item, status));
    return html`${this.#renderToolbar(conversation)}
      <div
        class="log"
        role="log"
        tabindex="0"
        aria-label=${t("Conversation")}
        aria-busy=${!!conversation.stream && !conversation.stream.isDisconnected}
      >
        <div class="stack">
          ${conversation.thread || conversation.pendingMessage ? this.#renderTurns(conversation, canSend) : this.#renderWelcome(canSend)}
        </div>
      </div>
      <div class="foot stack tight">
        ${conversation.checklist ? renderChecklist(conversation.checklist, setItemStatus) : nothing}
        ${renderAvailabilityNotice(this.agent)} ${renderError(this.actionError)}
        ${conversation.stream ? nothing : renderError(conversation.loadError, () => conversation.refresh())}
        <slot name="context"></slot>
        <agent-composer
          ?disabled=${!canSend && !conversation.stream}
          ?working=${!!conversation.stream}
          @send=${({ detail }: CustomEvent<Message>) => this.send(detail)}
          @stop=${() => this.runAction(() => conversation.stop())}
        ></agent-composer>
      </div>`;
  }

  #renderToolbar(conversation: Conversation): unknown {
    const selectThread = (thread?: string) => {
      this.findElement(".menu")?.hidePopover();
      this.#showThread(thread);
      this.focus();
    };
    const threads = html`<agent-threads
      agent=${this.agent}
      .current=${conversation.thread}
      @pick=${({ detail }: CustomEvent<string | null>) => selectThread(detail ?? undefined)}
    ></agent-threads>`;
    return html`<div class="bar line">
      <div class="title">
        <slot name="title"
          ><span class="muted"
            >${conversation.earlierRunsCursor ? nothing : conversation.runs[0]?.message}</span
          ></slot
        >
      </div>
      <button class="quiet" popovertarget="threads">${renderIcon("clock")}${t("History")}</button>
      <div
        id="threads"
        class="menu"
        popover
        @toggle=${({ newState }: ToggleEvent) => (this.showsThreads = newState === "open")}
      >
        ${this.showsThreads ? threads : nothing}
      </div>
      <button class="quiet" @click=${() => selectThread()}>
        ${renderIcon("plus")}${t("New chat")}
      </button>
      <slot name="end"></slot>
    </div>`;
  }

  #renderWelcome(canSend: boolean): unknown {
    const showsSuggestions = canSend && this.agent === SITE_AGENT;
    const suggestions = html`<agent-suggestions
      @pick=${({ detail }: CustomEvent<string>) => {
        this.focus();
        return this.send({ text: detail });
      }}
    ></agent-suggestions>`;
    return html`<div class="welcome stack">
      <span class="mark">${renderAvatar(site.findAgent(this.agent)) ?? renderIcon("spark")}</span>
      <p>
        <strong
          >${t("What should {agent} do?", { agent: site.findAgent(this.agent)?.form.name ?? t("the agent") })}</strong
        >
      </p>
      ${showsSuggestions ? suggestions : nothing}
    </div>`;
  }

  #renderTurns(conversation: Conversation, canSend: boolean): unknown {
    const retryableRun = canSend && !conversation.stream ? conversation.runs.at(-1) : undefined;
    const resendMessage = (message: Message) => {
      this.focus();
      return this.send(message);
    };
    const pendingStatus = conversation.stream?.isDisconnected
      ? renderNotice("warn", t("Your message has not been confirmed. Trying again…"))
      : html`<agent-progress .stream=${conversation.stream}></agent-progress>`;
    return html`${conversation.earlierRunsCursor ? renderButton(t("Show earlier messages"), () => this.runAction(() => conversation.loadEarlierRuns()), "quiet") : nothing}
    ${repeat(
      conversation.runs,
      (run) => run.id,
      (run) => renderTurn(run, conversation, run === retryableRun ? resendMessage : undefined),
    )}
    ${conversation.pendingMessage ? html`${renderUserMessage(conversation.pendingMessage)}${pendingStatus}` : nothing}`;
  }

  static override styles = [
    baseStyles,
    attachmentStyles,
    turnStyles,
    css`
      :host {
        display: flex;
        flex-direction: column;
        height: var(--agent-chat-height, 36em);
      }
      .bar {
        gap: 0;
        padding: 0.4em 0.6em;
        border-bottom: 1px solid var(--_line);
      }
      .bar > button {
        flex: none;
        padding-inline: 0.6em;
      }
      .title {
        flex: 1;
        min-width: 0;
        padding-inline: 0.5em;
        overflow: hidden;
        text-overflow: ellipsis;
        white-space: nowrap;
      }
      /* Reversed, so that it stays at its end while text arrives. */
      .log {
        position: relative;
        display: flex;
        flex: 1;
        flex-direction: column-reverse;
        overflow-y: auto;
        outline-offset: -2px;
      }
      .log > div,
      .foot {
        width: 100%;
        max-width: 54em;
        margin-inline: auto;
        padding: 1.1em;
      }
      .log > div {
        flex: 1 0 auto;
        gap: 1.2em;
      }
      .log > div:has(.welcome) {
        align-content: center;
      }
      .foot {
        padding-block-start: 0.3em;
      }
      .welcome {
        justify-items: center;
        text-align: center;
      }
      .welcome strong {
        font-size: 1.25em;
      }
      .mark {
        display: flex;
        padding: 0.55em;
        border-radius: 50%;
        background: var(--_tint);
        color: var(--_accent);
        font-size: 1.4em;
      }
      agent-suggestions {
        justify-content: center;
        max-width: 42em;
      }
      .checklist {
        max-height: 30vh;
        padding: 0.5em 0.9em;
        overflow-y: auto;
        border-radius: var(--_radius);
        background: var(--_sunken);
      }
      .checklist strong {
        color: var(--_text);
      }
      .checklist li,
      .checklist button {
        min-height: 2em;
        padding-block: 0;
        white-space: nowrap;
      }
      .checklist label {
        white-space: normal;
      }
    `,
  ];
}
