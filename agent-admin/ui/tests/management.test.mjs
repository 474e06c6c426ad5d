import assert from "node:assert/strict";
import { test } from "node:test";
import {
  openRoute,
  getButton,
  getField,
  getLink,
  waitForText,
  startServer,
  signIn,
} from "./browser.mjs";
import { startMockModel } from "./mock-model.mjs";

test("agent-task-editor creates a task from a template, which is paused, dry-run, run, undone, duplicated and deleted", async (t) => {
  const server = await startServer(t);
  const page = await signIn(t, server);
  await openRoute(page, "agents/site/tasks");
  await getLink(page, "New task").click();
  await page.getByRole("button", { name: "Weekly content draft" }).click();
  await getField(page, "Name").fill("News");
  await page.getByLabel("Thu", { exact: true }).uncheck();
  await page.locator("agent-next-runs .warn").waitFor();
  await getField(page, "Repeat").selectOption("Monthly, on a weekday");
  await getField(page, "Week(?!s)").selectOption("Last");
  await waitForText(page.locator("agent-next-runs"), /last Monday/);
  await getButton(page, "Create task").click();
  await page.getByRole("switch", { name: "News", exact: true }).click();
  await page.getByRole("switch", { name: "News", exact: true, checked: false }).waitFor();
  const { id, form } = await server.findTask("News");
  assert.deepEqual([form.paused, form.result, form.schedule.week], [true, "drafts", -1]);

  await getLink(page, "News").click();
  await getButton(page, "Dry run").click();
  await waitForText(page, "Planned");
  await openRoute(page, `agents/site/tasks/${id}`);
  await getButton(page, "Run now").click();
  await waitForText(page, "In review");
  await getButton(page, "Undo").click();
  await waitForText(page, "Undone");
  assert.doesNotMatch(await (await page.request.get("/cms/pages")).text(), /What is new/);

  await openRoute(page, `agents/site/tasks/${id}`);
  await getButton(page, "Duplicate").click();
  await page.getByRole("heading", { name: /copy/i }).waitFor();
  const countTasks = async () => (await server.callApi("GET /agent-tasks")).items.length;
  const initialCount = await countTasks();
  await getButton(page, "Delete").click();
  await getLink(page, "New task").waitFor();
  assert.equal(await countTasks(), initialCount - 1);
});

test("agent-settings saves, diffs and restores revisions, and rejects a conflicting save", async (t) => {
  const server = await startServer(t);
  const page = await signIn(t, server, "manager");
  await openRoute(page, "agents/site/settings");
  const allowPublishRadio = page.getByRole("radiogroup", { name: "Publish" }).getByLabel("Allow");
  assert.ok(await allowPublishRadio.isDisabled());
  const { form: initialForm } = await server.callApi("GET /agents/site");
  await getField(page, "Instructions").fill("Be brief.");
  await getField(page, "Tokens a month").fill("5000");
  await getButton(page, "Add a trigger").click();
  await getField(page.locator(".trigger").last(), "Name").fill("On publish");
  const trigger = page.getByRole("group", { name: "On publish" });
  await getField(trigger, "Starts when").selectOption("event");
  await getField(trigger, "Event").selectOption("page.published");
  await getField(trigger, "Only if path").fill("/news/*");
  await getField(trigger, "Instruction").fill("Check this page.");
  await getButton(page, "Save").click();
  await waitForText(page, "Saved.");
  const { form } = await server.callApi("GET /agents/site");
  assert.deepEqual(
    [form.instructions, form.budget.tokens_per_month, form.triggers.at(-1).on],
    ["Be brief.", 5000, { kind: "event", event: "page.published", filter: { path: ["/news/*"] } }],
  );

  await waitForText(page, "Revision 3");
  await getButton(page, "Changes").first().click();
  await waitForText(page.locator("agent-history ins"), "Be brief.");
  await getButton(page, "Restore").first().click();
  await waitForText(page, "Revision 4");
  assert.equal(await getField(page, "Instructions").inputValue(), initialForm.instructions);

  await getField(page, "Description").fill("Mine");
  await server.editAgent("site", (form) => (form.description = "Theirs"));
  await getButton(page, "Save").click();
  await page.getByRole("alert").waitFor();
  assert.equal((await server.callApi("GET /agents/site")).form.description, "Theirs");
  await getButton(page, "Discard changes").click();

  await getLink(page, "New specialist").click();
  await getField(page.locator("agent-new"), "Name").fill("Proofreader");
  await getButton(page, "Create specialist").click();
  await waitForText(page, "Specialist of Site agent.");
  await getButton(page, "Turn off agent").click();
  await waitForText(page, "Proofreader is turned off.");
});

test("availability notices name the fix, and a viewer sees only permitted screens", async (t) => {
  const server = await startServer(t);
  await server.setMode("off");
  const page = await signIn(t, server, "viewer");
  await waitForText(page, "Agents are off for this site. Ask an admin to change that.");
  await openRoute(page, "agents/site");
  await getLink(page, "Runs").waitFor();
  for (const name of ["Settings", "Site settings", "Audit log", "All sites", "New agent"]) {
    assert.equal(await getLink(page, name).count(), 0, name);
  }
  // The example always has a model, so the session response is mocked.
  const session = await (await page.request.get("/api/agent-session")).json();
  await page.route("**/agent-session", (route) =>
    route.fulfill({ json: { ...session, models: [] } }),
  );
  await page.reload();
  await waitForText(page, "No model is connected");
  await openRoute(page, "new-agent");
  await getLink(page, "Runs").waitFor({ state: "detached" });
  assert.equal(await getButton(page, "Create agent").count(), 0);
});

test("agent-settings saves a webhook, and the agent is exported, deleted and imported", async (t) => {
  // No report is sent, so any loopback server can act as the Slack origin.
  const slack = new URL((await startMockModel(t, [])).env.AGENT_BASE_URL).origin;
  const server = await startServer(t, { AGENT_SLACK_ORIGIN: slack });
  const page = await signIn(t, server);
  await openRoute(page, "agents/brand/settings");
  await getField(page, "Slack webhook").fill(`${slack}/services/T/B/secret`);
  await getButton(page, "Save").click();
  await getButton(page, "Stop sending to Slack").waitFor();
  assert.doesNotMatch((await server.callApi("GET /agents/brand")).form.delivery.slack, /secret/);

  const [file] = await Promise.all([
    page.waitForEvent("download"),
    getButton(page, "Export").click(),
  ]);
  await getButton(page, "Delete").click();
  await getLink(page, "Brand").waitFor({ state: "detached" });
  await getLink(page, "New agent").click();
  const picker = page.getByLabel("Import a file");
  await picker.setInputFiles({ name: "a.json", mimeType: "text/plain", buffer: Buffer.from("no") });
  await waitForText(page, "a.json is not an exported agent.");
  await picker.setInputFiles(await file.path());
  await page.getByRole("heading", { name: "Brand" }).waitFor();

  await getLink(page, "Connections").click();
  await waitForText(page.locator("agent-webhooks"), "Nothing");
  await getButton(page, "Remove").click();
  await waitForText(page, "There are none.");
});

test("agent-site-settings reports a failed and a successful model check", async (t) => {
  const replies = [];
  const page = await signIn(t, await startServer(t, (await startMockModel(t, replies)).env));
  await openRoute(page, "site");
  await getButton(page, "Check the model").click();
  await page.getByRole("alert").waitFor();
  replies.push({ tool: "echo", input: { word: "ready" } });
  await getButton(page, "Check the model").click();
  await waitForText(page, "The model answers");
});
