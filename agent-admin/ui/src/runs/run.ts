import { html, nothing } from "lit";
import { customElement, property } from "lit/decorators.js";
import { keyed } from "lit/directives/keyed.js";
import { dispatchChangeEvent, ApiError } from "../api/client";
import { RunStream } from "../api/run-stream";
import { runApi } from "../api/routes";
import { type Delivery, isUnfinished, type Run, type RunDetail } from "../api/types";
import "../cards/card";
import { buildRouteUrl, t } from "../config";
import { formatNumber, formatDuration, formatDateTime, formatCurrency } from "../shared/format";
import {
  renderBackLink,
  renderButton,
  renderDefinitionList,
  renderError,
  renderNotice,
  renderBadge,
  renderSection,
} from "../shared/components";
import { renderSanitizedHtml } from "../shared/prose";
import { Resource } from "../shared/resource";
import { site } from "../shared/site-store";
import { DELIVERY_STATUS, getRunStatusLabel } from "../shared/status";
import { baseStyles } from "../styles";
import { View } from "../shared/view";
import {
  renderEffects,
  listAffectedEntities,
  getDurationMs,
  getOriginLabel,
  renderReason,
  renderNotDone,
  getRunTitle,
  countTokens,
} from "./result";
import "./findings";
import "./progress";
import { renderTimeline, timelineStyles } from "./timeline";

/** Returns undefined for internal deliveries, such as those that trigger other agents. */
function describeRecipient({ to }: Delivery): string | undefined {
  if (typeof to === "string") return undefined;
  if ("bell" in to) return t("{person}, in the admin", { person: site.getUserName(to.bell) });
  if ("email" in to) return t("{person}, by e-mail", { person: site.getUserName(to.email) });
  if ("outside_email" in to) return to.outside_email;
  if ("slack" in to) return "Slack";
  return "notice" in to ? to.notice.text : undefined;
}

const renderListSection = (heading: string, lines: unknown[]) =>
  lines.length
    ? renderSection(
        heading,
        html`<ul class="unstyled stack tight">
          ${lines.map((line) => html`<li class="row">${line}</li>`)}
        </ul>`,
      )
    : nothing;

function renderUndoOutcome({ entity, outcome }: Run["undone"][number]): unknown {
  if (outcome === "reversed") return html`${entity.title}${renderBadge([t("Undone"), "good"])}`;
  const explanation =
    outcome === "changed_since" ? t("Someone has changed it since.") : outcome.cannot;
  return html`${entity.title}${renderBadge([t("Left alone"), "warn"])}<small
      >${explanation}</small
    >`;
}

function renderFindings(id: string, checks: Run["result"]["findings"]): unknown {
  const list = html`<agent-findings .run=${id} .checks=${checks}></agent-findings>`;
  return renderSection(t("Problems"), keyed(id, list));
}

/** A run's page: its steps, result and report deliveries. */
@customElement("agent-run")
export class RunPage extends View {
  @property() run = "";

