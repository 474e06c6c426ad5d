import { css } from "lit";

export const controlStyles = css`
  button,
  input,
  select,
  textarea {
    font: inherit;
    color: inherit;
  }
  button,
  .button {
    position: relative;
    display: inline-flex;
    align-items: center;
    justify-content: center;
    gap: 0.4em;
    min-height: 2.35em;
    padding: 0.3em 0.9em;
    border: 1px solid var(--_line);
    border-radius: var(--_radius);
    background: var(--_surface);
    color: var(--_text);
    font-weight: 550;
    cursor: pointer;
  }
  :is(button, .button):hover {
    background: var(--_sunken);
    text-decoration: none;
  }
  :is(button, .button).primary {
    border-color: transparent;
    background: var(--_accent);
    color: var(--_on-accent);
  }
  :is(button, .button).primary:hover {
    background: color-mix(in srgb, var(--_accent) 88%, var(--_text));
  }
  .quiet {
    border-color: transparent;
    background: none;
  }
  .danger {
    color: var(--_bad);
  }
  .square {
    flex: none;
    width: 2.35em;
    padding: 0;
  }
  .chip {
    border-radius: 1.2em;
    font-weight: 450;
    text-align: start;
  }
  :disabled:not(fieldset) {
    opacity: 0.55;
    cursor: not-allowed;
  }
  [aria-busy="true"] button {
    cursor: progress;
  }
  label:is(.button, .segment):has(:focus-visible) {
    outline: 2px solid var(--_accent);
    outline-offset: 2px;
  }
  .field {
    display: grid;
    gap: 0.3em;
    align-content: start;
  }
  .field > span,
  legend {
    padding: 0;
    font-weight: 550;
  }
  .field > :is(input, select, textarea) {
    width: 100%;
    min-width: 0;
    min-height: 2.5em;
    padding: 0.42em 0.65em;
    border: 1px solid var(--_edge);
    border-radius: var(--_radius);
    background: var(--_surface);
    outline-offset: -1px;
  }
  .field > :is(input, select) {
    height: 2.5em;
  }
  .field > textarea {
    resize: vertical;
  }
  ::placeholder {
    color: var(--_muted);
  }
  fieldset {
    min-width: 0;
    margin: 0;
    padding: 0;
    border: 0;
  }
  legend {
    margin-block-end: 0.4em;
  }
  .check {
    display: flex;
    align-items: start;
    gap: 0.55em;
  }
  .check input {
    flex: none;
    width: 1.15em;
    height: 1.15em;
    margin: 0.18em 0 0;
    accent-color: var(--_accent);
  }
  .segment {
    position: relative;
    display: inline-block;
    padding: 0.28em 0.8em;
    border: 1px solid var(--_line);
    border-radius: var(--_radius);
    color: var(--_muted);
    white-space: nowrap;
  }
  .segment input {
    position: absolute;
    inset: 0;
    width: 100%;
    height: 100%;
    margin: 0;
    opacity: 0 !important;
    cursor: pointer;
  }
  .segment:has(:checked) {
    border-color: var(--_accent);
    background: var(--_tint);
    color: var(--_accent);
  }
  .segment:has(:disabled) {
    opacity: 0.5;
  }
  @media (forced-colors: active) {
    .segment:has(:checked),
    .switch[aria-checked="true"] i {
      border: 3px solid Highlight;
    }
  }
  button.switch {
    min-height: 1.8em;
    padding: 0;
    border: 0;
    background: none;
    font-weight: 400;
    white-space: nowrap;
  }
  .switch i {
    width: 2.2em;
    padding: 0.15em;
    border-radius: 1em;
    background: var(--_edge);
  }
  .switch i::before {
    content: "";
    display: block;
    width: 1em;
    height: 1em;
    border-radius: 50%;
    background: var(--_surface);
  }
  .switch[aria-checked="true"] i {
    background: var(--_accent);
  }
  .switch[aria-checked="true"] i::before {
    margin-inline-start: auto;
  }
  .menu {
    position: fixed;
    inset: auto;
    position-area: block-end span-inline-start;
    position-try-fallbacks:
      flip-inline,
      block-end span-all,
      flip-block;
    width: min(22em, 92vw);
    max-height: min(26em, 70vh);
    margin: 0.3em 0;
    padding: 0.35em;
    border: 1px solid var(--_line);
    border-radius: var(--_radius);
    background: var(--_surface);
    color: inherit;
    box-shadow: 0 8px 30px #0003;
  }
  @supports not (position-area: block-end) {
    .menu {
      inset: 0;
      margin: auto;
    }
  }
  .entry {
    display: grid;
    flex: 1;
    justify-content: stretch;
    gap: 0;
    width: 100%;
    border: 0;
    font-weight: 450;
    text-align: start;
  }
`;
