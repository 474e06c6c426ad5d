import assert from "node:assert/strict";
import { test } from "node:test";
import {
  openRoute,
  sendAndWaitForAnswer,
  getButton,
  getField,
  getLastCard,
  getLink,
  waitForText,
  startServer,
  signIn,
} from "./browser.mjs";

async function setMode(page, mode) {
  await getLink(page, "Site settings").click();
  await page.getByRole("radio", { name: mode }).check();
  await getButton(page, "Save").click();
  await waitForText(page, "Saved.");
  await getLink(page, "Site agent").click();
}

const hasPage = async (page, title) =>
  (await (await page.request.get("/cms/pages")).text()).includes(title);

test("site modes off, read-only and write gate changes, and the audit log contains no content", async (t) => {
  const server = await startServer(t);
  await server.setMode("off");
  const page = await signIn(t, server);
  await waitForText(page, "The model is scripted");
  await openRoute(page, "agents/site");
  await waitForText(page, "Agents are off for this site.");
  assert.ok(await page.getByRole("textbox", { name: "Message" }).isDisabled());

  await setMode(page, "Read-only");
  await waitForText(page, "This site is read-only");
  await waitForText(
    await sendAndWaitForAnswer(page, "What version of the CMS and SQLite am I running?"),
    /SQLite 3\.\d+/,
  );
  const draft = "Create a draft titled ‘Site Agent test’.";
  await waitForText(await sendAndWaitForAnswer(page, draft), "read-only");

  await setMode(page, "Read and write");
  await getLink(page.locator("agent-area"), "Settings").click();
  await page.getByRole("radiogroup", { name: "Draft content" }).getByLabel("Ask").check();
  await getButton(page, "Save").click();
  await waitForText(page, "Saved.");
  await getLink(page, "Chat").click();
  await page.reload();
  await waitForText(
    (await sendAndWaitForAnswer(page, draft)).locator("agent-card dd"),
    "Site Agent test",
  );
  assert.ok(!(await hasPage(page, "Site Agent test")));
  await getButton(page, "Decline").click();
  await waitForText(getLastCard(page), "Declined");
  assert.ok(!(await hasPage(page, "Site Agent test")));

  await getButton(await sendAndWaitForAnswer(page, draft), "Apply").click();
  await getLink(getLastCard(page), "Site Agent test").waitFor();
  assert.ok(await hasPage(page, "Site Agent test"));

  const answer = await sendAndWaitForAnswer(page, "Change the tagline to Borrow, do not buy");
  assert.equal(await answer.locator("dt").innerText(), "Tagline");
  assert.equal(await answer.locator("ins").innerText(), "Borrow, do not buy");
  await getButton(answer, "Apply").click();
  await getLink(answer, "Settings").click();
  assert.equal(await page.getByLabel("Tagline").inputValue(), "Borrow, do not buy");

  await openRoute(page, "audit");
  for (const event of [
    "proposal.created",
    "proposal.declined",
    "proposal.accepted",
    "tool.called",
  ]) {
    await waitForText(page, event);
  }
  assert.doesNotMatch(await page.locator("table").innerText(), /Borrow|Site Agent test/);
});

test("a task proposal is edited on its card and accepted, and the task runs", async (t) => {
  const server = await startServer(t);
  const page = await signIn(t, server);
  await openRoute(page, "agents/site");
  const card = await sendAndWaitForAnswer(
    page,
    "Every Friday at 9:00 check the site for broken links",
  );
  await waitForText(card, "Every Friday at 9:00");
  await getButton(card, "Edit").click();
  await getField(card, "Name").fill("Link patrol");
  await card.getByLabel("Tue").check();
  await waitForText(card, "Every Tuesday and Friday at 9:00");
  assert.equal(
    await card.getByRole("list", { name: "Next runs" }).getByRole("listitem").count(),
    3,
  );
  await getButton(card, "Update the proposal").click();
  await waitForText(card, "Create the task “Link patrol”");
  assert.equal(await server.findTask("Link patrol"), undefined);
  await getButton(card, "Create task").click();
  await waitForText(card, "Applied");
  assert.deepEqual((await server.findTask("Link patrol")).form.schedule, {
    kind: "weekly",
    days: [2, 5],
    time: "09:00",
  });

  await getLink(page, "Tasks").click();
  await getLink(page, "Link patrol").click();
  await getButton(page, "Run now").click();
  await waitForText(page, "Succeeded");
  await waitForText(page, "Demo admin, in the admin");
});

