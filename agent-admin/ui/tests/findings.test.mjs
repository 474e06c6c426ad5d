// The run page lists a check's findings by page, and dismisses them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import {
  findAxeViolations,
  getButton,
  getLink,
  openRoute,
  signIn,
  startServer,
  waitForText,
} from "./browser.mjs";

test("the run page lists the findings of all checks, or of the selected one", async (t) => {
  const server = await startServer(t);
  const { items: tasks } = await server.callApi("GET /agent-tasks");
  const task = tasks.find(({ form }) => form.name === "Quality check");
  const run = await server.callApi(`POST /agent-tasks/${task.id}/run?wait=30`);
  const { items: findings } = await server.callApi(`GET /agent-runs/${run.id}/findings`);
  const page = await signIn(t, server);
  await openRoute(page, `runs/${run.id}`);
  const rows = page.locator("agent-findings li");
  await waitForText(rows.first(), findings[0].message);
  assert.equal(await rows.count(), findings.length);
  assert.deepEqual(await findAxeViolations(page), []);

  const { check } = findings.at(-1);
  const expected = findings.filter((finding) => finding.check === check);
  await page.locator("agent-findings select").selectOption(check);
  await rows.nth(expected.length).waitFor({ state: "detached" });
  await waitForText(rows.first(), expected[0].message);
  assert.equal(await rows.count(), expected.length);
});

test(
  "a report's recipient dismisses a finding, restores it and opens its page",
  { timeout: 120_000 },
  async (t) => {
    const server = await startServer(t);
    const task = await server.findTask("Quality check");
    const run = await server.callApi(`POST /agent-tasks/${task.id}/run?wait=30`);
    const { items: findings } = await server.callApi(`GET /agent-runs/${run.id}/findings`);
    const isSentToEditor = ({ to, status }) => to.bell === "editor" && status === "sent";
    while (!(await server.callApi(`GET /agent-runs/${run.id}`)).deliveries.some(isSentToEditor))
      await setTimeout(100, undefined, { signal: t.signal });
    const page = await signIn(t, server, "editor");
    await openRoute(page, `runs/${run.id}`);
    const row = page.locator("agent-findings li").first();
    await getButton(row, "Dismiss").click();
    await waitForText(row, "Dismissed");
    await getButton(row, "Restore").click();
    await getButton(row, "Dismiss").click();
    await waitForText(row, "Dismissed");
    assert.deepEqual(await findAxeViolations(page), []);
    const nextRun = await server.callApi(`POST /agent-tasks/${task.id}/run?wait=30`);
    const { fixed, still_open } = nextRun.result.report;
    assert.deepEqual([fixed, still_open], [0, findings.length - 1]);

    await getLink(page, "Dismissed problems").click();
    const dismissals = page.locator("agent-dismissals");
    await waitForText(dismissals, findings[0].message);
    assert.deepEqual(await findAxeViolations(page), []);
    await getButton(dismissals, "Restore").click();
    await waitForText(dismissals, "There are none that you may restore.");

    await openRoute(page, `runs/${run.id}`);
    await getLink(page.locator("agent-findings"), findings[0].target).click();
    await page.waitForURL(`**/cms/page?id=${findings[0].target}`);
  },
);
