import { config, t } from "../config";
import { isRawJsonNumber, parseJsonLossless } from "./json";
import { site } from "./site-store";

/** Dates and numbers follow the page's language. */
const getLocale = () => document.documentElement.lang.replace("_", "-") || undefined;

export const formatNumber = (value: number): string => value.toLocaleString(getLocale());

/** Formats a timestamp in the site's time zone. */
export function formatDateTime(time: string | null | undefined): string {
  if (!time) return "—";
  const date = new Date(time);
  return date.toLocaleString(getLocale(), {
    timeZone: site.session.zone,
    weekday: "short",
    day: "numeric",
    month: "short",
    year: date.getFullYear() === new Date().getFullYear() ? undefined : "numeric",
    hour: "numeric",
    minute: "2-digit",
  });
}

export function formatUnit(value: number, unit: string, unitDisplay: "short" | "long" = "short") {
  const options = { style: "unit", unit, unitDisplay, maximumFractionDigits: 1 } as const;
  return value.toLocaleString(getLocale(), options);
}

export function formatDuration(millis?: number): string {
  if (millis === undefined) return "—";
  if (millis < 1_000) return formatUnit(millis, "millisecond");
  return millis < 60_000
    ? formatUnit(millis / 1_000, "second")
    : formatUnit(millis / 60_000, "minute");
}

/** Formats `millionths` of `config.currency`. Zero means that the model has no prices. */
export function formatCurrency(millionths: number): string {
  if (!millionths) return "—";
  const digits = millionths < 10_000 ? { maximumSignificantDigits: 2 } : {};
  const options = { style: "currency", currency: config.currency, ...digits } as const;
  return (millionths / 1e6).toLocaleString(getLocale(), options);
}

/** Monday is 1. */
export const formatWeekday = (day: number, width: "short" | "long"): string =>
  new Date(2024, 0, day).toLocaleString(getLocale(), { weekday: width });

/** Converts an identifier such as `read_content` to "Read content". */
export const humanizeIdentifier = (name: string): string =>
  name.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());

/** Escapes bidirectional control characters, so that text is displayed in its stored order. */
export const escapeBidiControls = (text: string): string =>
  text.replace(
    /[\u202a-\u202e\u2066-\u2069]/g,
    (character) => `[U+${character.charCodeAt(0).toString(16).toUpperCase()}]`,
  );

/** Formats any JSON value as plain text. */
export function formatValue(value: unknown): string {
  if (typeof value === "string") return escapeBidiControls(value);
  if (typeof value === "boolean") return value ? t("On") : t("Off");
  if (value === null || value === undefined) return "";
  if (typeof value !== "object" || isRawJsonNumber(value)) return JSON.stringify(value);
  if (Array.isArray(value)) {
    return value
      .map(formatValue)
      .join(value.some((item) => typeof item === "object") ? "\n\n" : ", ");
  }
  const fields = Object.entries(value).map(([key, field]) => [key, formatValue(field)] as const);
  return fields
    .filter(([, text]) => text)
    .map(([key, text]) => `${escapeBidiControls(key)}: ${text.replaceAll("\n", "\n  ")}`)
    .join("\n");
}

/** Pretty-prints `json`. Truncated or invalid JSON is not reformatted. */
export function formatJson(json: string): string {
  try {
    return escapeBidiControls(JSON.stringify(parseJsonLossless(json), null, 2));
  } catch {
    return escapeBidiControls(json);
  }
}

/** Formats a `YYYY-MM` string as a localized month and year. */
export const formatMonth = (month: string): string =>
  new Date(month).toLocaleString(getLocale(), { month: "long", year: "numeric", timeZone: "UTC" });
