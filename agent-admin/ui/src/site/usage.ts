import { css, html, nothing } from "lit";
import { customElement, state } from "lit/decorators.js";
import { siteApi } from "../api/routes";
import { t } from "../config";
import { renderSelect } from "../shared/fields";
import { formatNumber, formatCurrency, formatMonth } from "../shared/format";
import { renderEmptyState, renderDefinitionList } from "../shared/components";
import { Resource } from "../shared/resource";
import { site } from "../shared/site-store";
import { baseStyles } from "../styles";
import { View } from "../shared/view";

type UsageRows = Awaited<ReturnType<typeof siteApi.getUsage>>;

/** Budgets count by the calendar month in UTC. */
function getPastMonth(monthsAgo: number): string {
  const now = new Date();
  return new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - monthsAgo))
    .toISOString()
    .slice(0, 7);
}

function renderChart(rows: UsageRows): unknown {
  // A parent's totals include its specialists'.
  const parents = rows
    .filter((row) => !row.parent)
    .sort((left, right) => right.tokens - left.tokens);
  const sumMetric = (metric: "tokens" | "cost") =>
    parents.reduce((sum, row) => sum + row[metric], 0);
  if (!sumMetric("tokens")) return renderEmptyState(t("No tokens were used in this month."));
  const maxTokens = Math.max(...rows.map((row) => row.tokens));
  const renderBar = ({ agent, parent, tokens, cost }: UsageRows[number]) => {
    const budget =
      site.findAgent(agent)?.form.budget.tokens_per_month ??
      site.session.limits.agent_tokens_per_month;
    return html`<li class=${parent ? "specialist" : ""}>
      <span>${site.getAgentName(agent)}</span>
      <span>
        <strong>${formatNumber(tokens)}</strong>
        <small>${t("tokens, with a budget of {budget}", { budget: formatNumber(budget) })}</small>
        ${cost ? ` · ${formatCurrency(cost)}` : nothing}
      </span>
      <svg aria-hidden="true">
        <rect width="${(tokens / maxTokens) * 100}%" height="100%" rx="4"></rect>
      </svg>
    </li>`;
  };
  const withSpecialists = (row: UsageRows[number]) => [
    row,
    ...rows.filter(({ parent }) => parent === row.agent),
  ];
  return html`${renderDefinitionList(
      [
        [t("Tokens"), formatNumber(sumMetric("tokens"))],
        [t("Cost"), sumMetric("cost") && formatCurrency(sumMetric("cost"))],
      ],
      "figures",
    )}
    <ul class="unstyled stack" aria-label=${t("Usage by agent")}>
      ${parents.flatMap(withSpecialists).map(renderBar)}
    </ul>`;
}

/** A month's tokens and cost, by agent. */
@customElement("agent-usage")
export class Usage extends View {
  @state() private month = getPastMonth(0);

  readonly #usage = new Resource(
    this,
    () => siteApi.getUsage(this.month),
    () => [this.month],
  );

  protected renderContent(): unknown {
    const months = Array.from(
      { length: 12 },
      (_, monthsAgo) => [getPastMonth(monthsAgo), formatMonth(getPastMonth(monthsAgo))] as const,
    );
    return html`<div class="stack">
      ${renderSelect(t("Month"), this.month, months, (month) => (this.month = month))}
      ${this.#usage.render(renderChart)}
    </div>`;
  }

  static override styles = [
    baseStyles,
    css`
      .field {
        max-width: 14em;
      }
      li {
        display: flex;
        flex-wrap: wrap;
        justify-content: space-between;
        gap: 0.25em 1em;
      }
      li svg {
        width: 100%;
        height: 0.7em;

        fill: var(--_accent);
      }
      .specialist > :first-child {
        padding-inline-start: 1em;
      }
      .specialist rect {
        opacity: 0.55;
      }
    `,
  ];
}
