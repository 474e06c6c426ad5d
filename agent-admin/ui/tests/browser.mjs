// Playwright helpers. A script error, a Content-Security-Policy violation or a cross-origin request
// fails the test.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { after } from "node:test";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { Server } from "./server.mjs";

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"]).toString().trim(),
});
after(() => browser.close());

export async function startServer(t, env) {
  const server = await Server.start(env);
  t.after(() => server[Symbol.asyncDispose]());
  return server;
}

export async function signIn(t, server, role = "admin") {
  const context = await browser.newContext({
    baseURL: server.url,
    viewport: { width: 1280, height: 800 },
  });
  const page = await context.newPage();
  const errors = [];
  page.setDefaultTimeout(20_000);
  page.on("pageerror", (error) => errors.push(error.stack));
  page.on(
    "console",
    (message) =>
      /Content.Security.Policy|Trusted/i.test(message.text()) && errors.push(message.text()),
  );
  page.on(
    "request",
    (request) =>
      /^https?:/.test(request.url()) &&
      !request.url().startsWith(server.url) &&
      errors.push(request.url()),
  );
  page.on(
    "dialog",
    (dialog) => (dialog.type() === "confirm" || errors.push(dialog.message())) && dialog.accept(),
  );
  // With FRESH, the bundle comes from dist/, so that trying a change needs no Rust build.
  if (process.env.FRESH) {
    const path = join(import.meta.dirname, "../dist/agent-ui.js");
    await page.route("**/agent-ui.js", (route) => route.fulfill({ path }));
  }
  t.after(async () => {
    await context.close();
    assert.deepEqual(errors, []);
  });
  await page.goto(server.getSignInLink(role));
  return page;
}

export const openRoute = (page, route) => page.goto(`/admin/agents#/${route}`);
export const getButton = (scope, name) => scope.getByRole("button", { name, exact: true });
export const getLink = (scope, name) => scope.getByRole("link", { name, exact: true });
export const getField = (scope, name) =>
  scope
    .locator("label.field")
    .filter({ hasText: new RegExp(`^\\s*${name}`) })
    .locator("input, select, textarea");
export const waitForText = (scope, text) => scope.getByText(text).first().waitFor();
export const getLastCard = (page) => page.locator("agent-card").last();

/** Sends a message in the open chat. */
export async function sendMessage(page, text) {
  await getButton(page.locator("agent-composer"), "Send").waitFor();
  await page.getByRole("textbox", { name: "Message" }).fill(text);
  await page.keyboard.press("Enter");
}

/** Sends `text`, and returns the answer's locator once the run has ended. */
export async function sendAndWaitForAnswer(page, text) {
  await getButton(page.locator("agent-composer"), "Send").waitFor();
  const turnIndex = await page.locator(".answer").count();
  await sendMessage(page, text);
  const answer = page.locator(".answer").nth(turnIndex);
  await answer.locator("> .prose, > .note").first().waitFor();
  return answer;
}

export async function findAxeViolations(page) {
  await page.evaluate(`globalThis.axe ?? (() => { ${axe.source} })()`);
  const { violations } = await page.evaluate(() => globalThis.axe.run({ iframes: false }));
  return violations.flatMap(({ id, nodes }) =>
    nodes.map((node) => `${id} at ${node.target}: ${node.failureSummary}`),
  );
}
