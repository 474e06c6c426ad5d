import { css, html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { dismissalApi, runApi } from "../api/routes";
import type { RunFinding, RunResult } from "../api/types";
import { t } from "../config";
import { renderBadge, renderError, renderSafeLink } from "../shared/components";
import { renderSelect } from "../shared/fields";
import { formatNumber } from "../shared/format";
import { PaginatedResource } from "../shared/resource";
import { View } from "../shared/view";
import { baseStyles } from "../styles";

export const formatCheckName = (check: string) => check.replaceAll("_", " ");

/** Splits `findings`, which are sorted by target, into one list for each target. */
function groupByTarget(findings: RunFinding[]): RunFinding[][] {
  const groups = new Map<string, RunFinding[]>();
  for (const finding of findings)
    groups.set(finding.target, [...(groups.get(finding.target) ?? []), finding]);
  return [...groups.values()];
}

/** The problems that a finished run found, by page, each with a button to dismiss or restore it. */
@customElement("agent-findings")
export class FindingList extends View {
  @property() run = "";
  /** Empty for a recipient of the report, who then has no filter. */
  @property({ attribute: false }) checks: RunResult["findings"] = [];
  /** The name of the selected check, or "" for all. */
  @state() private check = "";

  readonly #findings = new PaginatedResource(
    this,
    (cursor) => runApi.listFindings(this.run, this.check || undefined, cursor),
    () => [this.run, this.check],
  );

  #renderFilter(): unknown {
    if (!this.checks.length) return nothing;
    const totalCount = this.checks.reduce((sum, { count }) => sum + count, 0);
    const choices = this.checks
      .filter(({ count }) => count > 0)
      .map(({ check, count }): [string, string] => [
        check,
        `${formatCheckName(check)} (${formatNumber(count)})`,
      ]);
    const allChecksLabel = t("All checks ({count})", { count: formatNumber(totalCount) });
    return renderSelect(
      t("Check"),
      this.check,
      [["", allChecksLabel], ...choices],
      (check) => (this.check = check),
    );
  }

  #renderFinding({ id, check, message, dismissal, may_dismiss }: RunFinding): unknown {
    const toggleDismissal = () =>
      this.runAction(() =>
        dismissal ? dismissalApi.restore(dismissal) : dismissalApi.dismiss(this.run, id),
      );
    // One element serves both actions, so that it keeps the keyboard focus.
    const button = html`<button
      type="button"
      aria-describedby="finding-${id}"
      @click=${toggleDismissal}
    >
      ${dismissal ? t("Restore") : t("Dismiss")}
    </button>`;
    return html`<li>
      <div id="finding-${id}" class=${dismissal ? "muted" : ""}>
        ${message}<small>${formatCheckName(check)}</small>
      </div>
      ${dismissal ? renderBadge([t("Dismissed"), "plain"]) : nothing}
      ${may_dismiss ? button : nothing}
    </li>`;
  }

  #renderGroup(findings: RunFinding[]): unknown {
    return html`<div class="group">
      <h4>${renderSafeLink(findings[0]?.link, findings[0]?.target ?? "")}</h4>
      <ul class="unstyled">
        ${findings.map((finding) => this.#renderFinding(finding))}
      </ul>
    </div>`;
  }

  protected renderContent(): unknown {
    return html`<div class="stack">
      ${this.#renderFilter()} ${renderError(this.actionError)}
      ${this.#findings.renderList(t("No problems."), (findings) =>
        groupByTarget(findings).map((group) => this.#renderGroup(group)),
      )}
    </div>`;
  }

  static override styles = [
    baseStyles,
    css`
      .group {
        padding-block-start: 0.7em;
        border-top: 1px solid var(--_line);
      }
      h4 {
        margin: 0;
      }
      li {
        display: flex;
        align-items: center;
        gap: 0.8em;
        padding-block-start: 0.5em;
      }
      li > div {
        flex: 1;
        min-width: 0;
      }
      li > :not(div) {
        flex: none;
      }
      small {
        display: block;
      }
    `,
  ];
}
