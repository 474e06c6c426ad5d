// The event stream, read by AG-UI's own client, which also checks each event and their order.
import assert from "node:assert/strict";
import { after, mock, test } from "node:test";
import { HttpAgent } from "@ag-ui/client";
import { startSite } from "./site.mjs";

const site = await startSite();
const warnings = mock.method(console, "warn");
after(async () => {
  await site[Symbol.asyncDispose]();
  assert.deepEqual(warnings.mock.calls.map((call) => call.arguments), []);
});

const url = `${site.url}/api/agents/site/chat`;
const headers = site.createAuthHeaders("editor");
const listMessageTexts = (agent) => agent.messages.map((message) => message.content ?? message.toolCalls[0].function.name);

async function sendMessage(content, agent = new HttpAgent({ url, headers }), subscriber) {
  agent.addMessage({ id: crypto.randomUUID(), role: "user", content });
  await agent.runAgent({}, subscriber);
  return agent;
}

test("steps and the answer arrive as messages", async () => {
  const agent = await sendMessage('call search_site {"query": "hours"}');
  assert.deepEqual(agent.messages.map((message) => message.role), ["user", "assistant", "assistant", "tool", "assistant"]);
  assert.equal(agent.messages[3].metadata.status, "done");
  assert.equal(agent.messages[4].metadata.html, "<p>Done.</p>\n");
  assert.equal(agent.state.run.status, "succeeded");
});

test("the client's own thread id continues a thread", async () => {
  const agent = await sendMessage("again", await sendMessage("hello"));
  assert.deepEqual(listMessageTexts(agent), ["hello", "1 so far.", "again", "2 so far."]);
});

test("running again without a new message resumes, from any event", async () => {
  const agent = await sendMessage('call search_site {"query": "hours"}');
  const expectedTexts = listMessageTexts(agent);
  const runId = agent.state.run.id;
  for (let id = 0; id < 12; id++) {
    agent.headers = { ...headers, "last-event-id": `${id}` };
    await agent.runAgent();
    assert.deepEqual([listMessageTexts(agent), agent.state.run.id], [expectedTexts, runId]);
  }
});

test("a retried reply leaves no partial text", async () => {
  assert.deepEqual(listMessageTexts(await sendMessage("flaky")), ["flaky", "1 so far."]);
});

test("a remote image is never in the client's Markdown", async () => {
  const onMessagesChanged = ({ messages }) => streamedTexts.push(...messages.slice(1).map((message) => message.content));
  const streamedTexts = [];
  const agent = await sendMessage("say See ![it](https://out.example/a.png) now", undefined, { onMessagesChanged });
  assert.equal(listMessageTexts(agent).at(-1), agent.state.run.answer);
  assert.ok(streamedTexts.length > 1 && streamedTexts.every((text) => !text.includes("![")), streamedTexts.join("\n"));
});

test("a failed run is an error event", async () => {
  const errorCodes = [];
  await sendMessage("fail", undefined, { onRunErrorEvent: ({ event }) => void errorCodes.push(event.code) });
  assert.deepEqual(errorCodes, ["failed"]);
});

test("a proposal arrives as a tool result, and POST /accept applies it", async () => {
  const task = { name: "Weekly", instruction: "Check the site." };
  const agent = new HttpAgent({ url, headers: site.createAuthHeaders("admin") });
  await sendMessage(`call propose_task ${JSON.stringify(task)}`, agent);
  const { proposal } = agent.messages.find((message) => message.role === "tool").metadata;
  assert.equal(agent.state.run.status, "needs_approval");
  assert.equal((await site.callApi(`POST /agent-proposals/${proposal}/accept`)).status, "applied");
});
