import { html, nothing } from "lit";
import type { AgentForm } from "../api/types";
import { config, t } from "../config";
import {
  renderCheckbox,
  toChoices,
  renderFieldset,
  renderInput,
  renderListInput,
  renderNumberInput,
  renderSelect,
  type Setter,
} from "../shared/fields";
import { formatNumber } from "../shared/format";
import { site } from "../shared/site-store";

export type FormUpdater = Setter<Partial<AgentForm>>;

export function renderDefinitionFields(form: AgentForm, updateForm: FormUpdater): unknown {
  const roles = toChoices(config.roles);
  const role = form.role ?? "";
  const setRole = (role: string) => updateForm({ role });
  return html`<div class="columns">
      ${renderInput(t("Name"), form.name, (name) => updateForm({ name }), { name: "name", required: true })}
      ${
        roles.length
          ? renderSelect(t("Role"), role, roles, setRole, { name: "role" })
          : renderInput(t("Role"), role, setRole, { name: "role", required: true })
      }
    </div>
    ${renderInput(t("Description"), form.description ?? "", (description) => updateForm({ description }), { name: "description" })}
    ${renderInput(
      t("Instructions"),
      form.instructions ?? "",
      (instructions) => updateForm({ instructions }),
      {
        name: "instructions",
        rows: 5,
        hint: t("The agent is told this at the start of every run."),
      },
    )}`;
}

export function renderModelField(
  model: string | null | undefined,
  onChange: Setter<string | null>,
  defaultLabel: string,
) {
  const models = site.session.models.map(({ name }) => [name, name] as const);
  return renderSelect(
    t("Model"),
    model ?? "",
    [["", defaultLabel], ...models],
    (name) => onChange(name || null),
    {
      name: "model",
    },
  );
}

export function renderBudgetFields(form: AgentForm, updateForm: FormUpdater): unknown {
  const { budget = {} } = form;
  const { run_tokens, agent_tokens_per_month } = site.session.limits;
  return html`<div class="columns">
    ${renderModelField(form.model, (model) => updateForm({ model }), t("The usual one"))}
    ${renderNumberInput(t("Tokens a run"), budget.tokens_per_run, (tokens_per_run) => updateForm({ budget: { ...budget, tokens_per_run } }), { name: "budget", placeholder: formatNumber(run_tokens) })}
    ${renderNumberInput(t("Tokens a month"), budget.tokens_per_month, (tokens_per_month) => updateForm({ budget: { ...budget, tokens_per_month } }), { placeholder: formatNumber(agent_tokens_per_month) })}
    ${renderNumberInput(t("Rounds a run"), budget.rounds, (rounds) => updateForm({ budget: { ...budget, rounds } }))}
    ${renderNumberInput(t("Seconds a chat run"), budget.chat_seconds, (chat_seconds) => updateForm({ budget: { ...budget, chat_seconds } }))}
    ${renderNumberInput(t("Seconds a background run"), budget.background_seconds, (background_seconds) => updateForm({ budget: { ...budget, background_seconds } }))}
    ${renderNumberInput(t("Runs an hour"), form.runs_per_hour, (runs_per_hour) => updateForm({ runs_per_hour }), { name: "runs_per_hour" })}
  </div>`;
}

const CHAT_ACCESS_LABELS = {
  everyone: t("Everyone"),
  needs: t("Those with a permission"),
  nobody: t("Nobody"),
};

export function renderAccessFields(
  { chat = "everyone", web_hosts, avatar }: AgentForm,
  updateForm: FormUpdater,
): unknown {
  return html`<div class="columns">
    ${renderSelect(
      t("Who may chat"),
      typeof chat === "string" ? chat : "needs",
      toChoices(CHAT_ACCESS_LABELS),
      (chatAccess) => updateForm({ chat: chatAccess === "needs" ? { needs: "" } : chatAccess }),
      { name: "chat" },
    )}
    ${typeof chat === "string" ? nothing : renderInput(t("Permission"), chat.needs, (needs) => updateForm({ chat: { needs } }), { required: true })}
    ${renderListInput(
      t("Web sites it may read"),
      web_hosts,
      (web_hosts) => updateForm({ web_hosts }),
      {
        name: "web_hosts",
        placeholder: "example.org",
        disabled: !site.session.may_administer,
      },
    )}
    ${renderInput(t("Avatar"), avatar ?? "", (avatar) => updateForm({ avatar }), { name: "avatar", placeholder: t("A media id or an address") })}
  </div>`;
}

/** Also lists selected skills that are no longer registered, so that they can be deselected. */
export function renderSkillFields({ skills = [] }: AgentForm, updateForm: FormUpdater): unknown {
  const names = new Set([...site.session.skills.map(({ name }) => name), ...skills]);
  const renderChoice = (name: string) => {
    const otherSkills = skills.filter((skill) => skill !== name);
    const setSelected = (isChecked: boolean) =>
      updateForm({ skills: isChecked ? [...otherSkills, name] : otherSkills });
    const description =
      site.session.skills.find((skill) => skill.name === name)?.description ?? nothing;
    return html`<span title=${description}
      >${renderCheckbox(name, skills.includes(name), setSelected, "segment")}</span
    >`;
  };
  return names.size ? renderFieldset(t("Skills"), [...names].map(renderChoice)) : nothing;
}
