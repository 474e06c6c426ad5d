import { html } from "lit";
import { type Audience, type Recipients, SITE_AGENT, type TaskForm } from "../api/types";
import { config, getOwnValue, t } from "../config";
import { formatValue } from "../shared/format";
import { renderDefinitionList } from "../shared/components";
import { site } from "../shared/site-store";

export const RESULT_LABELS = {
  report: t("Report"),
  drafts: t("Drafts"),
  comments: t("Comments on content"),
  answer: t("Answer only"),
};

export const DRAFT_TARGET_LABELS = {
  review: t("Submit for review"),
  drafts: t("Leave as drafts"),
  workstream: t("Into a workstream"),
};

export const SEND_WHEN_LABELS = {
  always: t("After every run"),
  something_to_report: t("When there is something to report"),
};

export const MANUAL_ONLY_LABEL = t("Only when run by hand");

export function formatAudience(audience: Audience): string {
  if (audience === "admins") return t("Admins");
  if ("person" in audience) return site.getUserName(audience.person);
  return t("Every {role}", { role: getOwnValue(config.roles, audience.role) ?? audience.role });
}

function formatRecipients(recipients: Recipients | null | undefined): string {
  if (!recipients) return t("The agent's recipients, or else the owner");
  const names = [...(recipients.people ?? []).map(formatAudience), ...(recipients.emails ?? [])];
  return [...names, ...(recipients.slack ? ["Slack"] : [])].join(", ") || t("Only in the admin");
}

/** Renders a read-only summary of `form`. */
export function renderTaskSummary(form: TaskForm, scheduleText: string | null): unknown {
  const { drafts = "review", result = "report", agent = SITE_AGENT } = form;
  const target =
    typeof drafts === "string"
      ? DRAFT_TARGET_LABELS[drafts]
      : `${DRAFT_TARGET_LABELS.workstream}: ${drafts.workstream}`;
  return renderDefinitionList([
    [t("Instruction"), html`<span class="text">${formatValue(form.instruction)}</span>`],
    [t("When"), scheduleText ? `${scheduleText} (${site.session.zone})` : MANUAL_ONLY_LABEL],
    [t("Agent"), site.getAgentName(agent)],
    [t("Result"), RESULT_LABELS[result]],
    [t("Where drafts go"), result === "drafts" && target],
    [t("Publishing"), form.publishes && t("May publish without review")],
    [t("Checks first"), formatValue(form.precheck)],
    [t("Send to"), formatRecipients(form.recipients)],
    [t("Send when"), SEND_WHEN_LABELS[form.send_when ?? "always"]],
    [t("State"), form.paused && t("Paused")],
  ]);
}
