import { css, html, nothing } from "lit";
import type { Effect, Step } from "../api/types";
import { t } from "../config";
import { formatDuration, formatJson } from "../shared/format";
import { renderDefinitionList, renderBadge } from "../shared/components";
import { getStepStatusLabel } from "../shared/status";

function describeIncompleteEffect(effect: Effect): [string, string][] {
  if ("not_done" in effect) return [[t("Not done"), effect.not_done]];
  return "left_as_draft" in effect ? [[t("Left as a draft"), effect.left_as_draft.reason]] : [];
}

/** Renders `steps` in order, each with a bar proportional to its duration. */
export function renderTimeline(steps: Step[]): unknown {
  const maxMillis = Math.max(1, ...steps.map((step) => step.millis));
  const renderStep = (step: Step) => {
    const { label, millis, tool, arguments: argumentsJson, output, effects } = step;
    const statusLabel = getStepStatusLabel(step);
    const [, tone] = statusLabel;
    return html`<li class=${tone}>
      <details>
        <summary>
          <span>${label} ${tone === "good" ? nothing : renderBadge(statusLabel)}</span>
          <svg aria-hidden="true">
            <rect width="${Math.max(3, (millis / maxMillis) * 100)}%" height="100%" rx="3"></rect>
          </svg>
          <small>${formatDuration(millis)}</small>
        </summary>
        ${renderDefinitionList([
          [t("Tool"), html`<code>${tool}</code>`],
          ...effects.flatMap(describeIncompleteEffect),
          [t("Arguments"), html`<pre>${formatJson(argumentsJson)}</pre>`],
          [t("Result"), html`<pre>${formatJson(output)}</pre>`],
        ])}
      </details>
    </li>`;
  };
  return html`<ol class="timeline unstyled">
    ${steps.map(renderStep)}
  </ol>`;
}

export const timelineStyles = css`
  .timeline > li {
    position: relative;
    padding: 0 0 0.7em;
    padding-inline-start: 1.5em;
  }
  .timeline > li::before,
  .timeline > li:not(:last-child)::after {
    content: "";
    position: absolute;
  }
  .timeline > li::before {
    inset-inline-start: 0;
    top: 0.45em;
    width: 0.65em;
    height: 0.65em;
    border-radius: 50%;
    background: var(--_tone);
  }
  .timeline > li:not(:last-child)::after {
    inset-inline-start: calc(0.325em - 1px);
    top: 1.35em;
    bottom: -0.2em;
    width: 2px;
    background: var(--_line);
  }
  .timeline summary {
    display: grid;
    grid-template-columns: minmax(0, 1fr) 18% 4.5em;
    gap: 0.8em;
    align-items: baseline;
    width: auto;
    min-height: 24px;
    color: inherit;
  }
  .timeline summary:hover > span {
    color: var(--_accent);
  }
  .timeline summary small {
    text-align: end;
  }
  @container (width < 30em) {
    .timeline summary {
      grid-template-columns: minmax(0, 1fr) auto;
    }
    .timeline svg {
      display: none;
    }
  }
  .timeline svg {
    width: 100%;
    height: 6px;
    fill: var(--_accent);
    opacity: 0.55;
  }
`;
