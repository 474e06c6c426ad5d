/** What a host may set, as JSON in the element whose id is `site-agent-config`. */
export interface Config {
  /** The API's base URL. Defaults to the directory of this script's URL. */
  api: string;
  /** Sent with every request. A script may change them at any time. */
  headers: Record<string, string>;
  /** The URL prefix of routes in the Agents area. */
  area: string;
  /** URL template for drafts, with an `{id}` placeholder. Defaults to the link from the tool. */
  draftUrl?: string;
  /** URL template for avatars, with an `{id}` placeholder for the media id. */
  avatarUrl?: string;
  /** The host's own renderer of page previews. */
  previewUrl?: string;
  /** The names of roles and of people, by id. */
  roles: Record<string, string>;
  people: Record<string, string>;
  /** The currency of the models' prices. */
  currency: string;
  /** Translations, by their English text. */
  strings: Record<string, string>;
}

const configJson = document.getElementById("site-agent-config")?.textContent ?? "{}";

export const config: Config = {
  api: new URL(".", import.meta.url).href,
  headers: {},
  area: "#/",
  roles: {},
  people: {},
  currency: "USD",
  strings: {},
  ...(JSON.parse(configJson) as Partial<Config>),
};

/** Looks up an untrusted `key`, ignoring inherited properties such as `constructor`. */
export const getOwnValue = <T>(record: Record<string, T>, key: string): T | undefined =>
  Object.hasOwn(record, key) ? record[key] : undefined;

/** Translates `english`, and substitutes `values` for its `{name}` placeholders. */
export function t(english: string, values: Record<string, string | number> = {}): string {
  const text = config.strings[english] ?? english;
  return text.replace(/\{(\w+)\}/g, (placeholder, name: string) =>
    String(values[name] ?? placeholder),
  );
}

/** Returns the URL of `route` in the Agents area. */
export const buildRouteUrl = (...route: string[]): string =>
  config.area + route.map(encodeURIComponent).join("/");

export function navigateTo(...route: string[]): void {
  location.assign(buildRouteUrl(...route));
}
