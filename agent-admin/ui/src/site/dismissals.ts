import { html } from "lit";
import { customElement } from "lit/decorators.js";
import { dismissalApi } from "../api/routes";
import { t } from "../config";
import { formatCheckName } from "../runs/findings";
import { renderButton, renderError, renderTable } from "../shared/components";
import { formatDateTime } from "../shared/format";
import { PaginatedResource } from "../shared/resource";
import { site } from "../shared/site-store";
import { View } from "../shared/view";

/** The dismissed findings that the user may restore. */
@customElement("agent-dismissals")
export class DismissalList extends View {
  readonly #dismissals = new PaginatedResource(this, dismissalApi.list);

  protected renderContent(): unknown {
    const restoreFinding = (id: string) => this.runAction(() => dismissalApi.restore(id));
    return html`<div class="stack">
      <p class="muted">
        ${t("Checks and reports leave these problems out until they are restored.")}
      </p>
      ${renderError(this.actionError)}
      ${this.#dismissals.renderList(t("There are none that you may restore."), (dismissals) =>
        renderTable(dismissals, [
          [t("Where"), ({ target }) => target],
          [
            t("Problem"),
            ({ message, check }) => html`${message}<small>${formatCheckName(check)}</small>`,
          ],
          [
            t("Dismissed by"),
            ({ by, at }) =>
              html`${site.getUserName(by)}<small class="nowrap">${formatDateTime(at)}</small>`,
          ],
          [
            t("Actions"),
            ({ id }) => renderButton(t("Restore"), () => restoreFinding(id), "nowrap"),
          ],
        ]),
      )}
    </div>`;
  }
}
