import { html } from "lit";
import { customElement, property } from "lit/decorators.js";
import { runApi, taskApi } from "../api/routes";
import { getRetryTime, isUnfinished, type Run, SITE_AGENT } from "../api/types";
import { buildRouteUrl, t } from "../config";
import { formatNumber, formatDuration, formatDateTime, formatCurrency } from "../shared/format";
import { renderBadge, renderTable } from "../shared/components";
import { PaginatedResource } from "../shared/resource";
import { getRunStatusLabel } from "../shared/status";
import { View } from "../shared/view";
import { getDurationMs, getOriginLabel, getRunTitle, countTokens } from "./result";

const renderNoWrap = (text: string) => html`<span class="nowrap">${text}</span>`;

function renderRunTitle(run: Run): unknown {
  const details = [getOriginLabel(run), run.result.report?.summary].filter(
    (detail) => detail && detail !== getRunTitle(run),
  );
  return html`<a href=${buildRouteUrl("runs", run.id)}>${getRunTitle(run)}</a
    ><small>${details.join(" · ")}</small>`;
}

function renderStatus(run: Run): unknown {
  const retryTime = getRetryTime(run);
  return html`${renderBadge(getRunStatusLabel(run))}<small
      >${retryTime && formatDateTime(retryTime)}</small
    >`;
}

/** The runs of an agent, or of one task. */
@customElement("agent-runs")
export class RunList extends View {
  @property() agent = SITE_AGENT;
  @property() task?: string;

  readonly #runs = new PaginatedResource(
    this,
    (cursor) => (this.task ? taskApi.listRuns(this.task, cursor) : runApi.list(this.agent, cursor)),
    () => [this.agent, this.task],
  );

  protected override updated(): void {
    this.#runs.pollWhile(this.#runs.value?.items.some(isUnfinished));
  }

  protected renderContent(): unknown {
    return this.#runs.renderList(t("No runs yet."), (runs) =>
      renderTable(runs, [
        [t("Run"), renderRunTitle],
        [t("Status"), renderStatus],
        [t("Started"), (run) => renderNoWrap(formatDateTime(run.created_at))],
        [t("Duration"), (run) => renderNoWrap(formatDuration(getDurationMs(run)))],
        [t("Tokens"), (run) => renderNoWrap(formatNumber(countTokens(run)))],
        [t("Cost"), (run) => renderNoWrap(formatCurrency(run.cost))],
      ]),
    );
  }
}
