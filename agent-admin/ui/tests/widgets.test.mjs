import assert from "node:assert/strict";
import { test } from "node:test";
import {
  openRoute,
  sendAndWaitForAnswer,
  getButton,
  getLink,
  sendMessage,
  waitForText,
  startServer,
  signIn,
} from "./browser.mjs";
import { startMockModel } from "./mock-model.mjs";

test("agent-ask-row sends its query to agent-panel, which persists its thread across pages", async (t) => {
  const page = await signIn(t, await startServer(t));
  await getButton(page, "Ask").waitFor();
  await page.keyboard.press("Control+k");
  await page.keyboard.type("Where do I change the logo?");
  await waitForText(page, "Ask the agent: “Where do I change the logo?”");
  await page.keyboard.press("Enter");
  const panel = page.getByRole("dialog", { name: "Ask the agent" });
  await getLink(panel, "Settings").waitFor();
  await page.keyboard.type("Turn on the cookie banner\n");
  await getButton(panel, "Apply").waitFor();
  await page.keyboard.press("Escape");
  await page.locator("agent-panel button[aria-expanded=false]:focus").waitFor();
  await page.keyboard.press("Enter");

  await getLink(panel, "Settings").click();
  await page.waitForURL("/cms/settings");
  await waitForText(panel, "On “Settings”");
  await getButton(panel, "Apply").press("Enter");
  await waitForText(panel, "Applied");
});

test("agent-panel sends the screen, item, selected text and image to the model", async (t) => {
  const model = await startMockModel(t, ["Seen."]);
  const page = await signIn(t, await startServer(t, model.env));
  await page.goto("/cms/page?id=/visit");
  const paragraph = page.locator("main .text p").first();
  const selectedText = (await paragraph.innerText()).slice(0, 20);
  await paragraph.selectText();
  await getButton(page, "Ask").click();
  await waitForText(page.locator(".context"), selectedText);
  const buffer = await paragraph.screenshot({ caret: "initial" });
  const picker = page.getByLabel("Attach images");
  await picker.setInputFiles({ name: "a.txt", mimeType: "text/plain", buffer });
  await waitForText(page, "A message takes up to 2");
  await picker.setInputFiles({ name: "shot.png", mimeType: "image/png", buffer });
  await waitForText(await sendAndWaitForAnswer(page, "Make this shorter"), "Seen.");
  await page.locator(".question canvas").waitFor();
  const prompt = JSON.stringify(model.requests[0].at(-1));
  for (const expected of [
    "The screen that I am on",
    "/visit",
    selectedText,
    buffer.toString("base64"),
  ]) {
    assert.ok(prompt.includes(expected), expected);
  }
});

test("agent-send-to and agent-drop each start a run for a page", async (t) => {
  const server = await startServer(t);
  const page = await signIn(t, server);
  await page.goto("/cms/pages");
  const row = page.getByRole("listitem").first();
  await getButton(row, "Send to…").click();
  await row.getByRole("button", { name: "Check this page" }).click();
  await waitForText(row, "Sent to Site agent.");
  await page.keyboard.press("Escape");
  await row.dragTo(page.locator("agent-drop"));
  await getLink(page.locator("agent-drop"), "Open the run").click();
  await waitForText(page, "Succeeded");
  const { items } = await server.callApi("GET /agent-runs");
  assert.deepEqual(
    items.map((run) => run.origin),
    ["drop", "send_to"],
  );
});

test("agent-badge shows a draft's agent and task, and a notification links to the report", async (t) => {
  const server = await startServer(t);
  const { id, form } = await server.findTask("Weekly post");
  await server.callApi(`POST /agent-tasks/${id}/run?wait=30`);
  const page = await signIn(t, server, "editor");
  await getLink(page, "Review queue").click();
  await waitForText(page.locator("agent-badge"), "Site agent, for the task “Weekly post”");
  await waitForText(page.locator("agent-badge"), form.instruction.split("\n")[0]);
  await page.getByRole("button", { name: "Notifications" }).click();
  await page.getByRole("link", { name: "Weekly post" }).click();
  await page.getByRole("link", { name: "What is new" }).click();
  await getButton(page, "Publish").click();
  await waitForText(page, "Nothing waits for review.");
});

test("agent-chat updates checklist items, and reopens and deletes threads", async (t) => {
  const server = await startServer(t);
  const page = await signIn(t, server);
  await openRoute(page, "agents/site");
  await getButton(await sendAndWaitForAnswer(page, "Help me launch the site"), "Apply").click();
  await waitForText(page, "1 of 3");
  await page.getByRole("checkbox", { name: "Check the site" }).click();
  await waitForText(page, "2 of 3");
  await getButton(page, "New chat").click();
  await waitForText(page, "What should Site agent do?");
  await sendMessage(page, "Check the site for problems");
  await waitForText(page, "Pages checked");
  await getButton(page, "History").click();
  await page.getByRole("button", { name: /^Help me launch/ }).click();
  await waitForText(page, "2 of 3");
  await getButton(page, "History").click();
  await getButton(page, "Delete “Help me launch the site”").click();
  await waitForText(page, "What should Site agent do?");
  assert.equal((await server.callApi("GET /agents/site/threads")).items.length, 1);
});
