import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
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
import { createPausedReply, startMockModel } from "./mock-model.mjs";

const XSS_TAG = "<img src=/x onerror=alert(1)>";
const XSS_PAYLOAD = `${XSS_TAG} <script>alert(2)</script> [go](javascript:alert(3))`;

test("HTML in a title, card, report or answer is rendered as text", async (t) => {
  const pausedReply = createPausedReply(XSS_PAYLOAD, "\n\n| a |\n|--:|\n| 1 |");
  // A write that adds a script is refused, so the body has it as code.
  const draftCall = {
    tool: "create_entity",
    input: { title: XSS_TAG, body: `\`${XSS_PAYLOAD}\`` },
  };
  const settingsCall = {
    tool: "propose_settings_change",
    input: { changes: [{ key: "tagline", value: XSS_TAG }] },
  };
  const model = await startMockModel(t, [draftCall, settingsCall, pausedReply, XSS_PAYLOAD]);
  const server = await startServer(t, model.env);
  await server.editAgent("site", (form) => (form.name = form.description = XSS_TAG));
  const page = await signIn(t, server);
  async function assertRenderedAsText(selector) {
    await waitForText(page.locator(selector), XSS_TAG);
    assert.equal(await page.locator("body img, body script, a[href^=javascript]").count(), 0);
  }

  await openRoute(page, "agents/site");
  await sendMessage(page, XSS_PAYLOAD);
  await assertRenderedAsText("agent-progress .text");
  pausedReply.release();
  for (const selector of [".answer > .prose", ".answer li a", "agent-card ins", ".question"])
    await assertRenderedAsText(selector);
  await page.locator(".prose td[align=right]").waitFor();

  const task = await server.callApi("POST /agents/site/tasks", {
    name: XSS_TAG,
    instruction: XSS_PAYLOAD,
  });
  const run = await server.callApi(`POST /agent-tasks/${task.id}/run?wait=30`);
  await openRoute(page, `runs/${run.id}`);
  await assertRenderedAsText("agent-run .prose");
  await openRoute(page, "agents/site/tasks");
  await assertRenderedAsText("agent-tasks");
  await getLink(page, "Review queue").click();
  await assertRenderedAsText("agent-badge");
});

/** Merges `config` into the configuration on the example's Agents page. */
function extendConfig(page, config) {
  return page.route("**/admin/agents", async (route) => {
    const response = await route.fetch();
    const configPrefix = `${JSON.stringify(config).slice(1, -1)}, "area":`;
    await route.fulfill({
      response,
      body: (await response.text()).replace('"area":', configPrefix),
    });
  });
}

test("the previewUrl and headers config and the route attribute take effect", async (t) => {
  const page = await signIn(t, await startServer(t));
  await extendConfig(page, { previewUrl: "/editor", headers: { "x-host": "yes" } });
  const body = "<script>onmessage = ({ data }) => document.write(data.page.path)</script>";
  await page.route("**/editor", (route) => route.fulfill({ contentType: "text/html", body }));
  await openRoute(page, "agents/builder");
  const chatRequest = page.waitForRequest("**/api/agents/builder/chat");
  const card = await sendAndWaitForAnswer(page, 'Change the heading of /visit to "Come by"');
  assert.equal((await chatRequest).headers()["x-host"], "yes");
  await waitForText(card.frameLocator("iframe"), "/visit");
  await page.locator("agent-area").evaluate((element) => element.setAttribute("route", "audit"));
  await page.getByRole("heading", { name: "Audit log" }).waitFor();
});

test("the strings config and --agent-accent take effect", async (t) => {
  const page = await signIn(t, await startServer(t));
  const english = JSON.parse(readFileSync(new URL("../dist/strings.json", import.meta.url)));
  const strings = Object.fromEntries(Object.keys(english).map((text) => [text, `«${text}»`]));
  await extendConfig(page, { strings });
  await openRoute(page, "agents/site/settings");
  await getButton(page, "«Save»").waitFor();
  const labels = await page
    .locator("agent-settings")
    .locator("h3, legend, button, .field > span")
    .allInnerTexts();
  assert.ok(labels.length > 20);
  assert.deepEqual(
    labels.filter((text) => !text.startsWith("«")),
    [],
  );

  await page.evaluate(() => document.body.style.setProperty("--agent-accent", "rgb(1, 2, 3)"));
  const colour = await getButton(page, "«Save»").evaluate(
    (element) => getComputedStyle(element).backgroundColor,
  );
  assert.equal(colour, "rgb(1, 2, 3)");
});

test("agent-card can be focused and accepted by keyboard", async (t) => {
  const page = await signIn(t, await startServer(t));
  await openRoute(page, "agents/site");
  const card = await sendAndWaitForAnswer(page, "Turn on the cookie banner");
  await getButton(card, "Apply").waitFor();
  const hasFocus = (locator) => locator.evaluate((element) => element.matches(":focus"));
  for (let presses = 0; !(await hasFocus(getButton(card, "Apply"))); presses++) {
    assert.ok(presses < 6);
    await page.keyboard.press("Shift+Tab");
  }
  await page.keyboard.press("Enter");
  await waitForText(card, "Applied");
  assert.ok(await hasFocus(card.getByRole("article")));
});

test("agent-ui.js returns 304 for a matching ETag", async (t) => {
  const url = `${(await startServer(t)).url}/api/agent-ui.js`;
  const firstResponse = await fetch(url);
  assert.match(await firstResponse.text(), /agent-area/);
  const secondResponse = await fetch(url, {
    headers: { "if-none-match": `W/${firstResponse.headers.get("etag")}` },
  });
  assert.equal(secondResponse.status, 304);
});