  #stream?: RunStream;
  #streamedRunId?: string;
  readonly #proposals = new Resource(
    this,
    () => runApi.listProposals(this.run),
    () => [this.run],
  );
  readonly #detail = new Resource(
    this,
    // A report's recipient may lack permission to read the run, so fall back to the report.
    () =>
      runApi.get(this.run).catch((error: unknown) => {
        if (ApiError.from(error).status !== 404) throw error;
        return runApi.getReport(this.run);
      }),
    () => [this.run],
  );

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.#stream?.close();
    this.#streamedRunId = undefined;
  }

  protected override updated(): void {
    const run = this.#detail.value;
    if (!run || !("id" in run)) return;
    // The event stream does not report that a run was deferred for a retry, or released.
    const isHeld = !!run.held_until && Date.parse(run.held_until) > Date.now();
    const isDelivering = run.deliveries.some(({ status }) => status === "pending");
    this.#detail.pollWhile((isUnfinished(run) && !isHeld) || isDelivering);
    if (!isUnfinished(run) || this.#streamedRunId === run.id || !this.isConnected) return;
    this.#stream?.close();
    this.#streamedRunId = run.id;
    this.#stream = new RunStream(() => this.requestUpdate());
    this.#stream
      .readUntilFinished((signal) => runApi.streamEvents(run.id, signal))
      .then(dispatchChangeEvent, (error: unknown) => {
        this.#stream = undefined;
        this.actionError = ApiError.from(error);
      });
    this.requestUpdate();
  }

  protected renderContent(): unknown {
    const content = this.#detail.render((run) =>
      "id" in run
        ? this.#renderPage(run)
        : html`<h2>${t("Report")}</h2>
            <div class="box">${renderSanitizedHtml(run.html)}</div>
            ${run.new + run.still_open > 0 ? renderFindings(this.run, []) : nothing}`,
    );
    return html`<div class="stack">${content}</div>`;
  }

  #renderActionButton(run: Run): unknown {
    if (isUnfinished(run))
      return renderButton(t("Stop"), () => this.runAction(() => runApi.stop(run.id)));
    const isUndone =
      run.undone.length > 0 && run.undone.every((entry) => entry.outcome === "reversed");
    if (run.parent || isUndone || !listAffectedEntities(run.result.effects).length) return nothing;
    return renderButton(
      t("Undo"),
      () => confirm(t("Undo what this run changed?")) && this.runAction(() => runApi.undo(run.id)),
    );
  }

  #renderPage(run: RunDetail): unknown {
    const { result, task } = run;
    const outputHtml = run.report_html ?? run.answer_html;
    const instruction = task?.instruction ?? (run.message === getRunTitle(run) ? "" : run.message);
    const deliveries = run.deliveries
      .filter(describeRecipient)
      .map(
        (delivery) =>
          html`${describeRecipient(delivery)}${renderBadge(DELIVERY_STATUS[delivery.status])}<small
              >${delivery.problem}</small
            >`,
      );
    const renderRunLink = (id: string, label: string) =>
      html`<a href=${buildRouteUrl("runs", id)}>${label}</a>`;
    return html`${renderBackLink(buildRouteUrl("agents", run.agent, "runs"), t("Runs of {agent}", { agent: site.getAgentName(run.agent) }))}
      <header class="row spread">
        <div class="row">
          <h2>${getRunTitle(run)}</h2>
          ${renderBadge(getRunStatusLabel(run))}
        </div>
        ${this.#renderActionButton(run)}
      </header>
      ${renderError(this.actionError)} ${renderReason(run)} ${renderNotDone(result.not_done)}
      ${task?.dry_run ? renderNotice("info", t("This is a dry run: nothing is written or sent.")) : nothing}
      <div class="box stack">
        ${renderDefinitionList(
          [
            [t("Started"), formatDateTime(run.created_at)],
            [
              t("Trigger"),
              run.parent ? renderRunLink(run.parent, getOriginLabel(run)) : getOriginLabel(run),
            ],
            [t("For"), run.people.map((id) => site.getUserName(id)).join(", ")],
            [t("Duration"), formatDuration(getDurationMs(run))],
            [t("Tokens"), formatNumber(countTokens(run))],
            [t("Cost"), formatCurrency(run.cost)],
          ],
          "figures",
        )}
        ${
          instruction
            ? html`<details>
                <summary>${t("Instruction")}</summary>
                <p class="text">${instruction}</p>
              </details>`
            : nothing
        }
      </div>
      ${
        isUnfinished(run)
          ? html`<agent-progress class="box" .run=${run} .stream=${this.#stream}></agent-progress>`
          : run.steps.length
            ? renderSection(t("Steps"), renderTimeline(run.steps))
            : nothing
      }
      ${outputHtml ? renderSection(run.report_html ? t("Report") : t("Answer"), renderSanitizedHtml(outputHtml)) : nothing}
      ${result.findings.some(({ count }) => count > 0) ? renderFindings(run.id, result.findings) : nothing}
      ${this.#proposals.value?.map((proposal) => html`<agent-card .proposal=${proposal}></agent-card>`)}
      ${listAffectedEntities(result.effects).length ? renderSection(t("Changes"), renderEffects(result.effects, result.drafts)) : nothing}
      ${renderListSection(t("Undo"), run.undone.map(renderUndoOutcome))}
      ${renderListSection(
        t("Specialists"),
        result.children.map((id, index) =>
          renderRunLink(id, t("Run {number}", { number: index + 1 })),
        ),
      )}
      ${renderListSection(t("Deliveries"), deliveries)}`;
  }

  static override styles = [baseStyles, timelineStyles];
}
