// Work that failed, was left as a draft or awaits a retry must never read as done.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  openRoute,
  sendAndWaitForAnswer,
  getButton,
  getLink,
  waitForText,
  startServer,
  signIn,
  findAxeViolations,
} from "./browser.mjs";
import { startMockModel } from "./mock-model.mjs";

const SEARCH_CALL = { tool: "search_site", input: { query: "drill" } };
const createTitleEditCall = (id, revision) => ({
  tool: "update_entity",
  input: { id, revision, edits: [{ field: "title", replace: "Renamed" }] },
});

async function checkScreen(page, name) {
  assert.deepEqual(await findAxeViolations(page), []);
  const path = `${process.env.SHOTS}/${name}.png`;
  if (process.env.SHOTS) await page.screenshot({ path, fullPage: true, caret: "initial" });
}

test("a partly failed call is listed as not done in the chat, on the run page and in the run list", async (t) => {
  const comments = ["/visit", "/missing"].map((id) => ({ id, text: "Check the hours." }));
  const replies = [
    { tool: "add_comment", input: { comments } },
    createTitleEditCall("/nowhere", "1"),
    "All done.",
  ];
  const page = await signIn(t, await startServer(t, (await startMockModel(t, replies)).env));
  await openRoute(page, "agents/site");
  const answer = await sendAndWaitForAnswer(page, "Comment and rename");
  await waitForText(answer.locator(".not-done"), "Comment 2 and those after it were not saved.");
  await waitForText(answer.locator(".not-done"), "/nowhere");
  await checkScreen(page, "not-done-chat");

  await getLink(answer, "2 steps").click();
  await waitForText(page.locator("agent-run header"), "Partly done");
  assert.equal(await page.locator("agent-run .not-done li").count(), 2);
  await waitForText(page.locator(".timeline > li").first(), "Partly done");
  await checkScreen(page, "not-done-run");
  await openRoute(page, "agents/site/runs");
  await waitForText(page.locator("agent-runs"), "Partly done");
});

test("the task list shows a succeeded run with a failed call as partly done", async (t) => {
  const replies = [SEARCH_CALL, { tool: "no_such_tool", input: {} }, "All done."];
  const server = await startServer(t, (await startMockModel(t, replies)).env);
  const task = await server.callApi("POST /agents/site/tasks", {
    name: "Audit",
    instruction: "Go.",
  });
  const run = await server.callApi(`POST /agent-tasks/${task.id}/run?wait=30`);
  assert.equal(run.status, "succeeded");
  const page = await signIn(t, server);
  await openRoute(page, "agents/site/tasks");
  await getLink(page, "Partly done").waitFor();
});

test("an applied card and its run page say why a draft was not submitted", async (t) => {
  const replies = [createTitleEditCall("/van", "1"), "Proposed."];
  const server = await startServer(t, (await startMockModel(t, replies)).env);
  // In the sample site, `/van` is an unsubmitted draft by someone other than the editor.
  const page = await signIn(t, server, "editor");
  await openRoute(page, "agents/site");
  const card = (await sendAndWaitForAnswer(page, "Rename /van")).locator("agent-card");
  await getButton(card, "Apply").click();
  await waitForText(card, "Left as a draft");
  await waitForText(card.locator("li small"), "unsubmitted work");
  await checkScreen(page, "left-as-draft-card");
  await card.locator("summary").click();
  await getLink(card, "Open the run that applied it").click();
  await waitForText(page.locator("agent-run li small"), "unsubmitted work");
});

test("a run deferred by a transient failure shows its retry time and reason, and no stall", async (t) => {
  const { promise: failureGate, resolve: releaseFailures } = Promise.withResolvers();
  const failures = Array(5).fill({ status: 503, gate: failureGate });
  const server = await startServer(t, (await startMockModel(t, failures)).env);
  const items = [{ kind: "page", id: "/visit" }];
  const run = await server.callApi("POST /agents/site/send", { how: "drop", items });
  const page = await signIn(t, server);
  await page.clock.install();
  await openRoute(page, `runs/${run.id}`);
  const progress = page.locator("agent-progress");
  await waitForText(progress, "Working…");
  releaseFailures();
  await waitForText(page.locator("agent-run header"), "Waiting to retry");
  const { held_until, reason } = await server.callApi(`GET /agent-runs/${run.id}`);

  // The first retry is due 60 seconds after the failure, which is past the stall timeout.
  await page.clock.setSystemTime(Date.parse(held_until) - 5_000);
  await progress.evaluate((element) => (element.requestUpdate(), element.updateComplete));
  const [text, ...otherNotes] = await page.locator("agent-run .note").allInnerTexts();
  assert.match(text, /It will be tried again on .*\d:\d\d/);
  assert.ok(text.toLowerCase().includes(reason.message.toLowerCase()), text);
  assert.deepEqual(otherNotes, []);
  await checkScreen(page, "retry-run");
  await openRoute(page, "agents/site/runs");
  await waitForText(page.locator("agent-runs"), "Waiting to retry");
});
