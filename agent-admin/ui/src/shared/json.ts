declare global {
  interface JSON {
    rawJSON(text: string): object;
    isRawJSON(value: unknown): boolean;
  }
}

/** Like `JSON.parse`, but a 64-bit id keeps its digits when it is written out again. */
export const parseJsonLossless = (json: string): unknown =>
  JSON.parse(json, (_, value: unknown, context?: { source?: string }) =>
    Number.isInteger(value) && !Number.isSafeInteger(value)
      ? JSON.rawJSON(context?.source ?? "")
      : value,
  );

/** Whether `value` is a large integer preserved by `parseJsonLossless`. */
export const isRawJsonNumber = (value: object): boolean =>
  "rawJSON" in value && JSON.isRawJSON(value);
