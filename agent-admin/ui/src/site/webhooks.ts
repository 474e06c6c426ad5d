import { html } from "lit";
import { customElement } from "lit/decorators.js";
import { siteApi } from "../api/routes";
import { t } from "../config";
import { formatDateTime } from "../shared/format";
import { renderButton, renderEmptyState, renderError, renderTable } from "../shared/components";
import { Resource } from "../shared/resource";
import { View } from "../shared/view";

/** Lists the stored Slack webhooks, each with a Remove button. */
@customElement("agent-webhooks")
export class Webhooks extends View {
  readonly #webhooks = new Resource(this, siteApi.listWebhooks);

  protected renderContent(): unknown {
    const removeWebhook = (id: string) =>
      confirm(t("Remove this webhook? Reports to it will fail.")) &&
      this.runAction(() => siteApi.removeWebhook(id));
    const list = this.#webhooks.render((webhooks) =>
      webhooks.length
        ? renderTable(webhooks, [
            [t("Used by"), (webhook) => webhook.used_by.join(", ") || t("Nothing")],
            [t("Added"), (webhook) => formatDateTime(webhook.added_at)],
            [
              t("Actions"),
              (webhook) => renderButton(t("Remove"), () => removeWebhook(webhook.id), "danger"),
            ],
          ])
        : renderEmptyState(
            t("There are none. Add one among the recipients of a task or an agent."),
          ),
    );
    return html`${renderError(this.actionError)}${list}`;
  }
}
