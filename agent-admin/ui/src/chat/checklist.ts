import { html, nothing } from "lit";
import type { Checklist, ChecklistItemStatus } from "../api/types";
import { t } from "../config";
import { renderCheckbox } from "../shared/fields";
import { renderButton, renderBadge } from "../shared/components";
import { PROPOSAL_STATUS } from "../shared/status";

type ItemStatusSetter = (itemNumber: number, status: ChecklistItemStatus) => unknown;

function renderItem(
  { number, text, status }: Checklist["items"][number],
  setItemStatus: ItemStatusSetter,
): unknown {
  const isDone = status === "applied" || status === "ticked";
  const controlsByStatus = {
    open: renderButton(t("Skip"), () => setItemStatus(number, "skipped"), "quiet"),
    waiting: renderBadge(PROPOSAL_STATUS.pending),
    applied: renderBadge(PROPOSAL_STATUS.applied),
    skipped: renderBadge([t("Skipped"), "plain"]),
    ticked: nothing,
  };
  return html`<li class="line spread">
    ${renderCheckbox(text, isDone, (isChecked) => setItemStatus(number, isChecked ? "ticked" : "open"))}
    ${controlsByStatus[status]}
  </li>`;
}

export function renderChecklist(
  { goal, items }: Checklist,
  setItemStatus: ItemStatusSetter,
): unknown {
  const doneCount = items.filter(({ status }) => status !== "open" && status !== "waiting").length;
  return html`<details class="checklist" open>
    <summary>
      <strong>${goal}</strong> · ${t("{done} of {all}", { done: doneCount, all: items.length })}
    </summary>
    <ol class="unstyled">
      ${items.map((item) => renderItem(item, setItemStatus))}
    </ol>
  </details>`;
}
