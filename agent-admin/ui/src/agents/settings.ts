import { css, html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { agentApi, siteApi, taskApi } from "../api/routes";
import { type Agent, type AgentForm, SITE_AGENT } from "../api/types";
import { navigateTo, buildRouteUrl, t } from "../config";
import { renderButton, renderEmptyState, renderError, renderSection } from "../shared/components";
import { Resource } from "../shared/resource";
import { site } from "../shared/site-store";
import { baseStyles } from "../styles";
import { View } from "../shared/view";
import { renderRecipientFields, saveNewWebhook } from "../tasks/recipients";
import { renderActionFields, actionStyles } from "./actions";
import {
  renderBudgetFields,
  renderDefinitionFields,
  renderAccessFields,
  renderSkillFields,
} from "./definition";
import "./history";
import { renderTriggerFields } from "./triggers";

async function downloadAgent({ id }: Agent): Promise<void> {
  const json = JSON.stringify(await agentApi.export(id), null, 2);
  const href = URL.createObjectURL(new Blob([json], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: `${id}.json` }).click();
  URL.revokeObjectURL(href);
}

/** The settings tab of an agent. */
@customElement("agent-settings")
export class AgentSettings extends View {
  @property() agent = SITE_AGENT;

  /** Unsaved changes, with the revision that they started from. */
  @state() private unsavedEdit?: { baseAgent: Agent; form: AgentForm };
  @state() private isSaved = false;

  readonly #formOptions = new Resource(
    this,
    () => Promise.all([siteApi.listTools(), siteApi.listEventKinds(), taskApi.list(this.agent)]),
    () => [this.agent],
  );

  async #save(): Promise<void> {
    if (!this.unsavedEdit) return;
    const { baseAgent, form } = this.unsavedEdit;
    this.unsavedEdit.form = { ...form, delivery: await saveNewWebhook(form.delivery ?? {}) };
    await agentApi.save(baseAgent, this.unsavedEdit.form);
    await site.waitUntilLoaded();
    this.unsavedEdit = undefined;
    this.isSaved = true;
  }

  protected renderContent(): unknown {
    const agent = site.findAgent(this.agent);
    if (!agent || !site.session.may_manage)
      return renderEmptyState(t("Only a manager can change an agent."));
    return html`<div class="stack">
      ${this.#renderForm(agent)} ${agent.parent ? nothing : this.#renderSpecialists(agent)}
      ${renderSection(t("History"), html`<agent-history agent=${agent.id}></agent-history>`)}
      ${this.#renderLifecycleActions(agent)}
    </div>`;
  }

  #renderForm(agent: Agent): unknown {
    const { baseAgent, form } = this.unsavedEdit ?? { baseAgent: agent, form: agent.form };
    const updateForm = (fields: Partial<AgentForm>) => {
      this.unsavedEdit = { baseAgent, form: { ...(this.unsavedEdit?.form ?? form), ...fields } };
      this.isSaved = false;
    };
    const parent = agent.parent ? site.findAgent(agent.parent)?.form : undefined;
    const discardEdit = () => {
      this.unsavedEdit = undefined;
      this.actionError = undefined;
    };
    return this.#formOptions.render(
      ([tools, events, tasks]) =>
        html`<form
          class="stack"
          aria-busy=${this.isBusy}
          @submit=${this.createSubmitHandler(() => this.#save())}
        >
          ${renderSection(t("Definition"), [renderDefinitionFields(form, updateForm), renderAccessFields(form, updateForm), renderSkillFields(form, updateForm)])}
          ${renderSection(
            t("Actions"),
            renderActionFields(tools, { form, stored: agent.form, parent }, (actions) =>
              updateForm({ actions }),
            ),
          )}
          ${renderSection(
            t("Triggers"),
            renderTriggerFields(
              form.triggers ?? [],
              { agent: agent.id, events, tasks: tasks.items },
              (triggers) => updateForm({ triggers }),
            ),
          )}
          ${renderSection(t("Model and budget"), renderBudgetFields(form, updateForm))}
          ${renderSection(
            t("Usual recipients of reports"),
            renderRecipientFields(form.delivery ?? {}, (delivery) => updateForm({ delivery })),
          )}
          <div
            class="save stack tight ${this.unsavedEdit || this.isSaved || this.actionError ? "box" : ""}"
          >
            ${renderError(this.actionError)}
            <div class="row">
              <button class="primary">${t("Save")}</button>
              ${this.unsavedEdit ? renderButton(t("Discard changes"), discardEdit) : nothing}
              <span class="muted" role="status">${this.isSaved ? t("Saved.") : nothing}</span>
            </div>
          </div>
        </form>`,
    );
  }

  #renderSpecialists({ id, specialists }: Agent): unknown {
    const renderSpecialist = (specialistId: string) =>
      html`<li class="row">
        <a href=${buildRouteUrl("agents", specialistId)}>${site.getAgentName(specialistId)}</a>
        <small>${site.findAgent(specialistId)?.form.description}</small>
      </li>`;
    return renderSection(
      t("Specialists"),
      html`${
          specialists.length
            ? html`<ul class="unstyled stack tight">
                ${specialists.map(renderSpecialist)}
              </ul>`
            : html`<p class="muted">
                ${t("A specialist is a narrower agent, to which this one hands one kind of work.")}
              </p>`
        }
        <div>
          <a class="button" href=${buildRouteUrl("agents", id, "settings", "new")}
            >${t("New specialist")}</a
          >
        </div>`,
    );
  }

  #renderLifecycleActions(agent: Agent): unknown {
    const { name, enabled } = agent.form;
    const toggleEnabled = async () => {
      const saved = await agentApi.save(agent, { ...agent.form, enabled: !enabled });
      if (this.unsavedEdit?.baseAgent.revision === agent.revision) {
        this.unsavedEdit = {
          baseAgent: saved,
          form: { ...this.unsavedEdit.form, enabled: !enabled },
        };
      }
    };
    const deleteAgent = async () => {
      if (!confirm(t("Delete {agent}? This cannot be undone.", { agent: name }))) return;
      await agentApi.delete(agent.id);
      navigateTo("agents", agent.parent ?? SITE_AGENT);
    };
    return renderSection(
      t("Turn off, export or delete"),
      html`<p class="muted">
          ${t("Turning it off stops its runs and holds its tasks. Its history is kept.")}
        </p>
        <div class="row">
          ${renderButton(enabled ? t("Turn off agent") : t("Turn on agent"), () => this.runAction(toggleEnabled), enabled ? "danger" : "primary")}
          ${renderButton(t("Export"), () => this.runAction(() => downloadAgent(agent)))}
          ${agent.id === SITE_AGENT ? nothing : renderButton(t("Delete"), () => this.runAction(deleteAgent), "danger")}
        </div>`,
    );
  }

  static override styles = [
    baseStyles,
    actionStyles,
    css`
      .trigger {
        padding: 1em;
        border-radius: var(--_radius);
        background: var(--_sunken);
      }
      .save.box {
        position: sticky;
        bottom: 0.7em;
        padding: 0.7em;
        box-shadow: 0 4px 20px #0002;
      }
    `,
  ];
}