test("a page edit is previewed in a sandbox, and applied as a draft", async (t) => {
  const page = await signIn(t, await startServer(t));
  await openRoute(page, "agents/builder");
  const card = await sendAndWaitForAnswer(page, 'Change the heading of /visit to "Come by"');
  const preview = card
    .frameLocator("iframe[sandbox=allow-scripts]")
    .frameLocator("iframe[sandbox='']");
  await preview.getByRole("heading", { name: "Come by" }).waitFor();
  const fetchPageHtml = async () => (await page.request.get("/cms/page?id=/visit")).text();
  assert.match(await fetchPageHtml(), /\/visit · Published|visit · Published/);
  await getButton(card, "Apply").click();
  await waitForText(card, "Applied");
  assert.match(await fetchPageHtml(), /Come by/);
  assert.doesNotMatch(await (await page.request.get("/visit")).text(), /Come by/);
});

test("an escalated proposal appears in the admin's notifications and inbox", async (t) => {
  const server = await startServer(t);
  const author = await signIn(t, server, "author");
  await getButton(author, "Turn on the cookie banner").click();
  const card = author.locator("agent-panel agent-card");
  await waitForText(card, "You lack the permission");
  assert.equal(await getButton(card, "Apply").count(), 0);
  await getButton(card, "Ask an admin").click();
  await waitForText(card, "The admins have been asked.");

  const admin = await signIn(t, server);
  await waitForText(admin.locator("agent-inbox"), "Demo author asks for an admin's approval.");
  await admin.getByRole("button", { name: "Notifications" }).click();
  await admin.getByRole("link", { name: "waits for an admin" }).click();
  await getButton(admin.locator("agent-proposal"), "Apply").click();
  await waitForText(admin, "Applied");
  await author.reload();
  await waitForText(card, "Applied");
});

test("agent-card saves an edit, and reports a superseded or stale proposal", async (t) => {
  const server = await startServer(t);
  const page = await signIn(t, server);
  await openRoute(page, "agents/site");
  const firstAnswer = await sendAndWaitForAnswer(page, "Change the tagline to One");
  const card = await sendAndWaitForAnswer(page, "Change the tagline to Two");
  await waitForText(firstAnswer, "A newer proposal has taken its place.");
  await getButton(card, "Edit").click();
  await getField(card, "Tagline").fill("Three");
  await getButton(card, "Update the proposal").click();
  await waitForText(card.locator("ins"), "Three");

  const otherPage = await signIn(t, server);
  await otherPage.goto("/cms/settings");
  await otherPage.getByLabel("Tagline").fill("By hand");
  await Promise.all([otherPage.waitForEvent("load"), getButton(otherPage, "Save").click()]);
  await getButton(card, "Apply").click();
  await waitForText(card, "so it cannot be applied");
  assert.equal(await getButton(card, "Apply").count(), 0);
});

test("agent-card refreshes when its proposal expires", async (t) => {
  const page = await signIn(t, await startServer(t));
  await page.clock.install();
  await openRoute(page, "agents/site");
  const card = await sendAndWaitForAnswer(page, "Turn on the cookie banner");
  await getButton(card, "Apply").waitFor();
  // The server's clock cannot be advanced, so its response after expiry is mocked.
  await page.route("**/agent-threads/*/proposals", async (route) => {
    const cards = await (await route.fetch()).json();
    await route.fulfill({ json: cards.map((proposal) => ({ ...proposal, status: "expired" })) });
  });
  await page.clock.fastForward("31:00");
  await waitForText(card, "This expired before anyone decided.");
  assert.equal(await getButton(card, "Apply").count(), 0);
});
