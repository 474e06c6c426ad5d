import { html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { ApiError } from "../api/client";
import { agentApi } from "../api/routes";
import { type Agent, type AgentForm, type AgentTemplate, SITE_AGENT } from "../api/types";
import { navigateTo, t } from "../config";
import { renderFilePicker } from "../shared/fields";
import { renderError, renderSection } from "../shared/components";
import { site } from "../shared/site-store";
import { renderHostNotice } from "../shared/status";
import { View } from "../shared/view";
import { renderDefinitionFields } from "./definition";

async function importFile(file: File): Promise<Agent> {
  const template = (await new Response(file).json().catch(() => {
    throw new ApiError(t("{name} is not an exported agent.", { name: file.name }));
  })) as AgentTemplate;
  return agentApi.import(template);
}

async function openAgentSettings({ id }: Agent): Promise<void> {
  await site.waitUntilLoaded();
  navigateTo("agents", id, "settings");
}

/** The form for a new agent, or for a specialist of `parent`. */
@customElement("agent-new")
export class NewAgent extends View {
  @property() parent?: string;
  @state() private fields: Partial<AgentForm> = {};

  protected renderContent(): unknown {
    if (!site.session.models.length) return renderHostNotice();
    const { parent } = this;
    const form = {
      name: "",
      role: site.findAgent(parent ?? SITE_AGENT)?.form.role,
      ...this.fields,
    };
    const createAgent = async () =>
      openAgentSettings(
        await (parent ? agentApi.createSpecialist(parent, form) : agentApi.create(form)),
      );
    const importFiles = (files: File[]) =>
      this.runAction(async () => {
        for (const file of files) await openAgentSettings(await importFile(file));
      });
    const fields = renderDefinitionFields(
      form,
      (change) => (this.fields = { ...this.fields, ...change }),
    );
    return html`<form class="stack" @submit=${this.createSubmitHandler(createAgent)}>
      ${renderSection(parent ? t("New specialist") : t("Definition"), fields)}
      ${renderError(this.actionError)}
      <div class="row">
        <button class="primary">${parent ? t("Create specialist") : t("Create agent")}</button>
        ${parent ? nothing : renderFilePicker(t("Import a file"), t("Import a file"), ".json", importFiles)}
      </div>
    </form>`;
  }
}
