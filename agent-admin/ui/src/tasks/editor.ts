import { html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { keyed } from "lit/directives/keyed.js";
import { siteApi, taskApi } from "../api/routes";
import { SITE_AGENT, type Task, type TaskForm } from "../api/types";
import { navigateTo, t } from "../config";
import { renderButton, renderError, renderNotice, renderSection } from "../shared/components";
import { Resource } from "../shared/resource";
import { View } from "../shared/view";
import "../runs/list";
import "./form";

/** A new task, or the one whose id is `task`. */
@customElement("agent-task-editor")
export class TaskEditor extends View {
  @property() agent = SITE_AGENT;
  @property() task?: string;

  @state() private template?: TaskForm;
  /**
   * The task when editing began. Saving sends its revision, so a concurrent edit is not
   * overwritten.
   */
  @state() private baseTask?: Task;

  #discardCount = 0;

  readonly #templates = new Resource(this, async () => (this.task ? [] : siteApi.listTemplates()));
  readonly #storedTask = new Resource(
    this,
    async () => (this.task ? taskApi.get(this.task) : null),
    () => [this.task],
  );

  protected renderContent(): unknown {
    return html`<div class="stack">
      ${this.#storedTask.render((task) => (task ? this.#renderEditForm(this.baseTask ?? task) : this.#renderCreateForm()))}
    </div>`;
  }

  #navigateToTaskList(agent = this.agent): void {
    navigateTo("agents", agent, "tasks");
  }

  #renderCreateForm(): unknown {
    const { agent, template } = this;
    const createTask = async (form: TaskForm) =>
      this.#navigateToTaskList((await taskApi.create(form.agent ?? agent, form)).form.agent);
    const templates = this.#templates.value?.map(
      ({ form, description }) =>
        html`<button class="chip" title=${description} @click=${() => (this.template = form)}>
          ${form.name}
        </button>`,
    );
    return html`${templates?.length ? renderSection(t("Start from a template"), html`<div class="row">${templates}</div>`) : nothing}
    ${keyed(
      template,
      html`<agent-task-form
        .initial=${{ name: "", instruction: "", ...template, agent }}
        label=${t("Create task")}
        .save=${createTask}
      ></agent-task-form>`,
    )}`;
  }

  #renderEditForm(task: Task): unknown {
    const { id, form } = task;
    const createStartHandler = (action: "run" | "dry-run") => () =>
      this.runAction(async () => navigateTo("runs", (await taskApi.start(id, action)).id));
    const duplicateTask = async () =>
      navigateTo("agents", this.agent, "tasks", (await taskApi.duplicate(id)).id);
    const deleteTask = async () => {
      if (!confirm(t("Delete the task “{name}”? Its runs are kept.", { name: form.name }))) return;
      await taskApi.delete(id);
      this.#navigateToTaskList();
    };
    const saveTask = async (editedForm: TaskForm) => {
      await taskApi.save(task, editedForm);
      this.#navigateToTaskList();
    };
    return html`<header class="row spread">
        <h3>${form.name}</h3>
        <fieldset
          class="row"
          ?disabled=${!!this.baseTask}
          title=${this.baseTask ? t("Save or discard your changes first.") : nothing}
        >
          ${renderButton(t("Run now"), createStartHandler("run"))}
          ${renderButton(t("Dry run"), createStartHandler("dry-run"))}
          ${renderButton(t("Duplicate"), () => this.runAction(duplicateTask))}
          ${renderButton(t("Delete"), () => this.runAction(deleteTask), "danger")}
        </fieldset>
      </header>
      ${renderError(this.actionError)}
      ${task.paused_because ? renderNotice("warn", task.paused_because) : nothing}
      ${keyed(
        this.#discardCount,
        html`<agent-task-form
          .initial=${form}
          .save=${saveTask}
          @edit=${() => (this.baseTask = task)}
        >
          ${
            this.baseTask
              ? renderButton(t("Discard changes"), () => {
                  this.#discardCount++;
                  this.baseTask = undefined;
                })
              : nothing
          }
        </agent-task-form>`,
      )}
      <h3>${t("Runs")}</h3>
      <agent-runs task=${id}></agent-runs>`;
  }
}
