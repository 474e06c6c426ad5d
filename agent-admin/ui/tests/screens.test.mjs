// Checks every screen in light mode, dark mode and at phone width. `SHOTS` is a directory for
// screenshots.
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

const DISPLAY_MODES = {
  light: ["light", 1280, 800],
  dark: ["dark", 1280, 800],
  phone: ["light", 360, 740],
};

test("every screen passes axe, and fits a phone", async (t) => {
  const server = await startServer(t);
  const page = await signIn(t, server);
  const failures = [];
  async function checkScreen(name, text) {
    await waitForText(page, text);
    await page.locator(".loading").first().waitFor({ state: "detached" });
    for (const [displayMode, [colorScheme, width, height]] of Object.entries(DISPLAY_MODES)) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height });
      const violations = await findAxeViolations(page);
      if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth))
        violations.push("too wide");
      failures.push(...violations.map((violation) => `${name}, ${displayMode}: ${violation}`));
      const path = `${process.env.SHOTS}/${name}-${displayMode}.png`;
      if (process.env.SHOTS) await page.screenshot({ path, fullPage: true, caret: "initial" });
    }
    await page.setViewportSize({ width: 1280, height: 800 });
  }
  async function checkRoute(route, name, text) {
    await (route.startsWith("/") ? page.goto(route) : openRoute(page, route));
    await checkScreen(name, text);
  }
  async function checkChatAnswer(name, request, text) {
    await getButton(page, "New chat").click();
    await waitForText(page, "What should");
    await sendAndWaitForAnswer(page, request);
    await checkScreen(name, text);
  }

  await checkScreen("dashboard", "Turn on the cookie banner");
  await checkRoute("agents/site", "chat-new", "Turn on the cookie banner");
  await checkChatAnswer("chat-answer", "Check the site for problems", "Pages checked");
  await checkChatAnswer(
    "card-task",
    "Every Friday at 9:00 check the site for broken links",
    "Create task",
  );
  await getButton(page, "Edit").click();
  await checkScreen("card-task-edit", "Every Friday at 9:00");
  await checkChatAnswer("card-specialist", "Set up an accessibility reviewer", "Run review checks");
  await getButton(page, "Create specialist").click();
  await getLink(page, "Accessibility reviewer").waitFor();
  await checkChatAnswer("card-install", "Install reading-time", "Installs");
  await checkChatAnswer("checklist", "Help me launch the site", "Apply");
  await server.editAgent("site", (form) => (form.actions.draft_content = "ask"));
  await checkChatAnswer("card-text", "Shorten /visit", "Apply");
  await server.editAgent("site", (form) => delete form.actions.draft_content);
  await getButton(page, "History").click();
  await checkScreen("threads", "Install reading-time");
  await page.keyboard.press("Escape");
  await getLink(page, "Builder").click();
  await checkChatAnswer(
    "card-page",
    "Add a section about volunteering to /membership",
    "Phone width",
  );

  const postTask = await server.findTask("Weekly post");
  const run = await server.callApi(`POST /agent-tasks/${postTask.id}/run?wait=30`);
  await server.callApi(
    `POST /agent-tasks/${(await server.findTask("Quality check")).id}/run?wait=30`,
  );
  await checkRoute("agents/site/tasks", "tasks", "Succeeded");
  await checkRoute("agents/site/tasks/new", "task-new", "Start from a template");
  await checkRoute(`agents/site/tasks/${postTask.id}`, "task", "Every Thursday");
  await checkRoute("agents/site/runs", "runs", "Succeeded");
  await checkRoute(`runs/${run.id}`, "run", "Deliveries");
  await checkRoute("agents/site/settings", "settings", "Revision 2");
  await checkRoute("new-agent", "agent-new", "Create agent");
  await checkRoute("inbox", "inbox", "Decline");
  await checkRoute("site", "site", "a budget of 20,000,000");
  await checkRoute("connections", "connections", "Connect an MCP server");
  await checkRoute("audit", "audit", "tool.called");
  await checkRoute("fleet", "fleet", "Under way");

  await checkRoute("/cms/pages?status=in_review", "review", "for the task");
  await checkRoute("/cms/submission", "submissions", "Submission");
  await checkRoute("/cms/help/agents", "help", "proposal");
  await checkRoute("/cms/settings", "cms-settings", "Tagline");
  await checkRoute("/cms/pages", "pages", "Send to…");
  await getButton(page, "Send to…").first().click();
  await checkScreen("send-to", "Check this page");
  await page.goto("/cms/page?id=/catalogue");
  await getButton(page, "Search").click();
  await page.keyboard.type("Check this page");
  await checkScreen("palette", "Ask the agent: ");
  await page.keyboard.press("Enter");
  await waitForText(page, "Pages checked: 1");
  await sendAndWaitForAnswer(page, "Change the tagline to Borrow it, do not buy it");
  await checkScreen("panel", "Decline");
  assert.deepEqual(failures, []);
});
