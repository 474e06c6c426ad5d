import { CHANGE_EVENT, ApiError } from "../api/client";
import { agentApi, siteApi } from "../api/routes";
import type { Agent, Session } from "../api/types";
import { config, getOwnValue } from "../config";

/** The session and the agent list. They load once per page, and reload on `CHANGE_EVENT`. */
class SiteStore extends EventTarget {
  agents: Agent[] = [];
  loadError?: ApiError;
  /** Incremented on each refresh, which invalidates every `Resource`. */
  version = 0;
  #session?: Session;
  #loadPromise?: Promise<void>;

  constructor() {
    super();
    const refresh = () => {
      if (this.#loadPromise && !document.hidden) void this.refresh();
    };
    document.addEventListener(CHANGE_EVENT, refresh);
    document.addEventListener("visibilitychange", refresh);
    addEventListener("online", refresh);
  }

  get isLoaded(): boolean {
    return this.#session !== undefined;
  }

  /** Throws unless `isLoaded`. A `View` renders its content only after that. */
  get session(): Session {
    if (!this.#session)
      throw this.loadError ?? new Error("`site.session` was read before the session loaded");
    return this.#session;
  }

  get canRun(): boolean {
    const { instance_enabled, mode, models } = this.session;
    return instance_enabled && mode !== "off" && models.length > 0;
  }

  waitUntilLoaded(): Promise<void> {
    return this.#loadPromise ?? this.refresh();
  }

  refresh(): Promise<void> {
    return (this.#loadPromise = this.#load(++this.version));
  }

  async #load(version: number): Promise<void> {
    try {
      const loaded = await Promise.all([siteApi.getSession(), agentApi.list()]);
      if (version !== this.version) {
        await this.waitUntilLoaded();
        return;
      }
      [this.#session, this.agents] = loaded;
      this.loadError = undefined;
    } catch (error) {
      this.loadError = ApiError.from(error);
    }
    this.dispatchEvent(new Event("change"));
  }

  findAgent(id: string): Agent | undefined {
    return this.agents.find((agent) => agent.id === id);
  }

  getAgentName(id: string): string {
    return this.findAgent(id)?.form.name ?? id;
  }

  getUserName(id: string): string {
    const agent = this.agents.find(({ user }) => user === id);
    return agent?.form.name ?? getOwnValue(config.people, id) ?? id;
  }

  /** Whether the agent, and its parent if it has one, are turned on. */
  isAgentEnabled(id: string): boolean {
    const agent = this.findAgent(id);
    return !!agent?.form.enabled && (!agent.parent || this.isAgentEnabled(agent.parent));
  }
}

export const site = new SiteStore();
