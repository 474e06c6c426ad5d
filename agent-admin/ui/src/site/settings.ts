import { html, nothing } from "lit";
import { customElement, state } from "lit/decorators.js";
import { live } from "lit/directives/live.js";
import { renderModelField } from "../agents/definition";
import { siteApi } from "../api/routes";
import type { Mode, SettingsForm } from "../api/types";
import { t } from "../config";
import { renderSelect, type Setter } from "../shared/fields";
import { formatUnit } from "../shared/format";
import {
  renderButton,
  renderError,
  renderNotice,
  renderSection,
  capitalize,
} from "../shared/components";
import { Resource } from "../shared/resource";
import { site } from "../shared/site-store";
import { renderHostNotice } from "../shared/status";
import { View } from "../shared/view";
import "./usage";

const MODES: [Mode, string, string][] = [
  ["off", t("Off"), t("No agent runs. Tasks are held, and everything is kept.")],
  ["read_only", t("Read-only"), t("Agents answer and report, but change nothing.")],
  [
    "write",
    t("Read and write"),
    t("Agents also draft and propose, as far as their actions allow."),
  ],
];

const formatDays = (days: number) =>
  days < 1 ? formatUnit(days * 24, "hour", "long") : formatUnit(days, "day", "long");

const RETENTION_HOURS_OPTIONS = [2, 24, 7 * 24, 30 * 24, 90 * 24, 365 * 24];

function renderRetentionField(
  hours: number | null | undefined,
  onChange: Setter<number | null>,
): unknown {
  const { keep_threads_days, keep_steps_days, keep_runs_days } = site.session.limits;
  const allowedHours = RETENTION_HOURS_OPTIONS.filter(
    (optionHours) => optionHours < keep_threads_days * 24,
  );
  const choices = [...new Set([...allowedHours, ...(hours ? [hours] : [])])].map(
    (optionHours) => [String(optionHours), formatDays(optionHours / 24)] as const,
  );
  const serverLimitLabel = t("The server's limit ({time})", {
    time: formatDays(keep_threads_days),
  });
  return renderSelect(
    t("Keep chats for"),
    String(hours ?? ""),
    [...choices, ["", serverLimitLabel]],
    (value) => onChange(Number(value) || null),
    {
      name: "keep_threads_hours",
      hint: t(
        "After their last message. The server keeps steps for {steps}, and runs and the audit log for {runs}.",
        { steps: formatDays(keep_steps_days), runs: formatDays(keep_runs_days) },
      ),
    },
  );
}

/** The site's mode, model, usage and retention settings. */
@customElement("agent-site-settings")
export class SiteSettings extends View {
  @state() private unsavedEdit?: { revision: number; form: SettingsForm };
  @state() private statusNotice?: unknown;

  readonly #storedSettings = new Resource(this, siteApi.getSettings);

  protected renderContent(): unknown {
    return html`<div class="stack">
      ${renderHostNotice()}
      ${this.#storedSettings.render(({ revision, mode, model, keep_threads_hours }) => this.#renderForm(this.unsavedEdit ?? { revision, form: { mode, model, keep_threads_hours } }))}
      ${site.session.may_manage ? renderSection(t("Usage"), html`<agent-usage></agent-usage>`) : nothing}
    </div>`;
  }

  #renderForm({ revision, form }: { revision: number; form: SettingsForm }): unknown {
    const { may_administer, models } = site.session;
    const updateForm = (fields: Partial<SettingsForm>) => {
      this.unsavedEdit = { revision, form: { ...form, ...fields } };
      this.statusNotice = undefined;
    };
    const saveSettings = async () => {
      const hours = form.keep_threads_hours;
      const storedHours = this.#storedSettings.value?.keep_threads_hours;
      if (hours && hours < (storedHours ?? Infinity)) {
        const warning = t(
          "Delete every chat that has been idle for {time}? This cannot be undone.",
          { time: formatDays(hours / 24) },
        );
        if (!confirm(warning)) return;
      }
      this.statusNotice = undefined;
      try {
        this.#storedSettings.value = await siteApi.save(revision, form);
      } finally {
        this.unsavedEdit = undefined;
      }
      this.statusNotice = renderNotice("good", t("Saved."));
    };
    const checkModel = async () => {
      this.statusNotice = renderNotice("plain", t("Asking the model…"));
      const { problem } = await siteApi
        .checkModel(form.model ?? null)
        .finally(() => (this.statusNotice = undefined));
      this.statusNotice = problem
        ? renderNotice("bad", capitalize(problem))
        : renderNotice("good", t("The model answers, and can use tools."));
    };
    const renderModeOption = ([value, name, description]: (typeof MODES)[number]) =>
      html`<label class="check">
        <input
          type="radio"
          name="mode"
          .checked=${live(form.mode === value)}
          @change=${() => updateForm({ mode: value })}
        />
        <span><strong>${name}</strong><br /><small>${description}</small></span>
      </label>`;
    const defaultModelLabel = models[0]
      ? t("The server's default ({model})", { model: `${models[0].provider}: ${models[0].model}` })
      : t("None");
    return html`<form class="box" @submit=${this.createSubmitHandler(saveSettings)}>
      <fieldset class="stack" ?disabled=${!may_administer}>
        <h3>${t("Mode, model and retention")}</h3>
        <div class="columns" role="radiogroup" aria-label=${t("Mode")}>
          ${MODES.map(renderModeOption)}
        </div>
        <div class="columns">
          ${renderModelField(form.model, (model) => updateForm({ model }), defaultModelLabel)}
          ${renderRetentionField(form.keep_threads_hours, (keep_threads_hours) => updateForm({ keep_threads_hours }))}
        </div>
        ${renderError(this.actionError)} ${this.statusNotice}
        ${
          may_administer
            ? html`<div class="row">
                <button class="primary">${t("Save")}</button
                >${renderButton(t("Check the model"), () => this.runAction(checkModel))}
              </div>`
            : renderNotice("plain", t("Only an admin can change these."))
        }
      </fieldset>
    </form>`;
  }
}
