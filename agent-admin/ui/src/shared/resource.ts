import { Task, TaskStatus } from "@lit/task";
import { html, nothing, type ReactiveElement } from "lit";
import { ApiError } from "../api/client";
import type { Page } from "../api/types";
import { t } from "../config";
import { renderEmptyState, renderError } from "./components";
import { site } from "./site-store";

const POLL_INTERVAL_MS = 3_000;

/**
 * Async data that reloads when `site.version` or `getInputs()` changes. The stale `value` is kept
 * during a reload, unless the inputs changed or the request fails with a non-retryable error.
 */
export class Resource<T> {
  value?: T;
  readonly #task: Task;
  #pollTimer?: number;

  constructor(
    private readonly host: ReactiveElement,
    load: () => Promise<T>,
    getInputs = (): unknown[] => [],
  ) {
    let loadedInputs: unknown[] = [];
    this.#task = new Task(host, {
      args: () => [site.version, ...getInputs()],
      task: ([, ...currentInputs]) => {
        if (currentInputs.some((input, index) => input !== loadedInputs[index]))
          this.value = undefined;
        loadedInputs = currentInputs;
        return site.waitUntilLoaded().then(load);
      },
      onComplete: (value) => (this.value = value),
      onError: (error) => {
        if (!ApiError.from(error).isRetryable) this.value = undefined;
      },
    });
  }

  get loadError(): ApiError | undefined {
    return this.#task.status === TaskStatus.ERROR ? ApiError.from(this.#task.error) : undefined;
  }

  reload(): Promise<void> {
    return this.#task.run();
  }

  /**
   * Schedules a reload after `POLL_INTERVAL_MS` if `shouldPoll` is true. Call it after each update.
   */
  pollWhile(shouldPoll = false): void {
    clearTimeout(this.#pollTimer);
    if (shouldPoll && this.host.isConnected && this.#task.status !== TaskStatus.PENDING) {
      this.#pollTimer = setTimeout(() => void this.reload(), POLL_INTERVAL_MS);
    }
  }

  render(renderValue: (value: T) => unknown): unknown {
    const { loadError, value } = this;
    const loadingIndicator = loadError
      ? nothing
      : html`<p class="loading" role="status">${t("Loading…")}</p>`;
    return html`${renderError(loadError, () => this.reload())}${value === undefined ? loadingIndicator : renderValue(value)}`;
  }
}

/** A cursor-paginated list. */
export class PaginatedResource<T> extends Resource<Page<T>> {
  readonly #loadMore: () => Promise<void>;

  constructor(
    host: ReactiveElement,
    load: (cursor?: string) => Promise<Page<T>>,
    getInputs?: () => unknown[],
  ) {
    // A page can be empty although later ones are not.
    const loadAtLeast = async (page: Page<T>, minItemCount: number) => {
      while (page.next && page.items.length < minItemCount) {
        const { items, next } = await load(page.next);
        page = { items: [...page.items, ...items], next };
      }
      return page;
    };
    let minItemCount = 1;
    super(host, async () => loadAtLeast(await load(), minItemCount), getInputs);
    this.#loadMore = async () => {
      const currentPage = this.value ?? { items: [], next: null };
      minItemCount = currentPage.items.length + 1;
      await loadAtLeast(currentPage, minItemCount).then(
        (extendedPage) => (this.value = extendedPage),
        () => this.reload(),
      );
      host.requestUpdate();
    };
  }

  renderList(emptyText: string, renderItems: (items: T[]) => unknown): unknown {
    const showMoreButton = html`<p><button @click=${this.#loadMore}>${t("Show more")}</button></p>`;
    return this.render(({ items, next }) =>
      items.length
        ? html`${renderItems(items)}${next ? showMoreButton : nothing}`
        : renderEmptyState(emptyText),
    );
  }
}
