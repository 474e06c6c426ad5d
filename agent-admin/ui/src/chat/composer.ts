import { css, html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { live } from "lit/directives/live.js";
import { until } from "lit/directives/until.js";
import { parseDroppedItems, allowDrop } from "../widgets/drag";
import { ApiError } from "../api/client";
import type { Item } from "../api/types";
import { t } from "../config";
import { renderFilePicker, getInputTarget } from "../shared/fields";
import { formatNumber, formatUnit } from "../shared/format";
import { renderButton, renderError, renderIcon, renderIconButton } from "../shared/components";
import { site } from "../shared/site-store";
import { baseStyles } from "../styles";
import { View } from "../shared/view";
import type { Message } from "./message";

const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const thumbnails = new WeakMap<File, Promise<unknown>>();

/** Uses a canvas, because a strict Content-Security-Policy blocks `blob:` and `data:` images. */
async function drawThumbnail(file: File): Promise<HTMLCanvasElement> {
  const bitmap = await createImageBitmap(file, { resizeHeight: 64 });
  const canvas = document.createElement("canvas");
  canvas.width = bitmap.width;
  canvas.height = bitmap.height;
  canvas.getContext("2d")?.drawImage(bitmap, 0, 0);
  return canvas;
}

function renderThumbnail(file: File): unknown {
  if (!thumbnails.has(file))
    thumbnails.set(
      file,
      drawThumbnail(file).catch(() => renderIcon("image")),
    );
  return until(thumbnails.get(file));
}

/** Renders a message's images and dropped items. */
export function renderAttachments(
  { images = [], items = [] }: Message,
  onRemove?: (attachment: File | Item) => void,
) {
  const renderAttachment = (attachment: File | Item) => {
    const [preview, name] =
      attachment instanceof File
        ? [renderThumbnail(attachment), attachment.name]
        : [renderIcon("file"), attachment.title ?? attachment.id];
    return html`<li class="attachment">
      ${preview}<span>${name}</span>
      ${onRemove && renderIconButton("close", t("Remove {name}", { name }), () => onRemove(attachment))}
    </li>`;
  };
  const attachments = [...images, ...items];
  return attachments.length
    ? html`<ul class="unstyled row">
        ${attachments.map(renderAttachment)}
      </ul>`
    : nothing;
}

export const attachmentStyles = css`
  .attachment {
    display: flex;
    align-items: center;
    gap: 0.5em;
    padding: 0.2em 0.5em;
    border: 1px solid var(--_line);
    border-radius: var(--_radius);
    background: var(--_surface);
  }
  .attachment canvas {
    width: 2.3em;
    height: 2.3em;
    border-radius: 4px;
    object-fit: cover;
  }
`;

/** The message input. Emits `send` with the message, and `stop`. */
@customElement("agent-composer")
export class Composer extends View {
  @property({ type: Boolean }) disabled = false;
  @property({ type: Boolean }) working = false;
  @state() message: Message = { text: "" };

  override focus(): void {
    void this.updateComplete.then(() => this.findElement("textarea")?.focus());
  }

  #updateMessage(change: Partial<Message>): void {
    this.message = { ...this.message, ...change };
    this.actionError = undefined;
  }

  #addImages(files: File[]): void {
    const { images: maxImageCount, image_bytes } = site.session.limits;
    const images = [...(this.message.images ?? []), ...files];
    const isAcceptedImage = (file: File) =>
      IMAGE_TYPES.includes(file.type) && file.size <= image_bytes;
    if (images.length <= maxImageCount && files.every(isAcceptedImage)) {
      this.#updateMessage({ images });
      return;
    }
    const size = formatUnit(image_bytes / 2 ** 20, "megabyte");
    this.actionError = new ApiError(
      t("A message takes up to {most} PNG, JPEG, GIF or WebP images of {size} each.", {
        most: maxImageCount,
        size,
      }),
    );
  }

  readonly #onSubmit = (event: Event) => {
    event.preventDefault();
    const maxChars = site.session.limits.message_chars;
    if (this.working || !this.message.text.trim()) return;
    if (Array.from(this.message.text).length > maxChars) {
      this.actionError = new ApiError(
        t("A message has at most {most} characters.", { most: formatNumber(maxChars) }),
      );
      return;
    }
    this.emitEvent("send", this.message);
    this.message = { text: "" };
    this.focus();
  };

  readonly #onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) this.#onSubmit(event);
  };

  readonly #onPaste = ({ clipboardData }: ClipboardEvent) => {
    // Word processors put an image of the copied text on the clipboard too.
    if (clipboardData?.files.length && !clipboardData.getData("text/plain")) {
      this.#addImages([...clipboardData.files]);
    }
  };

  readonly #onDrop = (event: DragEvent) => {
    const items = parseDroppedItems(event);
    const files = [...(event.dataTransfer?.files ?? [])];
    if (items.length) this.#updateMessage({ items: [...(this.message.items ?? []), ...items] });
    if (files.length) this.#addImages(files);
    if (items.length || files.length) event.preventDefault();
  };

  protected renderContent(): unknown {
    const { text, images, items } = this.message;
    const removeAttachment = (attachment: File | Item) =>
      this.#updateMessage({
        images: images?.filter((image) => image !== attachment),
        items: items?.filter((item) => item !== attachment),
      });
    return html`<div class="stack tight">
      ${renderError(this.actionError)}
      <form @submit=${this.#onSubmit} @dragover=${allowDrop} @drop=${this.#onDrop}>
        ${renderAttachments(this.message, removeAttachment)}
        <fieldset ?disabled=${this.disabled}>
          <textarea
            rows="1"
            aria-label=${t("Message")}
            placeholder=${t("Ask, or say what to do…")}
            .value=${live(text)}
            @input=${(event: Event) => this.#updateMessage({ text: getInputTarget(event).value })}
            @keydown=${this.#onKeyDown}
            @paste=${this.#onPaste}
          ></textarea>
          ${renderFilePicker(t("Attach images"), renderIcon("image"), IMAGE_TYPES.join(), (files) => this.#addImages(files), "quiet square")}
          ${
            this.working
              ? renderButton(t("Stop"), () => {
                  this.emitEvent("stop");
                  this.focus();
                })
              : html`<button class="primary square" aria-label=${t("Send")}>
                  ${renderIcon("send")}
                </button>`
          }
        </fieldset>
      </form>
    </div>`;
  }

  static override styles = [
    baseStyles,
    attachmentStyles,
    css`
      form {
        display: grid;
        gap: 0.4em;
        padding: 0.4em;
        border: 1px solid var(--_edge);
        border-radius: calc(var(--_radius) * 1.5);
        background: var(--_surface);
      }
      form:has(textarea:focus) {
        outline: 2px solid var(--_accent);
        outline-offset: -1px;
      }
      fieldset {
        display: flex;
        align-items: end;
        gap: 0.3em;
      }
      textarea {
        flex: 1;
        min-width: 0;
        max-height: 12em;
        padding: 0.42em 0.5em;
        border: 0;
        background: none;
        resize: none;
        field-sizing: content;
      }
      textarea:focus-visible {
        outline: none;
      }
    `,
  ];
}
