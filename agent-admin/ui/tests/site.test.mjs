import assert from "node:assert/strict";
import { test } from "node:test";
import {
  openRoute,
  sendAndWaitForAnswer,
  getButton,
  getField,
  getLink,
  waitForText,
  startServer,
  signIn,
  findAxeViolations,
} from "./browser.mjs";

test("agent-connections connects an MCP server, lowers a tool's risk and disconnects", async (t) => {
  const server = await startServer(t, { AGENT_MCP_NETWORK: "127.0.0.1/32" });
  const mcpServer = await startServer(t);
  const page = await signIn(t, server);
  await openRoute(page, "connections");
  await getField(page, "Name").fill("other");
  await getField(page, "Address").fill(`${mcpServer.url}/mcp`);
  await getField(page, "Token").fill("not-the-token");
  await getButton(page, "Connect").click();
  await waitForText(page.getByRole("alert"), "cannot be connected");
  await getField(page, "Token").fill(
    new URL(mcpServer.signInLinks.admin).searchParams.get("token"),
  );
  await getButton(page, "Connect").click();

  const tool = page.locator("details").filter({ hasText: "other__search_site" });
  await tool.locator("summary").click();
  assert.equal(await getField(page, "Token").inputValue(), "");
  await getField(tool, "What it can do").selectOption("read");
  await waitForText(tool.locator("summary"), "Only reads");
  assert.deepEqual(await findAxeViolations(page), []);
  await openRoute(page, "agents/site/settings");
  const action = page.getByRole("radiogroup", { name: "Other: search site" });
  assert.ok(await action.getByLabel("Off").isChecked());

  await getLink(page, "Connections").click();
  await getButton(page, "Disconnect").click();
  await tool.waitFor({ state: "detached" });
  assert.deepEqual(await server.callApi("GET /agent-connections"), []);
});

test("the settings forms save chat retention, skills and a precheck", async (t) => {
  const server = await startServer(t);
  const page = await signIn(t, server);
  await openRoute(page, "site");
  await getField(page, "Keep chats for").selectOption("7 days");
  await getButton(page, "Save").click();
  await waitForText(page, "Saved.");
  assert.equal((await server.callApi("GET /agent-settings")).keep_threads_hours, 7 * 24);

  await openRoute(page, "agents/site/settings");
  await page.getByLabel("cms-seo").check();
  await getButton(page, "Save").click();
  await waitForText(page, "Revision 3");
  assert.deepEqual((await server.callApi("GET /agents/site")).form.skills, ["cms-seo"]);

  await openRoute(page, `agents/site/tasks/${(await server.findTask("Quality check")).id}`);
  await getField(page, "Checks first").selectOption("Check links");
  await getButton(page, "Save").click();
  await getLink(page, "New task").waitFor();
  assert.equal((await server.findTask("Quality check")).form.precheck.tool, "check_links");
});

test("renderAvatar shows same-origin images only", async (t) => {
  const server = await startServer(t);
  const otherOrigin = await startServer(t);
  await server.editAgent("site", (form) => (form.avatar = "/images/map.png"));
  await server.editAgent("brand", (form) => (form.avatar = `${otherOrigin.url}/images/map.png`));
  const page = await signIn(t, server);
  await openRoute(page, "agents/site");
  await page.locator("h2 img.avatar").evaluate((image) => image.decode());
  await getLink(page, "Brand").click();
  await page.getByRole("heading", { name: "Brand" }).waitFor();
  assert.equal(await page.locator("h2 img.avatar").count(), 0);
});

test("agent-chat renders result.links as buttons", async (t) => {
  const page = await signIn(t, await startServer(t));
  await openRoute(page, "agents/site");
  const answer = await sendAndWaitForAnswer(page, "Where do I change the logo?");
  await answer.locator("a.button").click();
  await page.waitForURL(/\/cms\//);
});
