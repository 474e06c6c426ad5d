import { css } from "lit";

/** Statuses, notes, and lists that are empty or loading. */
export const stateStyles = css`
  .good {
    --_tone: var(--_good);
  }
  .warn {
    --_tone: var(--_warn);
  }
  .bad {
    --_tone: var(--_bad);
  }
  .info {
    --_tone: var(--_accent);
  }
  .plain {
    --_tone: var(--_muted);
  }
  .pill,
  .note {
    background: color-mix(
      in srgb,
      oklch(from var(--_tone) 0.78 calc(c * 1.5) h) 16%,
      var(--_surface)
    );
  }
  .pill {
    display: inline-flex;
    align-items: center;
    gap: 0.3em;
    padding: 0.12em 0.65em;
    border-radius: 1em;
    color: var(--_tone);
    font-size: 0.88em;
    font-weight: 550;
    white-space: nowrap;
  }
  .note {
    display: flex;
    flex-wrap: wrap;
    align-items: center;
    gap: 0.5em 1em;
    padding: 0.6em 0.9em;
    border-radius: var(--_radius);
  }
  .note > span {
    flex: 1 1 14em;
  }
  .note.not-done {
    display: grid;
    gap: 0.3em;
  }
  .note.bad {
    color: var(--_bad);
  }
  .empty,
  .loading {
    padding: 2.5em 1em;
    color: var(--_muted);
    text-align: center;
  }
  .empty {
    border: 1px dashed var(--_line);
    border-radius: var(--_radius);
  }
  .loading {
    animation: appear 0s 0.3s backwards;
  }
  @keyframes appear {
    from {
      visibility: hidden;
    }
  }
  .spinner {
    flex: none;
    width: 1em;
    height: 1em;
    margin: 0.1em;
    border: 2px solid var(--_line);
    border-top-color: var(--_accent);
    border-radius: 50%;
  }
  @media (prefers-reduced-motion: no-preference) {
    .spinner {
      animation: spin 0.8s linear infinite;
    }
  }
  @keyframes spin {
    to {
      rotate: 1turn;
    }
  }
`;
