import { css, html, nothing } from "lit";
import { customElement, property } from "lit/decorators.js";
import { live } from "lit/directives/live.js";
import { siteApi } from "../api/routes";
import type { Access, AgentForm, Tool } from "../api/types";
import { getOwnValue, t } from "../config";
import { toChoices, type Setter } from "../shared/fields";
import { humanizeIdentifier } from "../shared/format";
import { renderBadge } from "../shared/components";
import { Resource } from "../shared/resource";
import { site } from "../shared/site-store";
import { View } from "../shared/view";

const ACCESS_LABELS: Record<Access, string> = { off: t("Off"), ask: t("Ask"), allow: t("Allow") };
const ACCESS_RANK = { off: 0, ask: 1, allow: 2 };

/** Labels of the built-in actions. A host's action is labeled from its key. */
const ACTION_LABELS: Record<string, string> = {
  read_content: t("Read content, media and settings"),
  run_checks: t("Run review checks"),
  read_analytics: t("Read analytics"),
  measure_performance: t("Measure performance"),
  guide: t("Guide and navigate"),
  draft_content: t("Draft content"),
  assist_text: t("Rewrite and translate text"),
  submit_for_review: t("Submit for review"),
  comment: t("Comment on content"),
  publish: t("Publish"),
  send_results: t("Send results"),
  manage_tasks: t("Manage tasks"),
  set_up: t("Help with setup"),
  specialists: t("Create and use specialists"),
  checklists: t("Keep checklists"),
};

const CATEGORY_LABELS = {
  read: t("Reading"),
  draft: t("Drafting"),
  propose: t("Proposing changes to a person"),
  live: t("Changing the live site"),
  outside: t("Modules and outside services"),
};

interface Action {
  key: string;
  name: string;
  tools: Tool[];
  category: keyof typeof CATEGORY_LABELS;
  isLive: boolean;
}

function groupToolsByAction(allTools: Tool[]): Action[] {
  return [...Map.groupBy(allTools, (tool) => tool.action)].map(([key, tools]) => {
    const isLive = tools.some((tool) => tool.risk === "live" && !tool.proposes);
    const category = isLive
      ? "live"
      : tools.some((tool) => tool.third_party)
        ? "outside"
        : tools.some((tool) => tool.proposes)
          ? "propose"
          : tools.some((tool) => tool.risk === "draft")
            ? "draft"
            : "read";
    // A connected tool's action is its name and a version.
    const defaultName = humanizeIdentifier(key.replace(/@\w+$/, "").replace("__", ": "));
    return {
      key,
      name: getOwnValue(ACTION_LABELS, key) ?? defaultName,
      tools,
      category,
      isLive,
    };
  });
}

const getAccess = (form: AgentForm, { key, category }: Action): Access =>
  getOwnValue(form.actions ?? {}, key) ??
  (category === "live" || category === "outside" ? "off" : "allow");

/**
 * Renders an Off/Ask/Allow radio group per action. Levels that the server would reject are
 * disabled.
 */
export function renderActionFields(
  tools: Tool[],
  { form, stored, parent }: { form: AgentForm; stored: AgentForm; parent?: AgentForm },
  onChange: Setter<Record<string, Access>>,
): unknown {
  const renderRow = (action: Action) => {
    const limitingForm = action.isLive && !site.session.may_administer ? stored : parent;
    const maxRank = Math.max(
      ACCESS_RANK[getAccess(stored, action)],
      limitingForm ? ACCESS_RANK[getAccess(limitingForm, action)] : ACCESS_RANK.allow,
    );
    const renderChoice = ([access, label]: readonly [Access, string]) =>
      html`<label class="segment">
        <input
          type="radio"
          name="action-${action.key}"
          .checked=${live(getAccess(form, action) === access)}
          ?disabled=${ACCESS_RANK[access] > maxRank}
          @change=${() => onChange({ ...form.actions, [action.key]: access })}
        />${label}
      </label>`;
    return html`<div class="action" role="radiogroup" aria-label=${action.name}>
      <div>
        ${action.name} ${action.isLive ? renderBadge([t("Admins only"), "warn"]) : nothing}
        <small>${action.tools.map((tool) => tool.name).join(", ")}</small>
      </div>
      <div class="line">${toChoices(ACCESS_LABELS).map(renderChoice)}</div>
    </div>`;
  };
  const actions = groupToolsByAction(tools);
  const categories = toChoices(CATEGORY_LABELS).map(([category, legend]) => {
    const rows = actions.filter((action) => action.category === category).map(renderRow);
    return rows.length
      ? html`<fieldset>
          <legend>${legend}</legend>
          ${rows}
        </fieldset>`
      : nothing;
  });
  return html`<p class="muted">
      ${t("Ask turns each call into a card for a person. An agent never exceeds its role, or the people it works for.")}
    </p>
    ${categories}`;
}

export const actionStyles = css`
  .action {
    display: flex;
    flex-wrap: wrap;
    align-items: center;
    gap: 0.4em 1em;
    padding: 0.55em 0;
    border-top: 1px solid var(--_line);
  }
  .action > :first-child {
    flex: 1 1 14em;
  }
  .action small {
    display: block;
  }
  .action .line {
    gap: 0.25em;
  }
`;

/** Lists the actions that `form` enables. */
@customElement("agent-allowed")
export class AllowedActions extends View {
  @property({ attribute: false }) form: AgentForm = { name: "" };

  readonly #tools = new Resource(this, siteApi.listTools);

  protected renderContent(): unknown {
    const describeAction = (action: Action) => {
      const access = getAccess(this.form, action);
      // A specialist has no specialists, whatever its form says.
      if (access === "off" || action.key === "specialists") return [];
      return access === "ask" ? `${action.name} (${ACCESS_LABELS.ask})` : action.name;
    };
    return this.#tools.render(
      (tools) => html`<p>${groupToolsByAction(tools).flatMap(describeAction).join(" · ")}</p>`,
    );
  }
}
