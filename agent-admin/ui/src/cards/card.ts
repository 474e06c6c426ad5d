import { Task } from "@lit/task";
import { css, html, nothing, type PropertyValues } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { dispatchChangeEvent } from "../api/client";
import { proposalApi, runApi } from "../api/routes";
import type { Proposal, TaskForm } from "../api/types";
import { buildRouteUrl, t } from "../config";
import { escapeBidiControls, formatDateTime, formatJson } from "../shared/format";
import { parseJsonLossless } from "../shared/json";
import {
  renderButton,
  renderError,
  renderNotice,
  renderBadge,
  capitalize,
} from "../shared/components";
import { Resource } from "../shared/resource";
import { site } from "../shared/site-store";
import { PARTLY_DONE, PROPOSAL_STATUS } from "../shared/status";
import { baseStyles } from "../styles";
import { View } from "../shared/view";
import { renderEffects, renderNotDone } from "../runs/result";
import "../tasks/form";
import { renderArgumentFields } from "./arguments";
import { getAcceptLabel, renderProposalBody, getTaskDetails } from "./bodies";
import { changeStyles } from "./changes";

const FINAL_STATUS_MESSAGES: Partial<Record<Proposal["status"], string>> = {
  expired: t("This expired before anyone decided. Ask again for a new one."),
  stale: t(
    "What this was made for has changed since, so it cannot be applied. Ask again for a new one.",
  ),
  superseded: t("A newer proposal has taken its place."),
  cancelled: t("It built on a proposal that was not applied."),
};

const MIN_REFRESH_DELAY_MS = 5_000;

/** A proposal with its decision buttons. Emits `decided` with the updated proposal. */
@customElement("agent-card")
export class ProposalCard extends View {
  @property({ attribute: false }) proposal?: Proposal;
  /** The arguments, while they are being edited. */
  @state() private editedArguments?: Record<string, unknown>;

