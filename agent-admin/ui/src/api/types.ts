import type { components, operations } from "./schema";

type Schemas = components["schemas"];

export type Access = Schemas["Access"];
export type Agent = Schemas["Agent"];
export type AgentForm = Schemas["AgentFormInput"];
export type AgentTemplate = Schemas["AgentTemplateInput"];
export type AgUiEvent = Schemas["AgUiEvent"];
export type AuditFilter = NonNullable<operations["list_audit"]["parameters"]["query"]>;
export type Checklist = Schemas["Checklist"];
export type Connection = Schemas["Connection"];
export type ConnectionForm = Schemas["ConnectionFormInput"];
export type Delivery = Schemas["Delivery"];
export type Effect = Schemas["Effect"];
export type EntityRef = Schemas["EntityRef"];
export type EventKind = Schemas["EventKind"];
export type FieldChange = Schemas["FieldChange"];
export type Gesture = Schemas["GestureInput"];
export type Item = Schemas["ItemInput"];
export type ChecklistItemStatus = Schemas["ChecklistItemStatus"];
export type LastRun = Schemas["LastRun"];
export type Mode = Schemas["Mode"];
export type Proposal = Schemas["Proposal"];
export type Recipients = Schemas["RecipientsInput"];
export type Risk = Schemas["Risk"];
export type Run = Schemas["Run"];
export type RunFinding = Schemas["RunFinding"];
export type RunResult = Schemas["RunResult"];
export type RunDetail = Schemas["RunDetail"];
export type RunAgent = Schemas["RunAgentInput"];
export type Session = Schemas["Session"];
export type SettingsForm = Schemas["SettingsFormInput"];
export type Step = Schemas["Step"];
export type Task = Schemas["Task"];
export type TaskForm = Schemas["TaskFormInput"];
export type Tool = Schemas["ToolInfo"];
export type Trigger = Schemas["TriggerInput"];

export type Audience = NonNullable<Recipients["people"]>[number];
export type Schedule = NonNullable<TaskForm["schedule"]>;

export interface Page<T> {
  items: T[];
  next: string | null;
}

export const SITE_AGENT = "site";

/** When a run that hit a transient failure is retried. A hold without a `reason` is a rate limit. */
export const getRetryTime = (run: Run): string | null =>
  run.status === "queued" && run.reason ? run.held_until : null;

export const isUnfinished = (run: Run): boolean =>
  run.status === "queued" || run.status === "running";
