import { renderCheckbox, renderInput } from "../shared/fields";
import { humanizeIdentifier } from "../shared/format";
import { isRawJsonNumber } from "../shared/json";

/** These keys identify the call's target, so they are not editable. */
const READ_ONLY_KEYS = new Set(["op", "id", "revision", "key", "kind", "type", "module", "span"]);
const MAX_SINGLE_ROW_CHARS = 70;

/** Renders an input for each editable leaf of `values`. The inputs mutate `values` in place. */
export function renderArgumentFields(
  values: object,
  onChange: () => void,
  parentLabel = "",
): unknown[] {
  const fields = values as Record<string, unknown>;
  return Object.entries(fields).flatMap(([key, value]) => {
    const fieldName = key === "value" && typeof fields.key === "string" ? fields.key : key;
    const label = Array.isArray(values)
      ? `${parentLabel} ${Number(key) + 1}`
      : humanizeIdentifier(fieldName);
    const setValue = (newValue: unknown) => {
      fields[key] = newValue;
      onChange();
    };
    if (value === null || READ_ONLY_KEYS.has(key)) return [];
    if (typeof value === "object")
      return isRawJsonNumber(value) ? [] : renderArgumentFields(value, onChange, label);
    if (typeof value === "boolean") return renderCheckbox(label, value, setValue);
    if (typeof value === "number") {
      return renderInput(label, String(value), (text) => setValue(Number(text)), {
        type: "number",
        step: "any",
        required: true,
      });
    }
    // Always a text area: an input drops line breaks, and swapping them would lose the caret.
    const text = value as string;
    return renderInput(label, text, setValue, {
      rows: text.length > MAX_SINGLE_ROW_CHARS || text.includes("\n") ? 4 : 1,
    });
  });
}
