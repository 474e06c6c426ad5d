import { html, nothing } from "lit";
import { customElement, state } from "lit/decorators.js";
import { repeat } from "lit/directives/repeat.js";
import { connectionApi } from "../api/routes";
import type { Connection, ConnectionForm, Risk } from "../api/types";
import { t } from "../config";
import { toChoices, renderInput, renderSelect } from "../shared/fields";
import { escapeBidiControls, formatJson } from "../shared/format";
import {
  renderButton,
  renderEmptyState,
  renderError,
  renderNotice,
  renderBadge,
  renderSection,
} from "../shared/components";
import { Resource } from "../shared/resource";
import { site } from "../shared/site-store";
import { View } from "../shared/view";
import "./webhooks";

const RISK_LABELS: Record<Risk, string> = {
  live: t("Can change anything"),
  draft: t("Only drafts"),
  read: t("Only reads"),
};
const EMPTY_FORM: ConnectionForm = { name: "", url: "", token: "" };

/** The site's external MCP servers and Slack webhooks. */
@customElement("agent-connections")
export class Connections extends View {
  @state() private form = EMPTY_FORM;
  readonly #servers = new Resource(this, connectionApi.list);

  protected renderContent(): unknown {
    const { may_administer, has_connector, has_slack } = site.session;
    if (!may_administer) return renderEmptyState(t("Only an admin can change these."));
    const servers = this.#servers.render((connections) =>
      repeat(
        connections,
        (connection) => connection.name,
        (connection) => this.#renderServer(connection),
      ),
    );
    return html`<div class="stack" aria-busy=${this.isBusy}>
      ${renderError(this.actionError)} ${servers}
      ${has_connector ? this.#renderConnectForm() : renderNotice("plain", t("Whoever runs this server has not set up outside MCP servers."))}
      ${has_slack ? renderSection(t("Slack webhooks"), html`<agent-webhooks></agent-webhooks>`) : nothing}
    </div>`;
  }

  #renderServer({ name, origin, tools, skipped }: Connection): unknown {
    const disconnect = () =>
      confirm(t("Disconnect {name}? Agents lose its tools at once.", { name })) &&
      this.runAction(() => connectionApi.disconnect(name));
    return renderSection(
      name,
      html`<div class="row spread">
          <span class="muted">${origin}</span>
          <span class="row">
            ${renderButton(t("Refresh its tools"), () => this.runAction(() => connectionApi.refresh(name)))}
            ${renderButton(t("Disconnect"), disconnect, "danger")}
          </span>
        </div>
        <p class="muted">
          ${t("Agents are shown these words, so read them before turning a tool on in an agent's settings. A change turns it off again.")}
        </p>
        ${tools.map((tool) => this.#renderTool(name, tool))}
        ${skipped.map((reason) => renderNotice("warn", t("Left out: {why}", { why: reason })))}`,
    );
  }

  #renderTool(connection: string, tool: Connection["tools"][number]): unknown {
    const setRisk = (risk: Risk) =>
      this.runAction(() => connectionApi.setRisk(connection, tool.name, risk));
    return html`<details>
      <summary>
        <code>${tool.name}</code>
        ${renderBadge([RISK_LABELS[tool.risk], tool.risk === "live" ? "warn" : "plain"])}
      </summary>
      <div class="stack tight">
        <p class="text">${escapeBidiControls(tool.description)}</p>
        <pre>${formatJson(JSON.stringify(tool.schema))}</pre>
        ${renderSelect(t("What it can do"), tool.risk, toChoices(RISK_LABELS), setRisk, {
          hint: tool.claims_read_only ? t("The server says that it only reads.") : undefined,
        })}
      </div>
    </details>`;
  }

  #renderConnectForm(): unknown {
    const { name, url, token } = this.form;
    const updateForm = (fields: Partial<ConnectionForm>) =>
      (this.form = { ...this.form, ...fields });
    const connect = async () => {
      await connectionApi.connect(this.form);
      this.form = EMPTY_FORM;
    };
    const fields = html`<div class="columns">
        ${renderInput(t("Name"), name, (name) => updateForm({ name }), { name: "name", required: true, hint: t("To replace a token, use the same name again.") })}
        ${renderInput(t("Address"), url, (url) => updateForm({ url }), { name: "url", type: "url", required: true })}
        ${renderInput(t("Token"), token ?? "", (token) => updateForm({ token }), { name: "token", type: "password" })}
      </div>
      <p><button class="primary">${t("Connect")}</button></p>`;
    return html`<form @submit=${this.createSubmitHandler(connect)}>
      ${renderSection(t("Connect an MCP server"), fields)}
    </form>`;
  }
}
