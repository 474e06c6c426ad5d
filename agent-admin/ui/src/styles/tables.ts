import { css } from "lit";

/** Tables, and lists of names and values. */
export const tableStyles = css`
  dt {
    color: var(--_muted);
  }
  .facts {
    display: grid;
    gap: 0.45em;
  }
  .facts > div {
    display: grid;
    grid-template-columns: minmax(6.5em, 21%) minmax(0, 1fr);
    gap: 1em;
  }
  .figures {
    display: flex;
    flex-wrap: wrap;
    gap: 0.8em 2.4em;
  }
  .figures dd {
    font-weight: 550;
  }
  .table {
    container-type: inline-size;
    border: 1px solid var(--_line);
    border-radius: calc(var(--_radius) * 1.4);
    background: var(--_surface);
  }
  .table table {
    width: 100%;
    border-collapse: collapse;
    font-variant-numeric: tabular-nums;
  }
  .table :is(th, td) {
    padding: 0.7em 1em;
    text-align: start;
  }
  .table th {
    color: var(--_muted);
    font-size: 0.92em;
    font-weight: 550;
    white-space: nowrap;
  }
  .table tbody tr {
    border-top: 1px solid var(--_line);
  }
  .table td > div {
    min-width: 4em;
  }
  .table td:first-child a {
    font-weight: 550;
  }
  .table small {
    display: block;
  }
  @container (width < 46em) {
    .table thead {
      display: none;
    }
    .table tbody tr {
      display: grid;
      gap: 0.3em;
      padding: 0.8em 1em;
    }
    .table tbody tr:first-child {
      border: 0;
    }
    .table td {
      padding: 0;
    }
    .table td + td {
      display: grid;
      grid-template-columns: 6.5em minmax(0, 1fr);
      gap: 0.5em;
      align-items: baseline;
    }
    .table td + td::before {
      content: attr(data-label);
      color: var(--_muted);
    }
  }
`;
