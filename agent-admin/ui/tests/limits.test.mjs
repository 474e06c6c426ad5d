// Tests the UI's client-side limits at and beyond their boundaries.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  openRoute,
  sendAndWaitForAnswer,
  getButton,
  sendMessage,
  waitForText,
  startServer,
  signIn,
} from "./browser.mjs";
import { createPausedReply, startMockModel } from "./mock-model.mjs";

test("agent-panel truncates the selection to 4,000 code points", async (t) => {
  const model = await startMockModel(t, ["Seen.", "Seen.", "Seen."]);
  const server = await startServer(t, model.env);
  for (const [character, characterCount] of [
    ["ж", 3_999],
    ["😀", 20_000],
    ["<", 20_000],
  ]) {
    const page = await signIn(t, server);
    await page.goto("/cms/page?id=/visit");
    const paragraph = page.locator("main .text p").first();
    await paragraph.evaluate(
      (element, text) => (element.textContent = text),
      character.repeat(characterCount),
    );
    await paragraph.selectText();
    await getButton(page, "Ask").click();
    await waitForText(await sendAndWaitForAnswer(page, "Read this"), "Seen.");
    const prompt = model.requests.at(-1).at(-1).content.replaceAll("\\u003c", "<");
    const [repeatedText] = prompt.match(new RegExp(`${character}{100,}`, "u"));
    assert.equal(Array.from(repeatedText).length, Math.min(characterCount, 4_000));
  }
});

test("agent-card shows a word diff up to 400 edits, and both full texts above that", async (t) => {
  const server = await startServer(t);
  const page = await signIn(t, server);
  await openRoute(page, "agents/site");
  await getButton(
    await sendAndWaitForAnswer(page, "Change the tagline to Borrow it"),
    "Apply",
  ).waitFor();
  const [card] = (await server.callApi("GET /agent-proposals")).items;
  // Replacing a word is two edits.
  for (const [wordCount, expectedInsertionCount] of [
    [200, 200],
    [201, 1],
    [20_000, 1],
  ]) {
    const generateText = (word) =>
      Array.from({ length: wordCount }, (_, index) => `${word}${index}`).join(" ");
    const changes = [{ field: "body", before: generateText("old"), after: generateText("new") }];
    const json = { ...card, id: `w${wordCount}`, preview: { ...card.preview, changes } };
    await page.route(`**/agent-proposals/${json.id}`, (route) => route.fulfill({ json }));
    await openRoute(page, `proposals/${json.id}`);
    await waitForText(page.locator("agent-proposal ins"), `new${wordCount - 1}`);
    assert.equal(await page.locator("agent-proposal ins").count(), expectedInsertionCount);
  }
});

/** Opens a chat with the browser's clock paused. */
async function openChatWithPausedClock(t, replies) {
  const page = await signIn(t, await startServer(t, (await startMockModel(t, replies)).env));
  await page.clock.install();
  await openRoute(page, "agents/site");
  await getButton(page, "Send").waitFor();
  await page.clock.pauseAt(Date.now() + 1_000_000);
  return page;
}

/** Makes the next `requestCount` requests whose URL contains `urlSubstring` hang until aborted. */
const stallRequests = (page, urlSubstring, requestCount) =>
  page.evaluate(
    ([urlSubstring, requestCount]) => {
      const { fetch } = globalThis;
      globalThis.stalledSignals = [];
      globalThis.fetch = (request, { signal }) => {
        const { stalledSignals } = globalThis;
        if (!request.url.includes(urlSubstring) || stalledSignals.length === requestCount) {
          return fetch(request, { signal });
        }
        stalledSignals.push(signal);
        return new Promise((_, reject) => signal.addEventListener("abort", reject));
      };
    },
    [urlSubstring, requestCount],
  );

/** Asserts that the page aborts the stalled request at `index` after `seconds`, and no earlier. */
async function assertTimesOutAfter(page, index, seconds) {
  const isAborted = () =>
    page.evaluate((requestIndex) => globalThis.stalledSignals[requestIndex]?.aborted, index);
  for (let attempt = 0; attempt < 50 && (await isAborted()) === undefined; attempt++) {
    await page.clock.runFor(100);
  }
  await page.clock.runFor((seconds - 1) * 1_000);
  assert.equal(await isAborted(), false);
  await page.clock.runFor(1_000);
  assert.equal(await isAborted(), true);
}

test("RunStream reconnects after each 40-second idle timeout", async (t) => {
  const page = await openChatWithPausedClock(t, ["At last."]);
  await stallRequests(page, "/chat", 5);
  await sendMessage(page, "Hello");
  for (let index = 0; index < 5; index++) {
    await assertTimesOutAfter(page, index, 40);
    await waitForText(page, "Your message has not been confirmed.");
  }
  await page.clock.runFor(4_000);
  await waitForText(page, "At last.");
});

test("agent-progress reports a stall after 45 seconds, also after a stream replay", async (t) => {
  const reply = createPausedReply("Half", " and half.");
  const page = await openChatWithPausedClock(t, [reply]);
  const stallNotice = page.getByText("Nothing has happened since");
  await sendMessage(page, "Hello");
  await waitForText(page, "Half");
  // Setting the time fires no timer, so the stream stays open.
  const lastProgressAt = await page.evaluate(() => Date.now());
  for (const seconds of [44, 46]) {
    await page.clock.setSystemTime(lastProgressAt + seconds * 1_000);
    await page
      .locator("agent-progress")
      .evaluate((element) => (element.requestUpdate(), element.updateComplete));
    assert.equal(await stallNotice.count(), Number(seconds > 45));
  }
  for (const seconds of [41, 3_600]) {
    await page.clock.fastForward(seconds * 1_000);
    await waitForText(page, "The connection is lost.");
    await page.clock.fastForward(1_000);
    await page.getByText("The connection is lost.").waitFor({ state: "hidden" });
    await waitForText(page, "Half");
    await stallNotice.waitFor();
  }
  reply.release();
  await waitForText(page, "Half and half.");
});

test("a non-streaming request times out after 90 seconds", async (t) => {
  const page = await openChatWithPausedClock(t, []);
  await stallRequests(page, "/agent-runs", 100);
  await openRoute(page, "runs");
  await assertTimesOutAfter(page, 0, 90);
  await page.clock.runFor(1_000);
  await waitForText(page, "The server cannot be reached.");
});