  #refreshTimer?: number;
  readonly #canAccept = new Resource(
    this,
    async () => this.proposal?.status !== "pending" || proposalApi.canAccept(this.proposal.id),
    () => [this.proposal?.id],
  );

  /** The run that applied the proposal. `ending` has neither its `not_done` nor its `drafts`. */
  readonly #applyingRun = new Task(this, {
    args: () => [this.proposal?.status === "applied" && this.proposal.ending?.run],
    task: async ([runId]) => (runId ? runApi.get(runId) : undefined),
  });

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    clearTimeout(this.#refreshTimer);
  }

  /** A list can reuse this element for another proposal, so the edit state is reset. */
  protected override willUpdate(changed: PropertyValues<this>): void {
    const previous = changed.get("proposal");
    if (previous && previous.id !== this.proposal?.id) {
      this.editedArguments = undefined;
      this.actionError = undefined;
    }
  }

  /**
   * Schedules a refresh at `expires_at`. Only the server's clock decides whether a proposal has
   * expired.
   */
  protected override updated(changed: PropertyValues<this>): void {
    const proposal = this.proposal;
    if (!changed.has("proposal") || !proposal) return;
    clearTimeout(this.#refreshTimer);
    if (proposal.status !== "pending" && proposal.status !== "applying") return;
    const remainingMs =
      proposal.status === "pending" ? Date.parse(proposal.expires_at) - Date.now() : 0;
    this.#refreshTimer = setTimeout(
      dispatchChangeEvent,
      Math.min(Math.max(remainingMs, MIN_REFRESH_DELAY_MS), 2 ** 31 - 1),
    );
  }

  #showUpdatedProposal(proposal: Proposal): void {
    this.proposal = proposal;
    this.editedArguments = undefined;
    this.emitEvent("decided", proposal);
    this.#restoreFocus();
  }

  #restoreFocus(): void {
    this.findElement("article")?.focus({ preventScroll: true });
  }

  protected renderContent(): unknown {
    const proposal = this.proposal;
    if (!proposal) return nothing;
    const { status, preview, ending } = proposal;
    const isPending = status === "pending";
    const statusMessage =
      FINAL_STATUS_MESSAGES[status] ?? (proposal.problem && capitalize(proposal.problem));
    // The request fails if the user may not read the run, and the card then shows `ending` alone.
    const run = this.#applyingRun.value;
    const result = run?.id === ending?.run ? run?.result : undefined;
    const editor =
      isPending && this.editedArguments && this.#renderEditor(proposal, this.editedArguments);
    return html`<article
      class="box stack"
      tabindex="-1"
      aria-label=${preview.title}
      aria-busy=${this.isBusy}
    >
      <header class="line spread">
        <h3>${escapeBidiControls(preview.title)}</h3>
        <span role="status"
          >${renderBadge(result?.not_done.length ? PARTLY_DONE : PROPOSAL_STATUS[status])}</span
        >
      </header>
      ${
        editor ||
        html`${renderProposalBody(proposal)} ${renderNotDone(result?.not_done)}
        ${renderEffects(ending?.effects ?? [], result?.drafts)}
        ${
          isPending && proposal.untrusted
            ? renderNotice(
                "warn",
                t(
                  "The agent had read text that others can write. Check that this is what you asked for.",
                ),
              )
            : nothing
        }
        ${this.actionError && !FINAL_STATUS_MESSAGES[status] ? renderError(this.actionError) : statusMessage ? renderNotice(status === "failed" ? "bad" : "plain", statusMessage) : nothing}
        ${isPending ? this.#renderDecisionButtons(proposal) : nothing}
        ${this.#renderDetails(proposal)}`
      }
    </article>`;
  }

  #renderDecisionButtons(proposal: Proposal): unknown {
    const { user, may_administer } = site.session;
    const createDecisionHandler = (decision: "accept" | "decline" | "ask-an-admin") => () =>
      this.runAction(async () =>
        this.#showUpdatedProposal(await proposalApi.decide(proposal.id, decision)),
      );
    if (proposal.owner !== user && !(proposal.sent_to_admins && may_administer)) {
      return renderNotice(
        "plain",
        t("This waits for {person}.", { person: site.getUserName(proposal.owner) }),
      );
    }
    const startEditing = () => {
      this.editedArguments = parseJsonLossless(proposal.arguments) as Record<string, unknown>;
      this.actionError = undefined;
      void this.updateComplete.then(() =>
        this.findElement("agent-task-form, textarea, input, button")?.focus(),
      );
    };
    const action = getTaskDetails(proposal)?.action;
    const isEditable = !action || action === "create" || action === "change";
    const escalationMessage = may_administer
      ? t("{person} asks for an admin's approval.", { person: site.getUserName(proposal.owner) })
      : t("The admins have been asked.");
    const canEscalate = !may_administer && !proposal.sent_to_admins;
    const renderButtons = (canAccept: boolean) =>
      html`${proposal.sent_to_admins ? renderNotice("info", escalationMessage) : nothing}
        ${canAccept || proposal.sent_to_admins ? nothing : html`<p class="muted">${t("You lack the permission to apply this.")}</p>`}
        <div class="row">
          ${canAccept ? renderButton(getAcceptLabel(proposal), createDecisionHandler("accept"), "primary") : nothing}
          ${canEscalate && (!canAccept || this.actionError) ? renderButton(t("Ask an admin"), createDecisionHandler("ask-an-admin"), canAccept ? "" : "primary") : nothing}
          ${isEditable ? renderButton(t("Edit"), startEditing) : nothing}
          ${renderButton(t("Decline"), createDecisionHandler("decline"))}
        </div>`;
    return this.#canAccept.render(renderButtons);
  }

  #renderDetails({
    status,
    agent,
    expires_at,
    ending,
    why,
    tool,
    arguments: argumentsJson,
  }: Proposal): unknown {
    const summary =
      status === "pending"
        ? t("Expires {time}", { time: formatDateTime(expires_at) })
        : [ending?.by && site.getUserName(ending.by), formatDateTime(ending?.at)]
            .filter(Boolean)
            .join(", ");
    return html`<details>
      <summary><small>${t("Details")} · ${summary}</small></summary>
      <div class="stack tight">
        <p class="muted">
          ${t("Proposed by {agent}.", { agent: site.getAgentName(agent) })} ${capitalize(why)}
        </p>
        <pre>${tool} ${formatJson(argumentsJson)}</pre>
        ${ending?.run && ending.by === site.session.user ? html`<a href=${buildRouteUrl("runs", ending.run)}>${t("Open the run that applied it")}</a>` : nothing}
      </div>
    </details>`;
  }

  #renderEditor(proposal: Proposal, values: Record<string, unknown>): unknown {
    const saveArguments = async (newArguments: Record<string, unknown>) =>
      this.#showUpdatedProposal(await proposalApi.edit(proposal.id, newArguments));
    const cancelButton = renderButton(t("Cancel"), () => {
      this.editedArguments = undefined;
      this.actionError = undefined;
      this.#restoreFocus();
    });
    const details = getTaskDetails(proposal);
    if (details) {
      const { action, task, form } = details;
      return html`<agent-task-form
        flat
        .initial=${form}
        label=${t("Update the proposal")}
        .save=${(editedForm: TaskForm) => saveArguments({ action, task, form: editedForm })}
        >${cancelButton}</agent-task-form
      >`;
    }
    return html`<form
      class="stack"
      @submit=${this.createSubmitHandler(() => saveArguments(values))}
    >
      ${renderArgumentFields(values, () => this.requestUpdate())} ${renderError(this.actionError)}
      <div class="row">
        <button class="primary">${t("Update the proposal")}</button>${cancelButton}
      </div>
    </form>`;
  }

  static override styles = [
    baseStyles,
    changeStyles,
    css`
      :host {
        container-type: inline-size;
      }
      @container (width < 24em) {
        dl.facts > div {
          grid-template-columns: minmax(0, 1fr);
          gap: 0;
        }
      }
      p.loading {
        padding: 0.45em 0;
        text-align: start;
      }
      article.box {
        gap: 0.85em;
        box-shadow: 0 1px 3px #0000000d;
      }
      header.line {
        align-items: start;
      }
      header > span {
        flex: none;
      }
      ul:not(.unstyled) {
        margin: 0;
        padding-inline-start: 1.2em;
      }
      hr {
        width: 100%;
        margin: 0;
        border: 0;
        border-top: 1px solid var(--_line);
      }
    `,
  ];
}
