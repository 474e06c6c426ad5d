import { css, html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { siteApi } from "../api/routes";
import { SITE_AGENT, type TaskForm, type Tool } from "../api/types";
import { t } from "../config";
import { renderCheckbox, toChoices, renderInput, renderSelect } from "../shared/fields";
import { formatNumber, humanizeIdentifier } from "../shared/format";
import { renderError, renderSection } from "../shared/components";
import { Resource } from "../shared/resource";
import { site } from "../shared/site-store";
import { baseStyles } from "../styles";
import { View } from "../shared/view";
import { renderRecipientFields, saveNewWebhook } from "./recipients";
import { renderScheduleFields } from "./schedule";
import { DRAFT_TARGET_LABELS, RESULT_LABELS, SEND_WHEN_LABELS } from "./labels";

/** The form has no inputs for arguments, so a tool with required arguments is excluded. */
const canPrecheck = ({ action, risk, schema }: Tool) =>
  ["run_checks", "measure_performance"].includes(action) &&
  risk === "read" &&
  !(schema as { required?: string[] }).required?.length;

/**
 * The task form, used by the editor and by proposal cards. Slotted children follow the submit
 * button.
 */
@customElement("agent-task-form")
export class TaskFields extends View {
  @property({ attribute: false }) initial: TaskForm = { name: "", instruction: "" };
  @property({ attribute: false }) save?: (form: TaskForm) => Promise<unknown>;
  @property() label = t("Save");
  @state() private editedForm?: TaskForm;
  readonly #tools = new Resource(this, siteApi.listTools);

  override focus(): void {
    void this.updateComplete.then(() => this.findElement("input")?.focus());
  }

  get #form(): TaskForm {
    return this.editedForm ?? this.initial;
  }

  #updateForm(fields: Partial<TaskForm>): void {
    if (!this.editedForm) this.emitEvent("edit");
    this.editedForm = { ...this.#form, ...fields };
  }

  async #submit(): Promise<void> {
    const { recipients } = this.#form;
    if (recipients)
      this.editedForm = { ...this.#form, recipients: await saveNewWebhook(recipients) };
    await this.save?.(this.#form);
  }

  protected renderContent(): unknown {
    const schedule = renderScheduleFields(this.#form.schedule ?? null, (schedule) =>
      this.#updateForm({ schedule }),
    );
    return html`<form
      class="stack"
      aria-busy=${this.isBusy}
      @submit=${this.createSubmitHandler(() => this.#submit())}
    >
      ${renderSection(t("What to do"), this.#renderWorkFields())}
      ${renderSection(t("When"), schedule)}
      ${renderSection(t("Delivery"), this.#renderDeliveryFields())} ${renderError(this.actionError)}
      <div class="row"><button class="primary">${this.label}</button><slot></slot></div>
    </form>`;
  }

  #renderWorkFields(): unknown {
    const {
      name,
      instruction,
      agent = SITE_AGENT,
      result = "report",
      drafts = "review",
      publishes = false,
    } = this.#form;
    const maxCharsText = formatNumber(site.session.limits.instruction_chars);
    const target = typeof drafts === "string" ? drafts : "workstream";
    const draftFields = html`${renderSelect(
      t("Where drafts go"),
      target,
      toChoices(DRAFT_TARGET_LABELS),
      (selected) =>
        this.#updateForm({ drafts: selected === "workstream" ? { workstream: "" } : selected }),
      { name: "drafts" },
    )}
    ${
      typeof drafts === "string"
        ? nothing
        : renderInput(
            t("Workstream"),
            drafts.workstream,
            (workstream) => this.#updateForm({ drafts: { workstream } }),
            { required: true },
          )
    }`;
    return html`<div class="columns">
        ${renderInput(t("Name"), name, (name) => this.#updateForm({ name }), { name: "name", required: true })}
        ${renderSelect(
          t("Agent"),
          agent,
          site.agents.map((agent) => [agent.id, agent.form.name]),
          (agent) => this.#updateForm({ agent }),
          { name: "agent" },
        )}
      </div>
      ${renderInput(
        t("Instruction"),
        instruction,
        (instruction) => this.#updateForm({ instruction }),
        {
          name: "instruction",
          required: true,
          rows: 4,
          hint: t(
            "Plain language, up to {most} characters. The agent's own instructions still apply.",
            { most: maxCharsText },
          ),
        },
      )}
      <div class="columns">
        ${renderSelect(t("Result"), result, toChoices(RESULT_LABELS), (result) => this.#updateForm({ result, publishes: false }), { name: "result" })}
        ${result === "drafts" ? draftFields : nothing} ${this.#renderPrecheckField()}
      </div>
      ${
        result === "drafts"
          ? renderCheckbox(
              t("This task may publish, where an admin allows the agent to"),
              publishes,
              (publishes) => this.#updateForm({ publishes }),
            )
          : nothing
      }`;
  }

  #renderPrecheckField(): unknown {
    const { precheck } = this.#form;
    const checks = (this.#tools.value ?? [])
      .filter(canPrecheck)
      .map(({ name }) => [name, humanizeIdentifier(name)] as const);
    if (!checks.length && !precheck) return nothing;
    const setPrecheck = (tool: string) => this.#updateForm({ precheck: tool ? { tool } : null });
    return renderSelect(
      t("Checks first"),
      precheck?.tool ?? "",
      [["", t("Nothing")], ...checks],
      setPrecheck,
      {
        name: "precheck",
      },
    );
  }

  #renderDeliveryFields(): unknown {
    const { recipients, send_when = "always" } = this.#form;
    const audiences = [
      ["usual", t("The agent's recipients, or else the owner")],
      ["own", t("Those chosen here, or nobody")],
    ] as const;
    return html`<div class="columns">
        ${renderSelect(t("Send to"), recipients ? "own" : "usual", audiences, (selected) => this.#updateForm({ recipients: selected === "own" ? {} : null }), { name: "recipients" })}
        ${renderSelect(t("Send when"), send_when, toChoices(SEND_WHEN_LABELS), (send_when) => this.#updateForm({ send_when }))}
      </div>
      ${recipients ? renderRecipientFields(recipients, (recipients) => this.#updateForm({ recipients })) : nothing}`;
  }

  static override styles = [
    baseStyles,
    css`
      :host([flat]) .box {
        padding: 1em 0 0;
        border-width: 1px 0 0;
        border-radius: 0;
      }
    `,
  ];
}
