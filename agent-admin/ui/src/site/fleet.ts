import { html } from "lit";
import { customElement } from "lit/decorators.js";
import { siteApi } from "../api/routes";
import { t } from "../config";
import { formatNumber, humanizeIdentifier, formatDateTime, formatCurrency } from "../shared/format";
import { renderBadge, renderTable } from "../shared/components";
import { PaginatedResource } from "../shared/resource";
import { View } from "../shared/view";

const MODE_LABELS = {
  off: [t("Off"), "plain"],
  read_only: [t("Read-only"), "info"],
  write: [t("Read and write"), "good"],
} as const;

/** Lists every site of the instance, for operators. */
@customElement("agent-fleet")
export class Fleet extends View {
  readonly #sites = new PaginatedResource(this, siteApi.listSites);

  protected renderContent(): unknown {
    return this.#sites.renderList(t("No site has turned agents on."), (sites) =>
      renderTable(sites, [
        [t("Site"), (row) => html`<strong>${row.site}</strong>`],
        [t("Mode"), (row) => renderBadge(MODE_LABELS[row.mode])],
        [t("Agents"), (row) => formatNumber(row.agents)],
        [t("Under way"), (row) => formatNumber(row.unfinished)],
        [
          t("Failures"),
          ({ failures: [lastFailure, ...earlierFailures] }) =>
            lastFailure
              ? html`${renderBadge([formatNumber(earlierFailures.length + 1), "bad"])}<small
                    >${humanizeIdentifier(lastFailure.cause)}</small
                  >`
              : formatNumber(0),
        ],
        [t("Last run"), (row) => formatDateTime(row.last_run_at)],
        [
          t("This month"),
          (row) =>
            html`${t("{count} tokens", { count: formatNumber(row.tokens) })}<small
                >${row.cost ? formatCurrency(row.cost) : ""}</small
              >`,
        ],
      ]),
    );
  }
}
