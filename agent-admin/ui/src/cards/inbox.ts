import { html } from "lit";
import { customElement, property } from "lit/decorators.js";
import { repeat } from "lit/directives/repeat.js";
import { proposalApi } from "../api/routes";
import type { Proposal } from "../api/types";
import { t } from "../config";
import { PaginatedResource, Resource } from "../shared/resource";
import { View } from "../shared/view";
import "./card";

/** The proposals pending the user's decision. */
@customElement("agent-inbox")
export class Inbox extends View {
  /** Proposals stay listed after a decision, so that their cards show the outcome. */
  #listedProposals: Proposal[] = [];

  readonly #proposals = new PaginatedResource(this, async (cursor) => {
    const { items, next } = await proposalApi.listPending(cursor);
    if (cursor) return { items, next };
    const oldestId = next ? (items.at(-1)?.id ?? "") : "";
    const removedProposals = this.#listedProposals.filter(
      ({ id }) => id > oldestId && items.every((item) => item.id !== id),
    );
    const finishedProposals = removedProposals.map(async (proposal) =>
      proposal.ending ? proposal : proposalApi.get(proposal.id).catch(() => []),
    );
    this.#listedProposals = [...items, ...(await Promise.all(finishedProposals)).flat()].sort(
      (left, right) => (left.id < right.id ? 1 : -1),
    );
    return { items: this.#listedProposals, next };
  });

  protected renderContent(): unknown {
    const list = this.#proposals.renderList(t("Nothing waits for you."), (proposals) =>
      repeat(
        proposals,
        (proposal) => proposal.id,
        (proposal) => html`<agent-card .proposal=${proposal}></agent-card>`,
      ),
    );
    return html`<div class="stack">${list}</div>`;
  }
}

/** One proposal by its id, for links in the host's notifications. */
@customElement("agent-proposal")
export class ProposalPage extends View {
  @property() proposal = "";

  readonly #proposalResource = new Resource(
    this,
    () => proposalApi.get(this.proposal),
    () => [this.proposal],
  );

  protected renderContent(): unknown {
    const onDecided = ({ detail }: CustomEvent<Proposal>) => (this.proposal = detail.id);
    return this.#proposalResource.render(
      (proposal) => html`<agent-card .proposal=${proposal} @decided=${onDecided}></agent-card>`,
    );
  }
}
