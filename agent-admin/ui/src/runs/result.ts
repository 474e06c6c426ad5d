import { html, nothing } from "lit";
import { type Effect, type EntityRef, isUnfinished, type Run, type RunResult } from "../api/types";
import { config, t } from "../config";
import {
  renderIcon,
  renderNotice,
  renderBadge,
  renderSafeLink,
  capitalize,
  type Tone,
} from "../shared/components";

interface AffectedEntity {
  entity: EntityRef;
  label: [string, Tone];
  isDraft?: boolean;
}

function toAffectedEntity(effect: Effect): AffectedEntity | undefined {
  const describeDraft = (entity: EntityRef, text: string): AffectedEntity => ({
    entity,
    label: [text, "info"],
    isDraft: true,
  });
  if ("drafted" in effect) return describeDraft(effect.drafted, t("Draft"));
  if ("submitted" in effect) return describeDraft(effect.submitted, t("In review"));
  if ("added_to_workstream" in effect) {
    const { entity, workstream } = effect.added_to_workstream;
    return describeDraft(entity, t("In {workstream}", { workstream }));
  }
  if ("commented" in effect)
    return { entity: effect.commented.entity, label: [t("Commented"), "plain"] };
  if ("published" in effect) return { entity: effect.published, label: [t("Published"), "good"] };
  if ("changed" in effect) return { entity: effect.changed, label: [t("Changed"), "good"] };
  return undefined;
}

/** Returns the final state of each entity in `effects`, which tools report and the model cannot. */
export function listAffectedEntities(effects: Effect[]): AffectedEntity[] {
  const entities = effects.flatMap((effect) => toAffectedEntity(effect) ?? []);
  const getKey = (affected: AffectedEntity) =>
    `${affected.label[1] === "plain" ? "comment" : "state"} ${affected.entity.id}`;
  return [...new Map(entities.map((affected) => [getKey(affected), affected])).values()];
}

/** `drafts` gives the reason why a draft was not submitted, which `effects` does not contain. */
export function renderEffects(effects: Effect[], drafts: RunResult["drafts"] = []): unknown {
  const renderEntity = ({ entity, label, isDraft }: AffectedEntity) => {
    const draftUrl = isDraft
      ? config.draftUrl?.replace("{id}", encodeURIComponent(entity.id))
      : undefined;
    const leftBecause =
      isDraft && drafts.find((draft) => draft.entity.id === entity.id)?.left_because;
    return html`<li>
      <div class="line">
        ${renderIcon("file")}${renderSafeLink(draftUrl ?? entity.link, entity.title)}
        ${renderBadge(leftBecause ? [t("Left as a draft"), "warn"] : label)}
      </div>
      ${leftBecause ? html`<small>${capitalize(leftBecause)}</small>` : nothing}
    </li>`;
  };
  const entities = listAffectedEntities(effects);
  return entities.length
    ? html`<ul class="unstyled stack tight">
        ${entities.map(renderEntity)}
      </ul>`
    : nothing;
}

/** Lists the calls whose work was not done, whatever the model's answer claims. */
export function renderNotDone(calls: RunResult["not_done"] = []): unknown {
  if (!calls.length) return nothing;
  const items = calls.map(
    ({ label, target, reason }) =>
      html`<li>
        ${label}${target && !label.includes(target) ? ` (${target})` : nothing}
        <div class="muted">${capitalize(reason)}</div>
      </li>`,
  );
  return html`<div class="note warn not-done" role="status">
    <strong>${t("Not done")}</strong>
    <ul class="unstyled stack tight">
      ${items}
    </ul>
  </div>`;
}

/** Why a finished run did not succeed. `<agent-progress>` shows the reason for a pending retry. */
export function renderReason(run: Run, action?: unknown): unknown {
  if (!run.reason || isUnfinished(run)) return nothing;
  const isDeliberate = run.status === "stopped" && run.reason.cause !== "writing_off";
  const tone = run.status === "failed" ? "bad" : isDeliberate ? "plain" : "warn";
  return renderNotice(tone, capitalize(run.reason.message), action);
}

const ORIGIN_LABELS = {
  chat: t("Chat"),
  schedule: t("On schedule"),
  by_hand: t("By hand"),
  event: t("Event"),
  endpoint: t("Endpoint"),
  send_to: t("Send to…"),
  drop: t("Drop"),
  agent_result: t("Another agent's result"),
  delegation: t("Delegation"),
  follow_up: t("Follow-up"),
  approval: t("Accepted proposal"),
  edit: t("Edited proposal"),
  call: t("Direct call"),
};

export function getOriginLabel(run: Run): string {
  if (run.task?.dry_run) return t("Dry run");
  const getKey = typeof run.origin === "string" ? run.origin : Object.keys(run.origin)[0];
  return ORIGIN_LABELS[getKey as keyof typeof ORIGIN_LABELS];
}

const MAX_TITLE_CHARS = 90;

export function getRunTitle(run: Run): string {
  const characters = Array.from(run.task?.name ?? (run.message || getOriginLabel(run)));
  return (
    characters.slice(0, MAX_TITLE_CHARS).join("") + (characters.length > MAX_TITLE_CHARS ? "…" : "")
  );
}

export const getDurationMs = ({ started_at, finished_at }: Run): number | undefined =>
  started_at && finished_at ? Date.parse(finished_at) - Date.parse(started_at) : undefined;

export const countTokens = ({ usage }: Run): number => usage.input_tokens + usage.output_tokens;
