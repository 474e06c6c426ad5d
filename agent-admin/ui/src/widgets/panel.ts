import { css, html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { type Item, SITE_AGENT } from "../api/types";
import "../chat/chat";
import type { Chat } from "../chat/chat";
import { t } from "../config";
import { renderIcon, renderIconButton } from "../shared/components";
import { site } from "../shared/site-store";
import { baseStyles } from "../styles";
import { View } from "../shared/view";

const ASK_EVENT = "site-agent:ask";
const MAX_SCREEN_CHARS = 200;
const MAX_SELECTION_CHARS = 4_000;

/** Opens the page's `<agent-panel>`, and sends `text` if there is any. */
export function ask(text = ""): void {
  document.dispatchEvent(new CustomEvent(ASK_EVENT, { detail: text }));
}

interface PersistedPanelState {
  isOpen?: boolean;
  thread?: string;
}

const truncateChars = (text: string, maxChars: number) =>
  Array.from(text).slice(0, maxChars).join("");
const getSelectedText = () =>
  truncateChars(getSelection()?.toString().trim() ?? "", MAX_SELECTION_CHARS);

/** An Ask button, and the chat that it opens over any screen. */
@customElement("agent-panel")
export class Panel extends View {
  @property() agent = SITE_AGENT;
  /** The screen's name. By default, the page's title. */
  @property() screen?: string;
  /** What is open or selected on the screen. */
  @property({ type: Object }) item?: Item;

  @state() private selection = "";
  /** The item that the user excluded from the message's context. */
  @state() private excludedItem?: Item;

  protected override readonly hidesLoadError = true;
  #listenerController?: AbortController;

  override connectedCallback(): void {
    super.connectedCallback();
    const { signal } = (this.#listenerController = new AbortController());
    document.addEventListener(
      ASK_EVENT,
      (event) => void this.#open((event as CustomEvent<string>).detail),
      { signal },
    );
    document.addEventListener("selectionchange", () => this.#recordSelection(), { signal });
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.#listenerController?.abort();
  }

  /**
   * Focusing the panel or a palette clears the page's selection, so the previous selection is kept.
   */
  #recordSelection(): void {
    const isFocusInPrompt = document.activeElement?.closest("dialog, [role=dialog], agent-ask-box");
    if (isFocusInPrompt || this.shadowRoot?.activeElement || this.matches(":active")) return;
    this.selection = getSelectedText();
  }

  /** The `sessionStorage` key, scoped to the site, user and agent. */
  get #storageKey(): string {
    return JSON.stringify(["site-agent", site.session.site, site.session.user, this.agent]);
  }

  get #persistedState(): PersistedPanelState {
    return JSON.parse(sessionStorage.getItem(this.#storageKey) ?? "{}") as PersistedPanelState;
  }

  #persistState(change: PersistedPanelState): void {
    sessionStorage.setItem(
      this.#storageKey,
      JSON.stringify({ ...this.#persistedState, ...change }),
    );
    this.requestUpdate();
  }

  async #open(text = ""): Promise<void> {
    this.selection ||= getSelectedText();
    await site.waitUntilLoaded();
    if (!site.isLoaded) return;
    this.#persistState({ isOpen: true });
    await this.updateComplete;
    const chat = this.findElement("agent-chat") as Chat;
    chat.focus();
    if (text.trim()) await chat.send({ text });
  }

  #close(): void {
    this.#persistState({ isOpen: false });
    this.findElement("button")?.focus();
  }

  protected override updated(): void {
    // The top layer is above whatever the host has, and no ancestor can clip it.
    const panel = this.findElement(".panel");
    panel?.togglePopover(true);
    this.toggleAttribute("open", !!panel);
  }

  protected renderContent(): unknown {
    const { isOpen = false, thread } = this.#persistedState;
    return html`<button
        aria-expanded=${isOpen}
        @click=${() => (isOpen ? this.#close() : this.#open())}
      >
        ${renderIcon("spark")}${t("Ask")}
      </button>
      ${isOpen ? this.#renderPanel(thread) : nothing}`;
  }

  #renderPanel(thread?: string): unknown {
    const screen = truncateChars(this.screen ?? document.title, MAX_SCREEN_CHARS);
    const item = this.item === this.excludedItem ? undefined : this.item;
    const selectionSource = item ?? { kind: "screen", id: location.pathname };
    const selected = this.selection ? { ...selectionSource, text: this.selection } : item;
    const contextLabel = this.selection ? `“${this.selection}”` : (item?.title ?? item?.id);
    const excludeContext = () =>
      this.selection ? (this.selection = "") : (this.excludedItem = item);
    const onKeyDown = ({ key }: KeyboardEvent) => {
      const hasMenu = this.findElement("agent-chat")?.shadowRoot?.querySelector(":popover-open");
      if (key === "Escape" && !hasMenu) this.#close();
    };
    return html`<div
      class="panel"
      popover="manual"
      role="dialog"
      aria-label=${t("Ask the agent")}
      @keydown=${onKeyDown}
    >
      <agent-chat
        agent=${this.agent}
        .thread=${thread}
        .screen=${screen}
        .selected=${selected}
        @thread-change=${({ detail }: CustomEvent<string | null>) => this.#persistState({ thread: detail ?? undefined })}
      >
        <h2 slot="title">${site.findAgent(this.agent)?.form.name ?? t("Ask")}</h2>
        <span slot="end">${renderIconButton("close", t("Close"), () => this.#close())}</span>
        <div slot="context" class="context line">
          <small
            >${t("On “{screen}”", { screen })}${contextLabel && contextLabel !== screen ? ` · ${contextLabel}` : nothing}</small
          >
          ${contextLabel && renderIconButton("close", t("Do not tell the agent about this"), excludeContext)}
        </div>
      </agent-chat>
    </div>`;
  }

  static override styles = [
    baseStyles,
    css`
      :host {
        display: inline-block;
        flex: none;
      }
      button[aria-expanded] .icon {
        color: var(--_accent);
      }
      .panel {
        inset: 0;
        inset-inline-start: auto;
        width: min(var(--agent-panel-width, 28rem), 100vw);
        height: 100dvh;
        margin: 0;
        padding: 0;
        border: 0;
        border-inline-start: 1px solid var(--_line);
        background: var(--_surface);
        color: inherit;
        box-shadow: 0 0 40px #0002;
      }
      agent-chat {
        height: 100%;
      }
      h2 {
        font-size: 1.08em;
      }
      h2,
      .context small {
        overflow: hidden;
        text-overflow: ellipsis;
        white-space: nowrap;
      }
      .context {
        padding-inline: 0.3em;
      }
      .context button {
        width: 24px;
        min-height: 24px;
      }
    `,
  ];
}
