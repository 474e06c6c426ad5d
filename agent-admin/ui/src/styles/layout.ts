import { css } from "lit";

export const layoutStyles = css`
  .stack {
    display: grid;
    grid-template-columns: minmax(0, 1fr);
    gap: 1em;
    align-content: start;
  }
  .tight {
    gap: 0.4em;
  }
  .row {
    display: flex;
    flex-wrap: wrap;
    align-items: center;
    gap: 0.55em;
  }
  .spread {
    justify-content: space-between;
  }
  .columns {
    display: grid;
    grid-template-columns: repeat(auto-fit, minmax(min(12em, 100%), 1fr));
    gap: 1em;
    align-items: start;
  }
  .box {
    padding: 1.2em;
    border: 1px solid var(--_line);
    border-radius: calc(var(--_radius) * 1.4);
    background: var(--_surface);
  }
  .unstyled {
    margin: 0;
    padding: 0;
    list-style: none;
  }
  .text {
    white-space: pre-wrap;
  }
  .nowrap {
    white-space: nowrap;
  }
  .visually-hidden {
    position: absolute;
    width: 1px;
    height: 1px;
    overflow: hidden;
    clip-path: inset(50%);
  }
  .icon {
    flex: none;
    width: 1.2em;
    height: 1.2em;
    fill: none;
    stroke: currentColor;
    stroke-width: 1.9;
    stroke-linecap: round;
    stroke-linejoin: round;
  }
  .avatar {
    flex: none;
    width: 1.5em;
    height: 1.5em;
    border-radius: 50%;
    object-fit: cover;
  }
  .back,
  .line {
    display: flex;
    align-items: center;
    gap: 0.45em;
  }
  .back {
    width: fit-content;
    gap: 0.15em;
  }
`;
