// A mock OpenAI-compatible server on loopback, with scripted replies that a test can pause
// mid-stream.
import { once } from "node:events";
import { createServer } from "node:http";

/**
 * Each request consumes the next of `replies`: a string, `{tool, input}`, `{status, gate}` (an HTTP
 * error, sent once `gate` resolves), or a function that receives `sendText`.
 */
export async function startMockModel(t, replies) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push(JSON.parse(Buffer.concat(await request.toArray())).messages);
    const reply = replies.shift();
    if (reply === undefined) return response.writeHead(400).end('{"error":{"message":"No."}}');
    if (reply.status) {
      await reply.gate;
      const headers = { "retry-after-ms": "1" };
      return response.writeHead(reply.status, headers).end('{"error":{"message":"Overloaded."}}');
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    const sendChunk = (delta, finish_reason = null) =>
      response.write(
        `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`,
      );
    const sendText = (content) => sendChunk({ content });
    if (reply.tool) {
      const call = { name: reply.tool, arguments: JSON.stringify(reply.input) };
      sendChunk({ tool_calls: [{ index: 0, id: `c${requests.length}`, function: call }] });
    } else await (typeof reply === "string" ? sendText(reply) : reply(sendText));
    sendChunk({}, reply.tool ? "tool_calls" : "stop");
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const env = {
    AGENT_MODEL: "openai-chat:mock",
    AGENT_BASE_URL: `http://127.0.0.1:${server.address().port}/v1`,
    OPENAI_API_KEY: "mock-key",
    AGENT_LEASE_SECONDS: "3",
  };
  return { env, requests };
}

/** Returns a reply that streams `prefix`, and streams `suffix` once its `release` is called. */
export function createPausedReply(prefix, suffix = "") {
  const { promise: released, resolve: release } = Promise.withResolvers();
  const reply = async (sendText) => {
    sendText(prefix);
    await released;
    sendText(suffix);
  };
  return Object.assign(reply, { release });
}
