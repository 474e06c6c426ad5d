import { html, nothing } from "lit";
import { customElement, state } from "lit/decorators.js";
import { siteApi } from "../api/routes";
import type { AuditFilter, Step } from "../api/types";
import { config, buildRouteUrl, t } from "../config";
import { type Choices, toChoices, renderSelect } from "../shared/fields";
import { formatDateTime } from "../shared/format";
import { renderBadge, renderTable } from "../shared/components";
import { PaginatedResource } from "../shared/resource";
import { site } from "../shared/site-store";
import { STEP_STATUS } from "../shared/status";
import { View } from "../shared/view";

const EVENT_CATEGORY_LABELS = {
  tool: t("Tool calls"),
  run: t("Runs"),
  proposal: t("Proposals"),
  agent: t("Agents"),
  task: t("Tasks"),
  site: t("Site settings"),
  trigger: t("Triggers"),
  thread: t("Chats"),
  person: t("People's data"),
  connection: t("Connections"),
  webhook: t("Slack webhooks"),
};

/** The audit log. Its rows contain metadata only. */
@customElement("agent-audit")
export class AuditLog extends View {
  @state() private filter: AuditFilter = {};

  readonly #rows = new PaginatedResource(
    this,
    (cursor) => siteApi.listAuditRows({ ...this.filter, cursor }),
    () => [this.filter],
  );

  #renderFilter(
    label: string,
    key: "agent" | "person" | "event" | "outcome",
    choices: Choices<string>,
  ): unknown {
    const setFilter = (value: string) =>
      (this.filter = { ...this.filter, [key]: value || undefined });
    return choices.length
      ? renderSelect(label, this.filter[key] ?? "", [["", t("All")], ...choices], setFilter)
      : nothing;
  }

  protected renderContent(): unknown {
    const outcomes = Object.keys(STEP_STATUS) as Step["status"][];
    const formatUserNames = (ids: string[]) => ids.map((id) => site.getUserName(id)).join(", ");
    return html`<div class="stack">
      <div class="columns">
        ${this.#renderFilter(t("Event"), "event", toChoices(EVENT_CATEGORY_LABELS))}
        ${this.#renderFilter(
          t("Agent"),
          "agent",
          site.agents.map(({ id, form }) => [id, form.name]),
        )}
        ${this.#renderFilter(t("Person"), "person", toChoices(config.people))}
        ${this.#renderFilter(
          t("Outcome"),
          "outcome",
          outcomes.map((outcome) => [outcome, STEP_STATUS[outcome][0]]),
        )}
      </div>
      ${this.#rows.renderList(t("No rows match."), (rows) =>
        renderTable(rows, [
          [
            t("Event"),
            ({ event, run, tool }) =>
              html`${run ? html`<a href=${buildRouteUrl("runs", run)}>${event}</a>` : event}<small
                  >${tool}</small
                >`,
          ],
          [
            t("Who"),
            ({ actor, on_behalf_of: people }) =>
              html`${site.getUserName(actor)}<small
                  >${people.length ? t("for {people}", { people: formatUserNames(people) }) : nothing}</small
                >`,
          ],
          [t("Target"), (row) => row.target ?? "—"],
          [t("Outcome"), (row) => renderBadge(STEP_STATUS[row.outcome])],
          [t("When"), (row) => html`<span class="nowrap">${formatDateTime(row.at)}</span>`],
        ]),
      )}
    </div>`;
  }
}
