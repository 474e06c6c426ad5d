import { html } from "lit";
import { keyed } from "lit/directives/keyed.js";
import type { Agent } from "../api/types";
import { config } from "../config";

/** Rejects cross-origin URLs, which would let a third party track who opens the admin. */
function resolveAvatarUrl(avatar: string): string | undefined {
  if (!/^(\/|https?:)/i.test(avatar))
    return config.avatarUrl?.replace("{id}", encodeURIComponent(avatar));
  const url = URL.parse(avatar, location.href);
  return url?.origin === location.origin ? url.href : undefined;
}

const hideTarget = ({ target }: Event) => ((target as HTMLElement).hidden = true);

/** Renders the agent's avatar, if it has one with an allowed URL. */
export function renderAvatar(agent?: Agent): unknown {
  const url = agent?.form.avatar && resolveAvatarUrl(agent.form.avatar.trim());
  if (!url) return undefined;
  return keyed(url, html`<img class="avatar" src=${url} alt="" @error=${hideTarget} />`);
}
