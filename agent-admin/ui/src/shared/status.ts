import { html, nothing } from "lit";
import {
  type Delivery,
  getRetryTime,
  type LastRun,
  type Proposal,
  type Run,
  type Step,
} from "../api/types";
import { buildRouteUrl, t } from "../config";
import { renderNotice, type Tone } from "./components";
import { site } from "./site-store";

type StatusLabel = readonly [string, Tone];
type StatusLabels<Status extends string> = Record<Status, StatusLabel>;

export const PARTLY_DONE: StatusLabel = [t("Partly done"), "warn"];

const RUN_STATUS: StatusLabels<Run["status"]> = {
  queued: [t("Queued"), "plain"],
  running: [t("Running"), "info"],
  succeeded: [t("Succeeded"), "good"],
  needs_approval: [t("Needs approval"), "warn"],
  failed: [t("Failed"), "bad"],
  stopped_by_budget: [t("Stopped by budget"), "warn"],
  stopped: [t("Stopped"), "plain"],
};

export const STEP_STATUS: StatusLabels<Step["status"]> = {
  done: [t("Done"), "good"],
  failed: [t("Failed"), "bad"],
  refused: [t("Refused"), "bad"],
  unknown: [t("Outcome unknown"), "warn"],
  planned: [t("Planned"), "info"],
  proposed: [t("Proposed"), "info"],
};

export const PROPOSAL_STATUS: StatusLabels<Proposal["status"]> = {
  pending: [t("Waiting"), "warn"],
  applying: [t("Applying"), "info"],
  applied: [t("Applied"), "good"],
  failed: [t("Failed"), "bad"],
  declined: [t("Declined"), "plain"],
  expired: [t("Expired"), "plain"],
  superseded: [t("Replaced"), "plain"],
  stale: [t("Out of date"), "warn"],
  cancelled: [t("Cancelled"), "plain"],
};

export const DELIVERY_STATUS: StatusLabels<Delivery["status"]> = {
  pending: [t("Pending"), "warn"],
  sent: [t("Sent"), "good"],
  failed: [t("Failed"), "bad"],
  skipped: [t("Skipped"), "plain"],
  dry_run: [t("Would be sent"), "info"],
};

export function getRunStatusLabel(run: Run): StatusLabel {
  if (getRetryTime(run)) return [t("Waiting to retry"), "warn"];
  const isPartial = run.status === "succeeded" && run.result.not_done.length > 0;
  return isPartial ? PARTLY_DONE : RUN_STATUS[run.status];
}

/** `LastRun` has no `not_done`. Its `summary` counts them, in fixed English that the server writes. */
export function getLastRunStatusLabel({ status, summary }: LastRun): StatusLabel {
  const isPartial = status === "succeeded" && /\d steps? not done/.test(summary);
  return isPartial ? PARTLY_DONE : RUN_STATUS[status];
}

export function getStepStatusLabel(step: Pick<Step, "status" | "effects">): StatusLabel {
  const isPartial = step.status === "done" && step.effects.some((effect) => "not_done" in effect);
  return isPartial ? PARTLY_DONE : STEP_STATUS[step.status];
}

const renderLink = (label: string, href: string) => html`<a href=${href}>${label}</a>`;

/** Renders a notice if the instance is disabled or has no model. */
export function renderHostNotice(): unknown {
  const { instance_enabled, models } = site.session;
  if (!instance_enabled) {
    return renderNotice(
      "warn",
      t("Agents are off on this server. Ask whoever runs it to turn them on."),
    );
  }
  return models.length
    ? undefined
    : renderNotice(
        "warn",
        t("No model is connected, so agents cannot run. Ask whoever runs this server to add one."),
      );
}

/** Renders why agent `id` is unavailable or read-only, and how to change that. */
export function renderAvailabilityNotice(id: string): unknown {
  const { mode, may_administer, may_manage } = site.session;
  const renderAdminNotice = (message: string, tone: Tone) =>
    may_administer
      ? renderNotice(tone, message, renderLink(t("Open site settings"), buildRouteUrl("site")))
      : renderNotice(tone, `${message} ${t("Ask an admin to change that.")}`);
  const agent = site.findAgent(id);
  const notice = renderHostNotice();
  if (notice) return notice;
  if (mode === "off") return renderAdminNotice(t("Agents are off for this site."), "warn");
  if (agent && !site.isAgentEnabled(id)) {
    const disabledAgentId = agent.form.enabled ? (agent.parent ?? id) : id;
    const message = t("{agent} is turned off.", { agent: site.getAgentName(disabledAgentId) });
    return may_manage
      ? renderNotice(
          "warn",
          message,
          renderLink(t("Open its settings"), buildRouteUrl("agents", disabledAgentId, "settings")),
        )
      : renderNotice("warn", `${message} ${t("Ask a manager to turn it on.")}`);
  }
  if (mode !== "read_only") return nothing;
  return renderAdminNotice(
    t("This site is read-only: agents answer and report, but change nothing."),
    "info",
  );
}
