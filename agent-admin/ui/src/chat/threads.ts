import { css, html } from "lit";
import { customElement, property } from "lit/decorators.js";
import { chatApi } from "../api/routes";
import { t } from "../config";
import { formatDateTime } from "../shared/format";
import { renderError, renderIconButton } from "../shared/components";
import { PaginatedResource } from "../shared/resource";
import { baseStyles } from "../styles";
import { View } from "../shared/view";

/**
 * The user's threads with `agent`. Emits `pick` with a thread id, or null if `current` was deleted.
 */
@customElement("agent-threads")
export class Threads extends View {
  @property() agent = "";
  @property() current?: string;

  readonly #threads = new PaginatedResource(this, (cursor) =>
    chatApi.listThreads(this.agent, cursor),
  );

  async #deleteThread(id: string, title: string): Promise<void> {
    if (!confirm(t("Delete the chat “{title}”?", { title }))) return;
    await chatApi.delete(id);
    if (id === this.current) this.emitEvent("pick");
  }

  protected renderContent(): unknown {
    const list = this.#threads.renderList(
      t("No chats yet."),
      (threads) =>
        html`<ul class="unstyled">
          ${threads.map(
            ({ id, title, updated_at }) =>
              html`<li class="line">
                <button
                  class="entry"
                  aria-current=${id === this.current}
                  @click=${() => this.emitEvent("pick", id)}
                >
                  ${title}<small>${formatDateTime(updated_at)}</small>
                </button>
                ${renderIconButton("trash", t("Delete “{title}”", { title }), () => this.runAction(() => this.#deleteThread(id, title)))}
              </li>`,
          )}
        </ul>`,
    );
    return html`${renderError(this.actionError)}${list}`;
  }

  static override styles = [
    baseStyles,
    css`
      [aria-current="true"] {
        background: var(--_tint);
      }
      .empty {
        border: 0;
      }
    `,
  ];
}
