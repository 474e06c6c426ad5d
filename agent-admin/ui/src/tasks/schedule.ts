import { Task, TaskStatus } from "@lit/task";
import { css, html, nothing } from "lit";
import { customElement, property } from "lit/decorators.js";
import { ApiError } from "../api/client";
import { taskApi } from "../api/routes";
import type { Schedule } from "../api/types";
import { t } from "../config";
import {
  renderCheckbox,
  toChoices,
  renderFieldset,
  renderInput,
  renderNumberInput,
  renderSelect,
  type Setter,
} from "../shared/fields";
import { formatDateTime, formatWeekday } from "../shared/format";
import { renderNotice, capitalize } from "../shared/components";
import { baseStyles } from "../styles";
import { View } from "../shared/view";
import { MANUAL_ONLY_LABEL } from "./labels";

const PATTERN_LABELS = {
  none: MANUAL_ONLY_LABEL,
  once: t("Once"),
  daily: t("Daily"),
  weekdays: t("On weekdays"),
  weekly: t("Weekly"),
  monthly: t("Monthly, on a date"),
  monthly_weekday: t("Monthly, on a weekday"),
  last_working_day: t("Monthly, on the last working day"),
};
type Pattern = keyof typeof PATTERN_LABELS;

const WEEK_CHOICES = [
  ["1", t("First")],
  ["2", t("Second")],
  ["3", t("Third")],
  ["4", t("Fourth")],
  ["-1", t("Last")],
] as const;
const WEEKDAYS = [1, 2, 3, 4, 5, 6, 7];
const DAY_MS = 86_400_000;
const PREVIEW_DEBOUNCE_MS = 150;

const getPattern = (schedule: Schedule | null): Pattern =>
  schedule?.week ? "monthly_weekday" : (schedule?.kind ?? "none");

/** The server rejects another pattern's fields, so only `time`, `start` and `until` are copied. */
function createDefaultSchedule(pattern: Pattern, previous: Schedule | null): Schedule | null {
  const time = previous?.time ?? "08:00";
  const commonFields = { time, start: previous?.start, until: previous?.until };
  switch (pattern) {
    case "none":
      return null;
    case "once":
      return {
        kind: pattern,
        time,
        date: new Date(Date.now() + DAY_MS).toISOString().slice(0, 10),
      };
    case "weekly":
      return { ...commonFields, kind: pattern, days: [1] };
    case "monthly":
      return { ...commonFields, kind: pattern, day: 1 };
    case "monthly_weekday":
      return { ...commonFields, kind: "monthly", week: 1, weekday: 1 };
    default:
      return { ...commonFields, kind: pattern };
  }
}

export function renderScheduleFields(
  schedule: Schedule | null,
  onChange: Setter<Schedule | null>,
): unknown {
  const pattern = getPattern(schedule);
  const patternSelect = renderSelect(
    t("Repeat"),
    pattern,
    toChoices(PATTERN_LABELS),
    (newPattern) => onChange(createDefaultSchedule(newPattern, schedule)),
    { name: "schedule" },
  );
  if (!schedule) return patternSelect;
  const updateSchedule = (fields: Partial<Schedule>) => onChange({ ...schedule, ...fields });
  const renderDateField = (label: string, field: "date" | "start" | "until") =>
    renderInput(
      label,
      schedule[field] ?? "",
      (value) => updateSchedule({ [field]: value || undefined }),
      {
        type: "date",
        required: field === "date",
      },
    );
  const days = schedule.days ?? [];
  const renderDayCheckbox = (dayNumber: number) =>
    renderCheckbox(
      formatWeekday(dayNumber, "short"),
      days.includes(dayNumber),
      (isChecked) =>
        updateSchedule({
          days: WEEKDAYS.filter((weekday) =>
            weekday === dayNumber ? isChecked : days.includes(weekday),
          ),
        }),
      "segment",
    );
  const fieldsByPattern: Partial<Record<Pattern, unknown>> = {
    once: renderDateField(t("Date"), "date"),
    monthly: renderNumberInput(
      t("Day of the month"),
      schedule.day,
      (day) => updateSchedule({ day: day ?? undefined }),
      { max: 31, required: true },
    ),
    monthly_weekday: [
      renderSelect(t("Week"), String(schedule.week), WEEK_CHOICES, (week) =>
        updateSchedule({ week: Number(week) }),
      ),
      renderSelect(
        t("Day"),
        String(schedule.weekday),
        WEEKDAYS.map((weekday) => [String(weekday), formatWeekday(weekday, "long")]),
        (weekday) => updateSchedule({ weekday: Number(weekday) }),
      ),
    ],
  };
  const intervalField = renderNumberInput(
    pattern === "weekly" ? t("Weeks between runs") : t("Months between runs"),
    schedule.every,
    (every) => updateSchedule({ every: every ?? undefined }),
    { placeholder: "1" },
  );
  const rangeFields = html`<details>
    <summary>${t("Interval, start and end")}</summary>
    <div class="columns">
      ${pattern === "daily" || pattern === "weekdays" ? nothing : intervalField}
      ${renderDateField(t("From"), "start")} ${renderDateField(t("Until"), "until")}
    </div>
  </details>`;
  return html`<div class="columns">
      ${patternSelect} ${fieldsByPattern[pattern]}
      ${renderInput(t("Time"), schedule.time, (time) => updateSchedule({ time }), { type: "time", required: true })}
    </div>
    ${pattern === "weekly" ? renderFieldset(t("Days"), WEEKDAYS.map(renderDayCheckbox)) : nothing}
    ${pattern === "once" ? nothing : rangeFields}
    <agent-next-runs .schedule=${schedule}></agent-next-runs>`;
}

/** The server's description of `schedule`, and its next run times. */
@customElement("agent-next-runs")
export class NextRuns extends View {
  @property({ attribute: false }) schedule?: Schedule;

  readonly #preview = new Task(this, {
    args: () => [this.schedule],
    task: async ([schedule], { signal }) => {
      await new Promise((resolve) => setTimeout(resolve, PREVIEW_DEBOUNCE_MS));
      signal.throwIfAborted();
      return schedule && taskApi.previewSchedule(schedule);
    },
  });

  protected renderContent(): unknown {
    const { status, error, value } = this.#preview;
    if (status === TaskStatus.ERROR)
      return renderNotice("warn", capitalize(ApiError.from(error).message));
    return html`<div class="next" role="status">
      ${
        value &&
        html`<strong>${value.words}</strong> <span class="muted">(${value.zone})</span>
          <ul class="unstyled row" aria-label=${t("Next runs")}>
            ${value.next_runs.map((time) => html`<li>${formatDateTime(time)}</li>`)}
          </ul>
          ${value.next_runs.length ? nothing : t("It would never run.")}`
      }
    </div>`;
  }

  static override styles = [
    baseStyles,
    css`
      .next {
        min-height: 4.4em;
        padding: 0.7em 0.9em;
        border-radius: var(--_radius);
        background: var(--_sunken);
      }
      ul.row {
        gap: 0 1.6em;
        color: var(--_muted);
      }
    `,
  ];
}
