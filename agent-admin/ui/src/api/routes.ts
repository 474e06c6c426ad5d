import { client, EVENT_STREAM, readBody, readMutationBody } from "./client";
import type * as api from "./types";

const { GET, POST, PUT, DELETE } = client;
const withPath = <P>(path: P) => ({ params: { path } });
const withQuery = <Q>(query: Q) => ({ params: { query } });
const withPathAndCursor = <P>(path: P, cursor?: string) => ({
  params: { path, query: { cursor } },
});
const createStreamOptions = (signal: AbortSignal) =>
  ({ parseAs: "stream", headers: { accept: EVENT_STREAM }, signal }) as const;

export const siteApi = {
  getSession: () => readBody(GET("/agent-session")),
  getSettings: () => readBody(GET("/agent-settings")),
  save: (revision: number, form: api.SettingsForm) =>
    readMutationBody(PUT("/agent-settings", { body: { revision, form } })),
  checkModel: (model: string | null) =>
    readBody(POST("/agent-settings/check-model", { body: { model } })),
  getUsage: (month: string) => readBody(GET("/agent-usage", withQuery({ month }))),
  listAuditRows: (filter: api.AuditFilter) => readBody(GET("/agent-audit", withQuery(filter))),
  listSites: (cursor?: string) => readBody(GET("/agent-fleet", withQuery({ cursor }))),
  listTools: () => readBody(GET("/agent-tools")),
  listEventKinds: () => readBody(GET("/agent-triggers")),
  listTemplates: () => readBody(GET("/agent-templates")),
  listSuggestions: () => readBody(GET("/agent-suggestions")),
  listWebhooks: () => readBody(GET("/agent-webhooks")),
  addWebhook: (url: string) => readBody(POST("/agent-webhooks", { body: { url } })),
  removeWebhook: (webhook: string) =>
    readMutationBody(DELETE("/agent-webhooks/{webhook}", withPath({ webhook }))),
};

export const connectionApi = {
  list: () => readBody(GET("/agent-connections")),
  connect: (body: api.ConnectionForm) => readMutationBody(POST("/agent-connections", { body })),
  refresh: (connection: string) =>
    readMutationBody(POST("/agent-connections/{connection}/refresh", withPath({ connection }))),
  setRisk: (connection: string, tool: string, risk: api.Risk) =>
    readMutationBody(
      PUT("/agent-connections/{connection}/tools/{tool}", {
        ...withPath({ connection, tool }),
        body: { risk },
      }),
    ),
  disconnect: (connection: string) =>
    readMutationBody(DELETE("/agent-connections/{connection}", withPath({ connection }))),
};

export const agentApi = {
  list: () => readBody(GET("/agents")),

  create: (body: api.AgentForm) => readMutationBody(POST("/agents", { body })),
  createSpecialist: (agent: string, body: api.AgentForm) =>
    readMutationBody(POST("/agents/{agent}/specialists", { ...withPath({ agent }), body })),
  save: ({ id, revision }: api.Agent, form: api.AgentForm) =>
    readMutationBody(
      PUT("/agents/{agent}", { ...withPath({ agent: id }), body: { revision, form } }),
    ),
  delete: (agent: string) => readMutationBody(DELETE("/agents/{agent}", withPath({ agent }))),
  listRevisions: (agent: string, cursor?: string) =>
    readBody(GET("/agents/{agent}/history", withPathAndCursor({ agent }, cursor))),
  listChanges: (agent: string, before: number, after: number) =>
    readBody(
      GET("/agents/{agent}/changes", { params: { path: { agent }, query: { before, after } } }),
    ),
  restore: (agent: string, revision: number) =>
    readMutationBody(
      POST("/agents/{agent}/restore", { ...withPath({ agent }), body: { revision } }),
    ),
  export: (agent: string) => readBody(GET("/agents/{agent}/export", withPath({ agent }))),
  import: (body: api.AgentTemplate) => readMutationBody(POST("/agent-imports", { body })),
  listSendTargets: (gesture: api.Gesture, kind: string) =>
    readBody(GET("/agent-send-targets", withQuery({ how: gesture, kind }))),
  send: (agent: string, gesture: api.Gesture, items: api.Item[], trigger?: string) =>
    readMutationBody(
      POST("/agents/{agent}/send", {
        params: { path: { agent }, query: { trigger } },
        body: { how: gesture, items },
      }),
    ),
};

