// Runs schemathesis (its path is the first argument) against the server's OpenAPI document: first
// with the ids of existing fixtures and without DELETE, then with generated ids.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { HttpAgent } from "@ag-ui/client";
import { startSite } from "./site.mjs";

await using site = await startSite();
const headers = site.createAuthHeaders("admin");

async function createFixtures() {
  const triggers = ["endpoint", "drop", "send_to"].map((kind) => ({ name: kind, on: { kind }, instruction: "Go." }));
  const agent = await site.callApi("POST /agents", { name: "Helper", triggers });
  const task = await site.callApi(`POST /agents/${agent.id}/tasks`, { name: "Check", instruction: "Check." });
  const run = await site.callApi(`POST /agent-tasks/${task.id}/run?wait=60`);
  const chat = new HttpAgent({ url: `${site.url}/api/agents/${agent.id}/chat`, headers });
  for (const content of [
    'call keep_checklist {"goal": "Launch", "items": ["One", "Two"]}',
    'call propose_task {"name": "Weekly", "instruction": "Check."}',
  ]) {
    chat.addMessage({ id: content, role: "user", content });
    await chat.runAgent();
  }
  const { thread, result } = chat.state.run;
  return { agent: agent.id, task: task.id, run: run.id, thread, proposal: result.proposals[0], user: "admin", item: "1" };
}

async function runSchemathesis(ids, ...extraArgs) {
  const parameters = Object.entries(ids).map(([name, id]) => `"path.${name}" = "${id}"`);
  writeFileSync(join(site.dataDirectory, "schemathesis.toml"), ["[parameters]", ...parameters].join("\n"));
  const options = [
    ["--header", `Authorization: ${headers.authorization}`],
    ["--checks", "not_a_server_error,status_code_conformance,content_type_conformance"],
    ["--checks", "response_schema_conformance,ignored_auth,unsupported_method"],
    // These operations would make the server connect to a generated URL.
    ["--exclude-operation-id", "add_webhook"],
    ["--exclude-operation-id", "connect"],
    ["--max-examples", process.env.EXAMPLES ?? "25"],
    ["--seed", process.env.SEED ?? "1"],
    ["--generation-database", "none"],
  ];
  const args = ["run", `${site.url}/api/openapi.json`, ...options.flat(), ...extraArgs];
  const [exitCode] = await once(spawn(process.argv[2], args, { cwd: site.dataDirectory, stdio: "inherit" }), "exit");
  if (exitCode !== 0) process.exitCode = 1;
}

await runSchemathesis(await createFixtures(), "--exclude-method", "DELETE", "--exclude-operation-id", "edit_settings");
await runSchemathesis({});
