// Starts the server named by SITE, with a mock model on loopback.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

export const cmsBinary = join(dirname(process.env.SITE), "demo-cms");

// The prompt `call TOOL JSON` makes that tool call, and `say TEXT` returns the text. `flaky` drops
// the connection once, and `fail` returns HTTP 400. Any other prompt returns the user message
// count.
function createMockModel() {
  let hasDisconnected = false;
  return createServer(async (request, response) => {
    const { messages } = JSON.parse(Buffer.concat(await request.toArray()));
    const lastMessage = messages.at(-1);
    const prompt = lastMessage.role === "user" ? lastMessage.content : "";
    if (/\bfail\b/.test(prompt)) return response.writeHead(400).end('{"error":{"message":"no"}}');
    response.writeHead(200, { "content-type": "text/event-stream" });
    const sendChunk = (delta, finish_reason = null) =>
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
    if (/\bflaky\b/.test(prompt) && !hasDisconnected) {
      hasDisconnected = true;
      sendChunk({ content: "A false start" });
      await sleep(300);
      return response.destroy();
    }
    const [, name, args] = prompt.match(/\bcall (\w+) (\{.*\})/) ?? [];
    const countReply = `${messages.filter((message) => message.role === "user").length} so far.`;
    const text = name ? "One moment." : lastMessage.role === "tool" ? "Done." : prompt.match(/\bsay (.*)/)?.[1];
    for (const content of (text ?? countReply).match(/.{1,5}/g)) {
      sendChunk({ content });
      await sleep(10);
    }
    if (name) sendChunk({ tool_calls: [{ index: 0, id: "c", function: { name, arguments: args } }] });
    sendChunk({}, name ? "tool_calls" : "stop");
    response.end("data: [DONE]\n\n");
  });
}

export async function startSite() {
  const model = createMockModel().listen(0, "127.0.0.1");
  await once(model, "listening");
  const dataDirectory = mkdtempSync(join(tmpdir(), "site-"));
  const env = {
    AGENT_MODEL: "openai-chat:mock",
    AGENT_BASE_URL: `http://127.0.0.1:${model.address().port}/v1`,
    OPENAI_API_KEY: "mock-key",
  };
  // A site with no link that a check could follow.
  const pagesDirectory = join(dataDirectory, "pages");
  mkdirSync(pagesDirectory);
  writeFileSync(join(pagesDirectory, "visit.md"), "---\ntitle: Visit\n---\nOur hours are nine to five.\n");
  execFileSync(cmsBinary, ["--data", dataDirectory, "--import", pagesDirectory, "pages"], { env });
  const stdio = ["ignore", "pipe", "inherit"];
  const server = spawn(process.env.SITE, ["--data", dataDirectory, "--port", "0"], { env, stdio });
  let url;
  for await (const line of createInterface(server.stdout)) {
    if ((url = line.match(/^Listening on (.*)/)?.[1])) break;
  }
  const createAuthHeaders = (role) => {
    const token = execFileSync(cmsBinary, ["--data", dataDirectory, "--as", role, "token"], { env });
    return { authorization: `Bearer ${token.toString().trim()}` };
  };
  const adminHeaders = { ...createAuthHeaders("admin"), "content-type": "application/json" };
  const callApi = async (route, body) => {
    const [method, path] = route.split(" ");
    const response = await fetch(`${url}/api${path}`, { method, headers: adminHeaders, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${route} returned HTTP ${response.status}: ${await response.text()}`);
    return response.json();
  };
  return {
    url,
    dataDirectory,
    env,
    createAuthHeaders,
    callApi,
    async setAccess(action, access) {
      const { revision, form } = await callApi("GET /agents/site");
      form.actions[action] = access;
      await callApi("PUT /agents/site", { revision, form });
    },
    async [Symbol.asyncDispose]() {
      server.kill();
      await once(server, "exit");
      model.close();
      rmSync(dataDirectory, { recursive: true });
    },
  };
}
