import { css } from "lit";

/** Plain HTML elements. */
export const elementStyles = css`
  :host([hidden]),
  [hidden] {
    display: none !important;
  }
  * {
    box-sizing: border-box;
  }
  :focus-visible {
    outline: 2px solid var(--_accent);
    outline-offset: 2px;
  }
  [tabindex="-1"] {
    outline: none;
  }
  h2,
  h3,
  p,
  dl,
  dd,
  pre {
    margin: 0;
  }
  h2 {
    font-size: 1.45em;
    font-weight: 650;
    line-height: 1.25;
    letter-spacing: -0.01em;
  }
  h3 {
    font-size: 1.08em;
    font-weight: 650;
  }
  strong {
    font-weight: 600;
  }
  a {
    color: var(--_accent);
    text-decoration: none;
    text-underline-offset: 0.15em;
  }
  a:hover,
  .note a:not(.button),
  p > a {
    text-decoration: underline;
  }
  small,
  .muted {
    color: var(--_muted);
  }
  small {
    font-size: 0.92em;
  }
  code,
  pre {
    font:
      0.9em/1.5 ui-monospace,
      monospace;
    background: var(--_sunken);
    border-radius: 5px;
  }
  code {
    padding: 0.1em 0.35em;
  }
  pre {
    padding: 0.7em 0.9em;
    white-space: pre-wrap;
  }
  pre code {
    padding: 0;
  }
  summary {
    cursor: pointer;
    color: var(--_muted);
    width: fit-content;
  }
  details[open] > summary {
    margin-block-end: 0.5em;
  }
`;
