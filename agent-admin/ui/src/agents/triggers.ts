import { html, nothing } from "lit";
import type { EventKind, Task, Trigger } from "../api/types";
import { t } from "../config";
import {
  toChoices,
  renderInput,
  renderListInput,
  renderSelect,
  type Setter,
  renderSwitch,
} from "../shared/fields";
import { humanizeIdentifier } from "../shared/format";
import { renderButton } from "../shared/components";
import { site } from "../shared/site-store";

type TriggerCondition = Trigger["on"];

const KIND_LABELS: Record<TriggerCondition["kind"], string> = {
  send_to: t("Picked from “Send to…”"),
  drop: t("Something is dropped on it"),
  event: t("An event on the site"),
  endpoint: t("A call to its endpoint"),
  agent_result: t("Another agent finishes"),
};

export interface TriggerSources {
  agent: string;
  events: EventKind[];
  tasks: Task[];
}

const listOtherAgents = (id: string) => site.agents.filter((agent) => agent.id !== id);

function createDefaultCondition(
  kind: TriggerCondition["kind"],
  { agent, events }: TriggerSources,
): TriggerCondition {
  if (kind === "event") return { kind, event: events[0]?.name ?? "" };
  return kind === "agent_result" ? { kind, agent: listOtherAgents(agent)[0]?.id ?? "" } : { kind };
}

function renderFilterField(
  field: string,
  filter: Record<string, unknown>,
  onChange: Setter<Record<string, unknown>>,
) {
  const { [field]: value = [], ...rest } = filter;
  const values = [value].flat().map(String);
  const setValues = (values: string[]) =>
    onChange(values.length ? { ...rest, [field]: values } : rest);
  return renderListInput(
    t("Only if {field} is", { field: humanizeIdentifier(field).toLowerCase() }),
    values,
    setValues,
    { allowsSpaces: true, placeholder: t("Anything") },
  );
}

function renderConditionFields(
  condition: TriggerCondition,
  sources: TriggerSources,
  onChange: Setter<TriggerCondition>,
): unknown {
  switch (condition.kind) {
    case "endpoint":
      return nothing;
    case "agent_result":
      return renderSelect(
        t("Agent"),
        condition.agent,
        listOtherAgents(sources.agent).map((agent) => [agent.id, agent.form.name]),
        (agent) => onChange({ ...condition, agent }),
        { required: true },
      );
    case "event": {
      const kind = sources.events.find(({ name }) => name === condition.event);
      const events = sources.events.map(({ name }) => [name, name] as const);
      return [
        renderSelect(
          t("Event"),
          condition.event,
          events,
          (event) => onChange({ kind: "event", event }),
          {
            hint: kind?.description,
            required: true,
          },
        ),
        kind?.fields.map((field) =>
          renderFilterField(field, condition.filter ?? {}, (filter) =>
            onChange({ ...condition, filter }),
          ),
        ),
      ];
    }
    default:
      return renderListInput(
        t("Kinds of item"),
        condition.kinds,
        (kinds) => onChange({ ...condition, kinds }),
        {
          placeholder: t("Anything"),
        },
      );
  }
}

export function renderTriggerFields(
  triggers: Trigger[],
  sources: TriggerSources,
  onChange: Setter<Trigger[]>,
): unknown {
  const kinds = toChoices(KIND_LABELS).filter(
    ([kind]) => kind !== "event" || sources.events.length,
  );
  const tasks = sources.tasks
    .filter(({ form }) => form.agent === sources.agent)
    .map(({ id, form }) => [id, form.name] as const);
  const renderTrigger = (trigger: Trigger, index: number) => {
    const updateTrigger = (fields: Partial<Trigger>) =>
      onChange(triggers.with(index, { ...trigger, ...fields }));
    const name = trigger.name || t("New trigger");
    return html`<fieldset class="trigger stack" aria-label=${name}>
      <div class="columns">
        ${renderInput(t("Name"), trigger.name, (name) => updateTrigger({ name }), { required: true })}
        ${renderSelect(t("Starts when"), trigger.on.kind, kinds, (kind) => updateTrigger({ on: createDefaultCondition(kind, sources) }))}
        ${renderConditionFields(trigger.on, sources, (condition) => updateTrigger({ on: condition }))}
      </div>
      ${renderInput(t("Instruction"), trigger.instruction ?? "", (instruction) => updateTrigger({ instruction }), { rows: 2 })}
      <div class="columns">
        ${renderSelect(t("Task to run"), trigger.task ?? "", [["", t("None")], ...tasks], (task) => updateTrigger({ task: task || null }))}
        ${renderInput(t("Permission needed"), trigger.permission ?? "", (permission) => updateTrigger({ permission: permission || null }), { placeholder: t("None") })}
      </div>
      <div class="row spread">
        ${renderSwitch(name, trigger.paused ? t("Paused") : t("On"), !trigger.paused, (isEnabled) => updateTrigger({ paused: !isEnabled }))}
        ${renderButton(t("Remove"), () => onChange(triggers.toSpliced(index, 1)), "danger")}
      </div>
    </fieldset>`;
  };
  return html`<p class="muted">
      ${t("What starts the agent, besides a chat or a task's schedule.")}
    </p>
    ${triggers.map(renderTrigger)}
    <p>
      ${renderButton(t("Add a trigger"), () => onChange([...triggers, { name: "", on: { kind: "send_to" } }]))}
    </p>`;
}
