import { html, nothing } from "lit";
import { siteApi } from "../api/routes";
import type { Audience, Recipients } from "../api/types";
import { config, t } from "../config";
import {
  renderCheckbox,
  renderFieldset,
  renderInput,
  renderListInput,
  renderSelect,
  type Setter,
} from "../shared/fields";
import { renderButton } from "../shared/components";
import { site } from "../shared/site-store";
import { formatAudience } from "./labels";

/** Form state: the recipients, and the URL of a webhook that is not saved yet. */
type EditedRecipients = Recipients & { newWebhook?: string };

/** Saves `newWebhook`, if set, and returns the recipients with its id in `slack`. */
export async function saveNewWebhook({
  newWebhook,
  ...recipients
}: EditedRecipients): Promise<Recipients> {
  return newWebhook
    ? { ...recipients, slack: (await siteApi.addWebhook(newWebhook)).id }
    : recipients;
}

function renderSlackField(
  recipients: EditedRecipients,
  onChange: Setter<EditedRecipients>,
): unknown {
  return recipients.slack
    ? renderFieldset(
        t("Slack webhook"),
        renderButton(t("Stop sending to Slack"), () => onChange({ ...recipients, slack: null })),
      )
    : renderInput(
        t("Slack webhook"),
        recipients.newWebhook ?? "",
        (newWebhook) => onChange({ ...recipients, newWebhook }),
        {
          type: "url",
          name: "url",
        },
      );
}

export function renderRecipientFields(
  recipients: Recipients,
  onChange: Setter<Recipients>,
): unknown {
  const { user, may_administer, has_mail, has_slack } = site.session;
  const { people = [], emails, slack } = recipients;
  const getKey = (audience: Audience) => JSON.stringify(audience);
  const knownAudiences: Audience[] = [
    { person: user },
    "admins",
    ...Object.keys(config.roles).map((role) => ({ role })),
    ...people,
  ];
  const audienceOptions = [
    ...new Map(knownAudiences.map((audience) => [getKey(audience), audience])).values(),
  ];
  const renderChoice = (audience: Audience) => {
    const otherAudiences = people.filter((other) => getKey(other) !== getKey(audience));
    const setSelected = (isChecked: boolean) =>
      onChange({
        ...recipients,
        people: isChecked ? [...otherAudiences, audience] : otherAudiences,
      });
    return renderCheckbox(
      formatAudience(audience),
      otherAudiences.length < people.length,
      setSelected,
      "segment",
    );
  };
  const unlistedPeople = Object.keys(config.people).filter((person) =>
    audienceOptions.every((audience) => getKey(audience) !== getKey({ person })),
  );
  const personSelect = renderSelect(
    t("Add a person"),
    "",
    [["", "—"], ...unlistedPeople.map((id) => [id, site.getUserName(id)] as const)],
    (person) => onChange({ ...recipients, people: [...people, { person }] }),
  );
  const emailsField = renderListInput(
    t("Other e-mail addresses"),
    emails,
    (emails) => onChange({ ...recipients, emails }),
    { disabled: !may_administer },
  );
  return html`${renderFieldset(t("People on the site"), audienceOptions.map(renderChoice))}
    <div class="columns">
      ${unlistedPeople.length ? personSelect : nothing}
      ${(has_mail && may_administer) || emails?.length ? emailsField : nothing}
      ${(has_slack && may_administer) || slack ? renderSlackField(recipients, onChange) : nothing}
    </div>`;
}
