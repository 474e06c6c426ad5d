import { html, nothing } from "lit";
import { keyed } from "lit/directives/keyed.js";
import "../agents/actions";
import type { AgentForm, Proposal, TaskForm } from "../api/types";
import { getOwnValue, t } from "../config";
import { formatValue, humanizeIdentifier } from "../shared/format";
import { parseJsonLossless } from "../shared/json";
import { renderDefinitionList } from "../shared/components";
import { site } from "../shared/site-store";
import { renderTaskSummary } from "../tasks/labels";
import { renderChanges } from "./changes";
import "./page-preview";

// `details` is untyped in the API, since hosts add kinds. These types cover the built-in kinds.

interface TaskDetails {
  action: "create" | "change" | "pause" | "resume" | "delete";
  task: string | null;
  form: TaskForm;
  when: string | null;
}

interface Package {
  name: string;
  version: string;
  capabilities: string[];
}

export interface PageDetails {
  html?: string | null;
  page?: unknown;
  block_types?: unknown;
  notes?: string[];
}

const renderBulletList = (lines: string[] = []) =>
  lines.length
    ? html`<ul>
        ${lines.map((line) => html`<li>${line}</li>`)}
      </ul>`
    : nothing;

function renderTaskBody({ preview }: Proposal): unknown {
  const { action, form, when } = preview.details as TaskDetails;
  return html`${renderTaskSummary(form, when)}${
    action === "change"
      ? html`<hr />
          ${renderChanges(preview.changes)}`
      : nothing
  }`;
}

function renderSpecialistBody({ preview }: Proposal): unknown {
  const { parent, form } = preview.details as { parent: string; form: AgentForm };
  return renderDefinitionList([
    [t("Description"), formatValue(form.description)],
    [t("Instructions"), html`<span class="text">${formatValue(form.instructions)}</span>`],
    [t("Works for"), site.getAgentName(parent)],
    [t("Role"), form.role],
    [t("Actions"), html`<agent-allowed .form=${form}></agent-allowed>`],
  ]);
}

function renderInstallBody({ preview }: Proposal): unknown {
  const plan = preview.details as { package: Package; dependencies: Package[] };
  const renderPackage = ({ name, version, capabilities }: Package) =>
    html`<strong>${name}</strong> <small>${version}</small>${renderBulletList(capabilities)}`;
  return renderDefinitionList([
    [t("Installs"), renderPackage(plan.package)],
    ...plan.dependencies.map((dependency) => [t("Also needs"), renderPackage(dependency)] as const),
  ]);
}

function renderSettingsBody({ preview }: Proposal): unknown {
  const { labels = {} } = (preview.details ?? {}) as { labels?: Record<string, string> };
  return renderChanges(preview.changes, (key) => getOwnValue(labels, key) ?? key);
}

function renderPageBody({ id, preview }: Proposal): unknown {
  const details = (preview.details ?? {}) as PageDetails;
  const frame = html`<agent-page-preview
    .details=${details}
    label=${preview.title}
  ></agent-page-preview>`;
  return html`${details.html ? keyed(id, frame) : nothing}${renderBulletList(details.notes)}${renderChanges(preview.changes)}`;
}

function renderGenericBody({ preview, arguments: argumentsJson }: Proposal): unknown {
  if (preview.changes.length) return renderChanges(preview.changes);
  const values = Object.entries(
    (parseJsonLossless(argumentsJson) ?? {}) as Record<string, unknown>,
  );
  return renderDefinitionList(
    values.map(([name, value]) => [
      humanizeIdentifier(name),
      html`<span class="text">${formatValue(value)}</span>`,
    ]),
  );
}

const BODY_RENDERERS: Record<string, (proposal: Proposal) => unknown> = {
  task: renderTaskBody,
  specialist: renderSpecialistBody,
  install: renderInstallBody,
  settings: renderSettingsBody,
  page: renderPageBody,
};

/** These kinds need `details` that only built-in tools supply. A host's tool may reuse the name. */
const RESERVED_KINDS = ["task", "specialist", "install"];
const getPreviewKind = ({ tool, preview: { kind } }: Proposal) =>
  RESERVED_KINDS.includes(kind) && tool !== `propose_${kind}` ? "" : kind;

/** Renders the proposed change from the stored `preview`. */
export const renderProposalBody = (proposal: Proposal): unknown =>
  (getOwnValue(BODY_RENDERERS, getPreviewKind(proposal)) ?? renderGenericBody)(proposal);

export const getTaskDetails = (proposal: Proposal): TaskDetails | undefined =>
  getPreviewKind(proposal) === "task" ? (proposal.preview.details as TaskDetails) : undefined;

export function getAcceptLabel(proposal: Proposal): string {
  if (getPreviewKind(proposal) === "specialist") return t("Create specialist");
  if (getPreviewKind(proposal) === "install") return t("Install");
  return getTaskDetails(proposal)?.action === "create" ? t("Create task") : t("Apply");
}
