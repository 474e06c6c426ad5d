import { css } from "lit";

/** Hosts set the `--agent-…` properties. The defaults follow the page's `color-scheme`. */
export const themeStyles = css`
  :host {
    --_accent: var(--agent-accent, light-dark(#4a43d6, #a9b1ff));
    --_on-accent: var(--agent-on-accent, light-dark(#fff, #15162b));
    --_text: var(--agent-text, light-dark(#1b1d26, #e9eaf0));
    --_muted: var(--agent-muted, light-dark(#585d6e, #a5a9ba));
    --_surface: var(--agent-surface, light-dark(#fff, #1b1c24));
    --_line: var(--agent-line, light-dark(#dfe1e9, #363846));
    --_good: var(--agent-good, light-dark(#11683a, #7bdca4));
    --_warn: var(--agent-warn, light-dark(#7d5400, #f3c673));
    --_bad: var(--agent-bad, light-dark(#b01f24, #ffa29e));
    --_radius: var(--agent-radius, 8px);
    --_sunken: color-mix(in srgb, var(--_text) 5%, var(--_surface));
    --_tint: color-mix(in srgb, var(--_accent) 11%, var(--_surface));
    --_edge: color-mix(in srgb, var(--_muted) 55%, var(--_surface));
    display: block;
    min-width: 0;
    color: var(--_text);
    font-size: var(--agent-font-size, 0.875rem);
    line-height: 1.5;
    overflow-wrap: anywhere;
  }
`;
