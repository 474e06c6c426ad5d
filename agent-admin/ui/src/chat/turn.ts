import { css, html, nothing } from "lit";
import { repeat } from "lit/directives/repeat.js";
import { isUnfinished, type Run } from "../api/types";
import "../cards/card";
import { buildRouteUrl, t } from "../config";
import { renderButton, renderSafeLink } from "../shared/components";
import { renderSanitizedHtml } from "../shared/prose";
import { renderEffects, renderReason, renderNotDone } from "../runs/result";
import "../runs/progress";
import { renderAttachments } from "./composer";
import type { Conversation } from "./conversation";
import type { Message } from "./message";

export const renderUserMessage = (message: Message, extraContent?: unknown): unknown =>
  message.text
    ? html`<div class="question stack tight">
        ${renderAttachments(message)}${extraContent}
        <p class="text">${message.text}</p>
      </div>`
    : nothing;

/** Renders `result.links`, which come from tools and not from the model's text. */
function renderLinks({ result }: Run): unknown {
  const links = result.links?.map(({ link, title }) =>
    renderSafeLink(link, t("Open {screen}", { screen: title }), "button"),
  );
  return links?.length ? html`<div class="row">${links}</div>` : nothing;
}

/**
 * Renders a user message and its run's output. `onRetry` is set if the message can be resent now.
 */
export function renderTurn(
  run: Run,
  conversation: Conversation,
  onRetry?: (message: Message) => unknown,
): unknown {
  const message = conversation.sentMessages.get(run.id) ?? { text: run.message };
  const stream = conversation.stream?.run?.id === run.id ? conversation.stream : undefined;
  const retryButton =
    onRetry && run.message ? renderButton(t("Try again"), () => onRetry(message)) : nothing;
  const stepCountLabel =
    run.tool_calls === 1 ? t("1 step") : t("{count} steps", { count: run.tool_calls });
  const imageCountLabel =
    run.images && !message.images
      ? html`<small>${t("Images sent: {count}", { count: run.images })}</small>`
      : nothing;
  const answer = isUnfinished(run)
    ? html`<agent-progress .run=${run} .stream=${stream}></agent-progress>`
    : html`${run.tool_calls ? html`<a class="steps" href=${buildRouteUrl("runs", run.id)}>${stepCountLabel}</a>` : nothing}
      ${run.answer ? renderSanitizedHtml(run.answer_html) : nothing}
      ${renderNotDone(run.result.not_done)} ${renderEffects(run.result.effects, run.result.drafts)}
      ${renderLinks(run)} ${renderReason(run, retryButton)}`;
  const cards = repeat(
    conversation.listProposals(run),
    (proposal) => proposal.id,
    (proposal) => html`<agent-card .proposal=${proposal}></agent-card>`,
  );
  return html`${renderUserMessage(message, imageCountLabel)}
    <div class="answer stack">${answer}${cards}</div>`;
}

export const turnStyles = css`
  .question {
    justify-self: end;
    max-width: 85%;
    padding: 0.55em 0.95em;
    border-radius: calc(var(--_radius) * 2);
    background: var(--_tint);
  }
  .answer {
    gap: 0.7em;
  }
  .steps {
    justify-self: start;
    color: var(--_muted);
    font-size: 0.92em;
  }
  .steps::after {
    content: " ›" / "";
  }
`;
