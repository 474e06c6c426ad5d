import { css, html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { agentApi } from "../api/routes";
import { renderChanges, changeStyles } from "../cards/changes";
import { t } from "../config";
import { formatDateTime } from "../shared/format";
import { renderButton, renderError, renderBadge } from "../shared/components";
import { PaginatedResource, Resource } from "../shared/resource";
import { site } from "../shared/site-store";
import { baseStyles } from "../styles";
import { View } from "../shared/view";

/** An agent's revision history, with diffs and a Restore button. */
@customElement("agent-history")
export class AgentHistory extends View {
  @property() agent = "";
  @state() private expandedRevision?: number;

  readonly #revisions = new PaginatedResource(this, (cursor) =>
    agentApi.listRevisions(this.agent, cursor),
  );
  readonly #changes = new Resource(
    this,
    async () =>
      this.expandedRevision
        ? agentApi.listChanges(this.agent, this.expandedRevision - 1, this.expandedRevision)
        : [],
    () => [this.expandedRevision],
  );

  #renderRevision(revision: number, author: string, createdAt: string): unknown {
    const isExpanded = this.expandedRevision === revision;
    const toggleExpanded = () => (this.expandedRevision = isExpanded ? undefined : revision);
    const restoreRevision = () =>
      confirm(t("Go back to revision {revision}?", { revision })) &&
      this.runAction(() => agentApi.restore(this.agent, revision));
    const isCurrent = revision === site.findAgent(this.agent)?.revision;
    return html`<li class="stack tight">
      <div class="row spread">
        <span
          ><strong>${t("Revision {revision}", { revision })}</strong>
          <small>${site.getUserName(author)}, ${formatDateTime(createdAt)}</small></span
        >
        <span class="row">
          ${revision > 1 ? html`<button class="quiet" aria-expanded=${isExpanded} @click=${toggleExpanded}>${t("Changes")}</button>` : nothing}
          <span class="end"
            >${isCurrent ? renderBadge([t("Current"), "good"]) : renderButton(t("Restore"), restoreRevision)}</span
          >
        </span>
      </div>
      ${isExpanded ? this.#changes.render((fieldChanges) => renderChanges(fieldChanges)) : nothing}
    </li>`;
  }

  protected renderContent(): unknown {
    return html`${renderError(this.actionError)}${this.#revisions.renderList(
      t("No revisions yet."),
      (revisions) =>
        html`<ol class="unstyled stack tight">
          ${revisions.map(({ revision, by, at }) => this.#renderRevision(revision, by, at))}
        </ol>`,
    )}`;
  }

  static override styles = [
    baseStyles,
    changeStyles,
    css`
      .end {
        display: grid;
        min-width: 6em;
        justify-items: end;
      }
    `,
  ];
}
