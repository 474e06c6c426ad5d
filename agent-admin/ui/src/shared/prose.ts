import { css, html } from "lit";
import { guard } from "lit/directives/guard.js";
import { unsafeHTML } from "lit/directives/unsafe-html.js";

/** The server escapes `<` in text, so these match only its own tags. */
const adaptHtml = (sanitizedHtml: string) =>
  sanitizedHtml
    // A strict Content-Security-Policy refuses the attribute `style`.
    .replace(/<(t[hd]) style="text-align: (\w+)">/g, '<$1 align="$2">')
    // Keep the model's headings out of the document outline.
    .replace(/<h([1-6])>/g, '<p class="heading h$1">')
    .replace(/<\/h[1-6]>/g, "</p>");

/**
 * Renders `sanitizedHtml` unescaped. Pass only HTML that the server made from sanitized Markdown.
 */
export const renderSanitizedHtml = (sanitizedHtml: string) =>
  html`<div class="prose">
    ${guard([sanitizedHtml], () => unsafeHTML(adaptHtml(sanitizedHtml)))}
  </div>`;

export const proseStyles = css`
  .prose {
    line-height: 1.6;
  }
  .prose :is(p, ul, ol, pre, table, blockquote) {
    margin-block: 0.55em;
  }
  div.prose > :first-child:is(*, .heading) {
    margin-block-start: 0;
  }
  .prose > :last-child {
    margin-block-end: 0;
  }
  .prose :is(ul, ol) {
    padding-inline-start: 1.4em;
  }
  .prose .heading {
    font-weight: 650;
    margin-block: 1em 0.3em;
  }
  .prose .h1 {
    font-size: 1.25em;
  }
  .prose .h2 {
    font-size: 1.1em;
  }
  .prose blockquote {
    margin-inline: 0;
    padding-inline-start: 1em;
    border-inline-start: 3px solid var(--_line);
  }
  .prose img {
    max-width: 100%;
  }
  .prose a {
    text-decoration: underline;
  }
  .prose table {
    border-collapse: collapse;
  }
  .prose :is(th, td) {
    border: 1px solid var(--_line);
    padding: 0.25em 0.6em;
  }
`;
