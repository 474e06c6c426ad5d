import { type CSSResultGroup, LitElement, nothing } from "lit";
import { state } from "lit/decorators.js";
import { ApiError } from "../api/client";
import { renderError } from "./components";
import { site } from "./site-store";
import { baseStyles } from "../styles";

/** Base element. It renders once the session has loaded, and again on each `site` change. */
export abstract class View extends LitElement {
  static override styles: CSSResultGroup = baseStyles;

  /** The error from the last `runAction` call. */
  @state() protected actionError?: ApiError;
  @state() protected isBusy = false;

  /** If true, a failed session load renders nothing. For widgets embedded in a host's screen. */
  protected readonly hidesLoadError: boolean = false;

  readonly #onChange = () => this.requestUpdate();

  override connectedCallback(): void {
    super.connectedCallback();
    site.addEventListener("change", this.#onChange);
    void site.waitUntilLoaded();
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    site.removeEventListener("change", this.#onChange);
  }

  protected abstract renderContent(): unknown;

  protected override render(): unknown {
    if (site.isLoaded) return this.renderContent();
    return this.hidesLoadError ? nothing : renderError(site.loadError, () => site.refresh());
  }

  /** Runs `action` unless another is in progress, and stores its error in `actionError`. */
  protected async runAction(action: () => Promise<unknown>): Promise<void> {
    if (this.isBusy) return;
    this.isBusy = true;
    this.actionError = undefined;
    try {
      await action();
    } catch (error) {
      this.actionError = ApiError.from(error);
    }
    this.isBusy = false;
    const field = this.actionError?.field?.split(/[.[]/)[0];
    if (field) this.findElement(`[name="${CSS.escape(field)}"]`)?.focus();
  }

  /** Returns a `submit` listener that passes `action` to `runAction`. */
  protected createSubmitHandler(action: () => Promise<unknown>): (event: Event) => void {
    return (event) => {
      event.preventDefault();
      void this.runAction(action);
    };
  }

  protected findElement(selector: string): HTMLElement | null {
    return this.renderRoot.querySelector(selector);
  }

  protected emitEvent(name: string, detail?: unknown): void {
    this.dispatchEvent(new CustomEvent(name, { detail }));
  }
}
