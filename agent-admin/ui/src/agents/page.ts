import { css, html, nothing } from "lit";
import type { Agent } from "../api/types";
import "../chat/chat";
import { buildRouteUrl, t } from "../config";
import { renderAvatar } from "../shared/avatar";
import { renderBackLink, renderEmptyState } from "../shared/components";
import { site } from "../shared/site-store";
import { renderAvailabilityNotice } from "../shared/status";
import "../runs/list";
import "../tasks/editor";
import "../tasks/list";
import "./settings";

/** Renders an agent's page. `subroute` is a thread id, a task id or `new`. */
export function renderAgentPage(id: string, [tab = "chat", subroute]: string[]): unknown {
  const agent = site.findAgent(id);
  if (!agent)
    return site.agents.length
      ? renderEmptyState(t("There is no such agent."))
      : renderAvailabilityNotice(id);
  const tabs: [string, string][] = [
    ["chat", t("Chat")],
    ["tasks", t("Tasks")],
    ["runs", t("Runs")],
  ];
  if (site.session.may_manage) tabs.push(["settings", t("Settings")]);
  const { name, description } = agent.form;
  const parentLabel =
    agent.parent && t("Specialist of {agent}.", { agent: site.getAgentName(agent.parent) });
  return html`<header>
      <h2 class="line">${renderAvatar(agent)}${name}</h2>
      <p class="muted">${parentLabel} ${description}</p>
    </header>
    <nav class="tabs" aria-label=${t("Tabs of {agent}", { agent: name })}>
      ${tabs.map(
        ([key, label]) =>
          html`<a
            href=${buildRouteUrl("agents", id, key)}
            aria-current=${key === tab ? "page" : "false"}
            >${label}</a
          >`,
      )}
    </nav>
    ${tab === "chat" ? nothing : renderAvailabilityNotice(id)}
    ${renderTabContent(agent, tab, subroute)}`;
}

function renderTabContent({ id }: Agent, tab: string, subroute?: string): unknown {
  const onThreadChange = ({ detail }: CustomEvent<string | null>) =>
    location.replace(buildRouteUrl("agents", id, "chat", ...(detail ? [detail] : [])));
  switch (tab) {
    case "chat":
      return html`<agent-chat
        class="box"
        agent=${id}
        .thread=${subroute}
        @thread-change=${onThreadChange}
      ></agent-chat>`;
    case "tasks":
      return subroute
        ? html`${renderBackLink(buildRouteUrl("agents", id, "tasks"), t("All tasks"))}
            <agent-task-editor
              agent=${id}
              .task=${subroute === "new" ? undefined : subroute}
            ></agent-task-editor>`
        : html`<agent-tasks agent=${id}></agent-tasks>`;
    case "runs":
      return html`<agent-runs agent=${id}></agent-runs>`;
    case "settings":
      return subroute
        ? html`${renderBackLink(buildRouteUrl("agents", id, "settings"), t("Settings"))}<agent-new
              parent=${id}
            ></agent-new>`
        : html`<agent-settings agent=${id}></agent-settings>`;
    default:
      return renderEmptyState(t("There is nothing at this address."));
  }
}

export const pageStyles = css`
  .tabs {
    display: flex;
    gap: 1.6em;
    border-bottom: 1px solid var(--_line);
  }
  .tabs a {
    margin-block-end: -1px;
    padding: 0.45em 0.1em;
    border-bottom: 2px solid transparent;
    color: var(--_muted);
    font-weight: 550;
    text-decoration: none;
  }
  .tabs a:hover {
    color: var(--_text);
  }
  .tabs a[aria-current="page"] {
    border-color: var(--_accent);
    color: var(--_text);
  }
  agent-chat.box {
    height: var(--agent-chat-height, max(28em, 100dvh - 16em));
    padding: 0;
  }
`;
