// Runs an example server in a temporary data directory. `SITE` is the binary; the default is
// axum-site.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";

const SERVER_BINARY =
  process.env.SITE ?? join(import.meta.dirname, "../../../target/debug/axum-site");

export class Server {
  dataDirectory = mkdtempSync(join(tmpdir(), "admin-"));
  /** The sign-in links that it printed, by role. */
  signInLinks = {};

  /** Without `AGENT_MODEL` in `env`, the model is the scripted one. */
  static async start(env = {}) {
    const server = Object.assign(new Server(), { env });
    await server.restart();
    return server;
  }

  async restart() {
    const port = this.url ? new URL(this.url).port : "0";
    const options = { env: this.env, stdio: ["ignore", "pipe", "inherit"] };
    this.child = spawn(SERVER_BINARY, ["--data", this.dataDirectory, "--port", port], options);
    this.exited = once(this.child, "exit");
    for await (const line of createInterface(this.child.stdout)) {
      const [, role, link] = line.match(/^Sign in as the (\w+): (.*)/) ?? [];
      if (role) this.signInLinks[role] = link;
      if ((this.url = line.match(/^Listening on (.*)/)?.[1])) return;
    }
    throw new Error(`${SERVER_BINARY} closed stdout without printing "Listening on"`);
  }

  getSignInLink(role) {
    if (this.signInLinks[role]) return this.signInLinks[role];
    const cmsBinary = join(dirname(SERVER_BINARY), "demo-cms");
    const token = execFileSync(cmsBinary, ["--data", this.dataDirectory, "--as", role, "token"], {
      env: {},
    });
    return (this.signInLinks[role] = `${this.url}/admin/sign-in?token=${token.toString().trim()}`);
  }

  /** Calls the API as the admin. */
  async callApi(route, body) {
    const [method, path] = route.split(" ");
    const token = new URL(this.signInLinks.admin).searchParams.get("token");
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const response = await fetch(`${this.url}/api${path}`, {
      method,
      headers,
      body: JSON.stringify(body),
    });
    if (!response.ok)
      throw new Error(`${route} returned HTTP ${response.status}: ${await response.text()}`);
    return response.status === 204 ? undefined : response.json();
  }

  async editAgent(id, mutateForm) {
    const { revision, form } = await this.callApi(`GET /agents/${id}`);
    mutateForm(form);
    await this.callApi(`PUT /agents/${id}`, { revision, form });
  }

  async setMode(mode) {
    const { revision } = await this.callApi("GET /agent-settings");
    await this.callApi("PUT /agent-settings", { revision, form: { mode, model: null } });
  }

  async findTask(name) {
    return (await this.callApi("GET /agent-tasks")).items.find((task) => task.form.name === name);
  }

  async kill() {
    this.child.kill("SIGKILL");
    await this.exited;
  }

  async [Symbol.asyncDispose]() {
    await this.kill();
    rmSync(this.dataDirectory, { recursive: true });
  }
}