export const chatApi = {
  send: (agent: string, body: api.RunAgent, signal: AbortSignal) =>
    readBody(
      POST("/agents/{agent}/chat", {
        ...withPath({ agent }),
        ...createStreamOptions(signal),
        body,
      }),
    ),
  listThreads: (agent: string, cursor?: string) =>
    readBody(GET("/agents/{agent}/threads", withPathAndCursor({ agent }, cursor))),
  getThread: (thread: string) => readBody(GET("/agent-threads/{thread}", withPath({ thread }))),
  listRuns: (thread: string, cursor?: string) =>
    readBody(GET("/agent-threads/{thread}/runs", withPathAndCursor({ thread }, cursor))),
  listProposals: (thread: string) =>
    readBody(GET("/agent-threads/{thread}/proposals", withPath({ thread }))),
  delete: (thread: string) =>
    readMutationBody(DELETE("/agent-threads/{thread}", withPath({ thread }))),
  setChecklistStatus: (thread: string, item: number, status: api.ChecklistItemStatus) =>
    readMutationBody(
      PUT("/agent-threads/{thread}/checklist/{item}", {
        ...withPath({ thread, item: String(item) }),
        body: { status },
      }),
    ),
};

export const taskApi = {
  list: (agent: string, cursor?: string) =>
    readBody(GET("/agents/{agent}/tasks", withPathAndCursor({ agent }, cursor))),
  get: (task: string) => readBody(GET("/agent-tasks/{task}", withPath({ task }))),
  create: (agent: string, body: api.TaskForm) =>
    readMutationBody(POST("/agents/{agent}/tasks", { ...withPath({ agent }), body })),
  save: ({ id, revision }: api.Task, form: api.TaskForm) =>
    readMutationBody(
      PUT("/agent-tasks/{task}", { ...withPath({ task: id }), body: { revision, form } }),
    ),
  delete: (task: string) => readMutationBody(DELETE("/agent-tasks/{task}", withPath({ task }))),
  setState: (task: string, action: "pause" | "resume") =>
    readMutationBody(POST(`/agent-tasks/{task}/${action}`, withPath({ task }))),
  duplicate: (task: string) =>
    readMutationBody(POST("/agent-tasks/{task}/duplicate", withPath({ task }))),
  start: (task: string, action: "run" | "dry-run") =>
    readMutationBody(POST(`/agent-tasks/{task}/${action}`, withPath({ task }))),
  listRuns: (task: string, cursor?: string) =>
    readBody(GET("/agent-tasks/{task}/runs", withPathAndCursor({ task }, cursor))),
  previewSchedule: (schedule: api.Schedule) =>
    readBody(POST("/agent-schedules/preview", { body: { schedule } })),
};

export const runApi = {
  list: (agent: string, cursor?: string) =>
    readBody(GET("/agents/{agent}/runs", withPathAndCursor({ agent }, cursor))),
  get: (run: string) => readBody(GET("/agent-runs/{run}", withPath({ run }))),
  listFindings: (run: string, check?: string, cursor?: string) =>
    readBody(
      GET("/agent-runs/{run}/findings", { params: { path: { run }, query: { check, cursor } } }),
    ),
  getReport: (run: string) => readBody(GET("/agent-runs/{run}/report", withPath({ run }))),
  listProposals: (run: string) => readBody(GET("/agent-runs/{run}/proposals", withPath({ run }))),
  streamEvents: (run: string, signal: AbortSignal) =>
    readBody(
      GET("/agent-runs/{run}/events", { ...withPath({ run }), ...createStreamOptions(signal) }),
    ),
  stop: (run: string) => readMutationBody(POST("/agent-runs/{run}/stop", withPath({ run }))),
  undo: (run: string) => readMutationBody(POST("/agent-runs/{run}/undo", withPath({ run }))),
};

export const dismissalApi = {
  list: (cursor?: string) => readBody(GET("/agent-dismissals", withQuery({ cursor }))),
  dismiss: (run: string, finding: number) =>
    readMutationBody(
      POST(
        "/agent-runs/{run}/findings/{finding}/dismiss",
        withPath({ run, finding: String(finding) }),
      ),
    ),
  restore: (dismissal: string) =>
    readMutationBody(DELETE("/agent-dismissals/{dismissal}", withPath({ dismissal }))),
};

export const proposalApi = {
  listPending: (cursor?: string) => readBody(GET("/agent-proposals", withQuery({ cursor }))),
  get: (proposal: string) => readBody(GET("/agent-proposals/{proposal}", withPath({ proposal }))),
  canAccept: (proposal: string) =>
    readBody(GET("/agent-proposals/{proposal}/may-accept", withPath({ proposal }))),
  decide: (proposal: string, decision: "accept" | "decline" | "ask-an-admin") =>
    readMutationBody(POST(`/agent-proposals/{proposal}/${decision}`, withPath({ proposal }))),
  edit: (proposal: string, values: Record<string, unknown>) =>
    readMutationBody(
      POST("/agent-proposals/{proposal}/edit", {
        ...withPath({ proposal }),
        body: { arguments: values },
      }),
    ),
};
