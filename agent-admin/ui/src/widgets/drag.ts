import type { Item } from "../api/types";

const ITEM_MIME_TYPE = "application/x-site-agent-item+json";

// A host makes anything draggable to an agent with the attribute `data-agent-item`.
document.addEventListener("dragstart", (event) => {
  const items = event
    .composedPath()
    .map((target) => target instanceof HTMLElement && target.dataset.agentItem);
  const item = items.find(Boolean);
  if (item) event.dataTransfer?.setData(ITEM_MIME_TYPE, item);
});

export const hasDraggedItem = (event: DragEvent): boolean =>
  !!event.dataTransfer?.types.includes(ITEM_MIME_TYPE);

export function allowDrop(event: DragEvent): void {
  if (hasDraggedItem(event) || event.dataTransfer?.types.includes("Files")) event.preventDefault();
}

/** Drag data is untrusted, since any page can set it. The server validates the fields. */
export function parseDroppedItems(event: DragEvent): Item[] {
  try {
    const items = [JSON.parse(event.dataTransfer?.getData(ITEM_MIME_TYPE) ?? "") as unknown].flat();
    return items.filter((item): item is Item => typeof item === "object" && item !== null);
  } catch {
    return [];
  }
}
