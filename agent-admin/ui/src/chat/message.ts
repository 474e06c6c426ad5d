import type { Item, RunAgent } from "../api/types";

/** A user message, with its attachments and UI context. */
export interface Message {
  text: string;
  images?: File[];
  items?: Item[];
  screen?: string;
  selected?: Item;
}

/** `crypto.randomUUID` exists only on https. */
const generateId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

function readAsBase64(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).replace(/^.*?,/, ""));
    reader.onerror = () => reject(new Error(reader.error?.message));
    reader.readAsDataURL(file);
  });
}

/** Builds the AG-UI request for `message`. Its `runId` makes retries idempotent. */
export async function buildChatRequest(message: Message, thread = generateId()): Promise<RunAgent> {
  const { text, images = [], ...forwardedProps } = message;
  const imageParts = images.map(async (file) => ({
    type: "image",
    source: { type: "data", value: await readAsBase64(file), mimeType: file.type },
  }));
  const content = [{ type: "text", text }, ...(await Promise.all(imageParts))];
  const id = generateId();
  return { threadId: thread, runId: id, messages: [{ id, role: "user", content }], forwardedProps };
}
