// A card must show, and send back, exactly what is stored.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  openRoute,
  sendAndWaitForAnswer,
  getButton,
  getField,
  waitForText,
  startServer,
  signIn,
} from "./browser.mjs";

const ARGUMENTS = `{"account":9007199254740993,"price":0.5,"file":"a\u202etxt.exe"}`;

/** Creates a real proposal, and a copy shaped like one from a host's tool. */
async function createProposal(t) {
  const server = await startServer(t);
  const page = await signIn(t, server);
  await openRoute(page, "agents/site");
  await getButton(
    await sendAndWaitForAnswer(page, "Change the tagline to Borrow it"),
    "Apply",
  ).waitFor();
  const [card] = (await server.callApi("GET /agent-proposals")).items;
  const preview = { ...card.preview, kind: "task", details: null, changes: [] };
  return { page, card, hostProposal: { ...card, tool: "pay", arguments: ARGUMENTS, preview } };
}

test("agent-card preserves large integers, fractions and bidi controls through an edit", async (t) => {
  const { page, card, hostProposal } = await createProposal(t);
  await page.route(`**/agent-proposals/${card.id}`, (route) =>
    route.fulfill({ json: hostProposal }),
  );
  await openRoute(page, `proposals/${card.id}`);
  await waitForText(page.locator("dd"), "9007199254740993");
  await waitForText(page.locator("dd"), "a[U+202E]txt.exe");
  await getButton(page, "Edit").click();
  await getField(page, "Price").fill("0.75");
  const [request] = await Promise.all([
    page.waitForRequest("**/edit"),
    getButton(page, "Update the proposal").click(),
  ]);
  assert.equal(request.postData(), `{"arguments":${ARGUMENTS.replace("0.5", "0.75")}}`);
});

test("agent-proposal drops its stale card when the id changes or the request returns 404", async (t) => {
  const { page, card } = await createProposal(t);
  await openRoute(page, `proposals/${card.id}`);
  await page.locator("agent-proposal agent-card").waitFor();
  await page.route("**/agent-proposals/slow", () => {});
  await page.locator("agent-proposal").evaluate((request) => (request.proposal = "slow"));
  await getButton(page, "Apply").waitFor({ state: "detached" });

  await page.reload();
  await getButton(page, "Apply").waitFor();
  await page.route(`**/agent-proposals/${card.id}`, (route) =>
    route.fulfill({ status: 404, json: {} }),
  );
  await page.evaluate(() => document.dispatchEvent(new Event("site-agent:changed")));
  await getButton(page, "Apply").waitFor({ state: "detached" });
});

test("agent-area ignores dot segments in a route, so requests stay under the API prefix", async (t) => {
  const page = await signIn(t, await startServer(t));
  const requestedPaths = [];
  page.on(
    "request",
    (request) =>
      request.resourceType() === "fetch" && requestedPaths.push(new URL(request.url()).pathname),
  );
  await openRoute(page, "runs/%2E%2E");
  await page.getByRole("alert").waitFor();
  assert.deepEqual(
    requestedPaths.filter((path) => !path.startsWith("/api/agent")),
    [],
  );
});
