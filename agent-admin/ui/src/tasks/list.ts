import { html, nothing } from "lit";
import { customElement, property } from "lit/decorators.js";
import { taskApi } from "../api/routes";
import { SITE_AGENT, type Task } from "../api/types";
import { buildRouteUrl, t } from "../config";
import { renderSwitch } from "../shared/fields";
import { formatDateTime } from "../shared/format";
import { renderError, renderIcon, renderBadge, renderTable } from "../shared/components";
import { PaginatedResource } from "../shared/resource";
import { site } from "../shared/site-store";
import { getLastRunStatusLabel } from "../shared/status";
import { View } from "../shared/view";
import { MANUAL_ONLY_LABEL } from "./labels";

function renderLastResult({ last_run: lastRun }: Task): unknown {
  return lastRun
    ? html`<a href=${buildRouteUrl("runs", lastRun.id)}
          >${renderBadge(getLastRunStatusLabel(lastRun))}</a
        ><small>${lastRun.summary}</small>`
    : html`<span class="muted">${t("Not run yet")}</span>`;
}

/** The tasks of an agent and of its specialists. */
@customElement("agent-tasks")
export class TaskList extends View {
  @property() agent = SITE_AGENT;

  readonly #tasks = new PaginatedResource(
    this,
    (cursor) => taskApi.list(this.agent, cursor),
    () => [this.agent],
  );

  #renderTaskTitle({ id, form, schedule_words, paused_because }: Task): unknown {
    const specialist = html`<a href=${buildRouteUrl("agents", form.agent)}
      >${renderBadge([site.getAgentName(form.agent), "plain"])}</a
    >`;
    return html`<a href=${buildRouteUrl("agents", this.agent, "tasks", id)}>${form.name}</a>
      ${form.agent === this.agent ? nothing : specialist}
      <small>${schedule_words ?? MANUAL_ONLY_LABEL}</small
      ><small class="danger">${paused_because}</small>`;
  }

  #renderEnabledSwitch({ id, form }: Task): unknown {
    const setEnabled = (isEnabled: boolean) =>
      this.runAction(() => taskApi.setState(id, isEnabled ? "resume" : "pause"));
    return renderSwitch(form.name, form.paused ? t("Paused") : t("On"), !form.paused, setEnabled);
  }

  protected renderContent(): unknown {
    return html`<div class="stack">
      <div class="row spread">
        <p class="muted">${t("Times are in {zone}.", { zone: site.session.zone })}</p>
        <a class="button primary" href=${buildRouteUrl("agents", this.agent, "tasks", "new")}
          >${renderIcon("plus")}${t("New task")}</a
        >
      </div>
      ${renderError(this.actionError)}
      ${this.#tasks.renderList(
        t("No tasks yet. Make one here, or ask for one in the chat."),
        (tasks) =>
          renderTable(tasks, [
            [t("Task"), (task) => this.#renderTaskTitle(task)],
            [
              t("Next run"),
              (task) => html`<span class="nowrap">${formatDateTime(task.next_run)}</span>`,
            ],
            [t("Last result"), renderLastResult],
            [t("State"), (task) => this.#renderEnabledSwitch(task)],
          ]),
      )}
    </div>`;
  }
}
