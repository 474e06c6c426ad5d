import { diffWordsWithSpace } from "diff";
import { css, html } from "lit";
import { guard } from "lit/directives/guard.js";
import type { FieldChange } from "../api/types";
import { t } from "../config";
import { formatValue, humanizeIdentifier } from "../shared/format";
import { renderDefinitionList } from "../shared/components";

/** Above this edit distance, a word diff is slow to compute and hard to read. */
const MAX_EDITS = 400;
const MAX_SHORT_VALUE_CHARS = 32;

const renderDeletion = (text: string) => html`<del>${text}</del>`;
const renderInsertion = (text: string) => html`<ins>${text}</ins>`;

function renderDiff(before: string, after: string): unknown {
  // A hunk includes the blank lines around it.
  if (before.startsWith("\n") && after.startsWith("\n")) {
    before = before.slice(1);
    after = after.slice(1);
  }
  if (before.endsWith("\n") && after.endsWith("\n")) {
    before = before.slice(0, -1);
    after = after.slice(0, -1);
  }
  if (!before || !after)
    return before ? renderDeletion(before) : after ? renderInsertion(after) : t("Empty");
  const isShort = before.length <= MAX_SHORT_VALUE_CHARS && after.length <= MAX_SHORT_VALUE_CHARS;
  const wordChanges = isShort
    ? undefined
    : diffWordsWithSpace(before, after, { maxEditLength: MAX_EDITS });
  if (!wordChanges) return [renderDeletion(before), " → ", renderInsertion(after)];
  return wordChanges.map((change) =>
    change.added
      ? renderInsertion(change.value)
      : change.removed
        ? renderDeletion(change.value)
        : change.value,
  );
}

/** Renders a diff for each changed field. */
export function renderChanges(
  fieldChanges: FieldChange[],
  getLabel: (field: string) => string = humanizeIdentifier,
): unknown {
  const createRow = ({ field, before, after }: FieldChange) =>
    [
      getLabel(field),
      html`<span class="text">${renderDiff(formatValue(before), formatValue(after))}</span>`,
    ] as const;
  return guard([fieldChanges], () => renderDefinitionList(fieldChanges.map(createRow)));
}

export const changeStyles = css`
  ins,
  del {
    padding: 0.08em 0.15em;
    border-radius: 3px;
    box-decoration-break: clone;
  }
  ins {
    background: color-mix(in srgb, var(--_good) 14%, var(--_surface));
    color: var(--_good);
    text-decoration: none;
  }
  del {
    background: color-mix(in srgb, var(--_bad) 11%, var(--_surface));
    color: var(--_bad);
  }
`;
