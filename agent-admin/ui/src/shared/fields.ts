import { html, nothing } from "lit";
import { ifDefined } from "lit/directives/if-defined.js";
import { live } from "lit/directives/live.js";

export type Setter<T> = (value: T) => unknown;
export type Choices<T> = readonly (readonly [value: T, label: string])[];

interface FieldOptions {
  /** The API's field name, so that `ApiError.field` can focus the input. */
  name?: string;
  hint?: string;
  type?: "text" | "number" | "date" | "time" | "month" | "url" | "password";
  placeholder?: string;
  required?: boolean;
  disabled?: boolean;
  min?: number;
  max?: number;
  step?: "any";
  rows?: number;
  /** Whether a list's values can hold spaces. */
  allowsSpaces?: boolean;
}

export const getInputTarget = (event: Event) => event.target as HTMLInputElement;

export const toChoices = <T extends string>(labels: Record<T, string>): Choices<T> =>
  Object.entries(labels) as [T, string][];

const renderField = (label: string, control: unknown, hint?: string) =>
  html`<label class="field">
    <span>${label}</span>${control}${hint ? html`<small>${hint}</small>` : nothing}
  </label>`;

export function renderInput(
  label: string,
  value: string,
  onChange: Setter<string>,
  options: FieldOptions = {},
) {
  const onInput = (event: Event) => onChange(getInputTarget(event).value);
  const control = options.rows
    ? html`<textarea
        name=${ifDefined(options.name)}
        rows=${options.rows}
        ?required=${options.required}
        .value=${value}
        @input=${onInput}
      ></textarea>`
    : html`<input
        name=${ifDefined(options.name)}
        type=${options.type ?? "text"}
        autocomplete=${options.type === "password" ? "new-password" : "off"}
        placeholder=${ifDefined(options.placeholder)}
        min=${ifDefined(options.min)}
        max=${ifDefined(options.max)}
        step=${ifDefined(options.step)}
        ?required=${options.required}
        ?disabled=${options.disabled}
        .value=${value}
        @input=${onInput}
      />`;
  return renderField(label, control, options.hint);
}

/** An input for a positive integer. `onChange` receives null when it is blank. */
export function renderNumberInput(
  label: string,
  value: number | null | undefined,
  onChange: Setter<number | null>,
  options: FieldOptions = {},
) {
  const handleInput = (text: string) => onChange(text ? Number(text) : null);
  return renderInput(label, String(value ?? ""), handleInput, {
    type: "number",
    min: 1,
    ...options,
  });
}

const splitList = (text: string, allowsSpaces = false) =>
  text
    .trim()
    .split(allowsSpaces ? /\s*,\s*/ : /[\s,;]+/)
    .filter(Boolean);

/**
 * An input for a comma-separated list. It listens to `change`, so that text is not normalized
 * during typing.
 */
export function renderListInput(
  label: string,
  values: string[] | undefined,
  onChange: Setter<string[]>,
  options: FieldOptions = {},
) {
  const control = html`<input
    name=${ifDefined(options.name)}
    placeholder=${ifDefined(options.placeholder)}
    ?disabled=${options.disabled}
    .value=${values?.join(", ") ?? ""}
    @change=${(event: Event) => onChange(splitList(getInputTarget(event).value, options.allowsSpaces))}
  />`;
  return renderField(label, control, options.hint);
}

/** A stored value that is not among `choices` is offered too, so that saving does not lose it. */
export function renderSelect<T extends string>(
  label: string,
  value: T,
  choices: Choices<T>,
  onChange: Setter<T>,
  options: FieldOptions = {},
) {
  const allChoices = choices.some(([choice]) => choice === value)
    ? choices
    : [[value, value], ...choices];
  const control = html`<select
    name=${ifDefined(options.name)}
    ?disabled=${options.disabled}
    ?required=${options.required}
    @change=${(event: Event) => onChange(getInputTarget(event).value as T)}
  >
    ${allChoices.map(([choice, text]) => html`<option value=${choice} .selected=${live(choice === value)}>${text}</option>`)}
  </select>`;
  return renderField(label, control, options.hint);
}

export const renderCheckbox = (
  label: string,
  isChecked: boolean,
  onChange: Setter<boolean>,
  className = "check",
) =>
  html`<label class=${className}>
    <input
      type="checkbox"
      .checked=${live(isChecked)}
      @change=${(event: Event) => onChange(getInputTarget(event).checked)}
    />
    <span>${label}</span>
  </label>`;

export const renderSwitch = (
  name: string,
  text: string,
  isChecked: boolean,
  onChange: Setter<boolean>,
) =>
  html`<button
    type="button"
    class="switch"
    role="switch"
    aria-label=${name}
    aria-checked=${isChecked}
    @click=${() => onChange(!isChecked)}
  >
    <i></i><span aria-hidden="true">${text}</span>
  </button>`;

export const renderFieldset = (legend: string, body: unknown) =>
  html`<fieldset>
    <legend>${legend}</legend>
    <div class="row">${body}</div>
  </fieldset>`;

/** A button that opens the browser's file chooser. */
export function renderFilePicker(
  label: string,
  content: unknown,
  accept: string,
  onSelect: Setter<File[]>,
  className = "",
) {
  const handleChange = (event: Event) => {
    onSelect([...(getInputTarget(event).files ?? [])]);
    getInputTarget(event).value = "";
  };
  return html`<label class="button ${className}" title=${label}>
    ${content}<input
      class="visually-hidden"
      type="file"
      multiple
      aria-label=${label}
      accept=${accept}
      @change=${handleChange}
    />
  </label>`;
}
