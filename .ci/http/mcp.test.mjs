// The MCP server, through the official TypeScript client.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { cmsBinary, startSite } from "./site.mjs";

const site = await startSite();
after(() => site[Symbol.asyncDispose]());

const createHttpTransport = (role) =>
  new StreamableHTTPClientTransport(new URL(`${site.url}/mcp`), { requestInit: { headers: site.createAuthHeaders(role) } });
const createStdioTransport = (role) =>
  new StdioClientTransport({ command: cmsBinary, args: ["--data", site.dataDirectory, "--as", role, "agents", "mcp"], env: site.env });

async function connectClient(t, transport, mode) {
  const client = new Client({ name: "check", version: "1" }, { versionNegotiation: { mode } });
  await client.connect(transport);
  t.after(() => client.close());
  return {
    listTools: async () => Object.fromEntries((await client.listTools()).tools.map((tool) => [tool.name, tool])),
    callTool: (name, args) => client.callTool({ name, arguments: args }),
  };
}

for (const [name, createTransport] of Object.entries({ http: createHttpTransport, stdio: createStdioTransport })) {
  for (const mode of ["legacy", { pin: "2026-07-28" }]) {
    test(`${name}, ${mode.pin ?? mode}: tools and tasks`, async (t) => {
      const { listTools, callTool } = await connectClient(t, createTransport("editor"), mode);
      const toolsByName = await listTools();
      assert.equal(toolsByName.search_site.annotations.readOnlyHint, true);
      assert.equal(toolsByName.create_entity.annotations.readOnlyHint, false);
      assert.equal(toolsByName.create_entity.annotations.destructiveHint, false);
      assert.match((await callTool("search_site", { query: "hours" })).content[0].text, /\/visit/);
      // A number is coerced to a string, but an object is not.
      assert.equal((await callTool("search_site", { query: 7 })).isError, false);
      assert.equal((await callTool("search_site", { query: { a: 1 } })).isError, true);

      const schedule = { kind: "weekly", days: [1], time: "08:00" };
      const created = await callTool("create_agent_task", { name: "From MCP", instruction: "say Fine.", schedule });
      const { id, revision } = created.structuredContent;
      await callTool("update_agent_task", { id, revision, paused: true });
      const [task] = (await callTool("list_agent_tasks", {})).structuredContent.items;
      assert.deepEqual([task.id, task.form.paused, task.form.schedule], [id, true, schedule]);
      assert.equal((await callTool("run_agent_task", { id })).structuredContent.status, "succeeded");
    });
  }
}

test("a viewer cannot write, and a live tool makes a proposal", async (t) => {
  const draft = { path: "/from-mcp", title: "From MCP", body: "Hello" };
  const viewer = await connectClient(t, createHttpTransport("viewer"), "legacy");
  assert.equal((await viewer.callTool("create_entity", draft)).isError, true);

  await site.setAccess("publish", "allow");
  const { listTools, callTool } = await connectClient(t, createHttpTransport("admin"), "legacy");
  assert.equal((await listTools()).publish_entity.annotations.destructiveHint, true);
  const created = await callTool("create_entity", draft);
  assert.ok(!created.isError, created.content[0].text);
  const { id, revision } = JSON.parse(created.content[0].text);
  const published = await callTool("publish_entity", { id, revision });
  assert.ok(published.structuredContent, published.content[0].text);
  assert.equal((await fetch(`${site.url}/from-mcp`)).status, 404);
  await site.callApi(`POST /agent-proposals/${published.structuredContent.proposal}/accept`);
  assert.equal((await fetch(`${site.url}/from-mcp`)).status, 200);
});
