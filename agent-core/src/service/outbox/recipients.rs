//! Validates and normalizes the recipients of a report.

use site_agent_tools::{Audience, UserId, permission};

use crate::domain::error::Error;
use crate::domain::recipients::Recipients;
use crate::repository::records::delivery::WebhookRecord;
use crate::service::context::SiteContext;
use crate::util::id::is_valid_id;
use crate::util::text::truncate_chars;

const MAX_RECIPIENTS: usize = 100;

/// Normalizes `new`, and validates and authorizes the recipients that it adds to `old`.
pub(crate) async fn validate_recipients(
    site: &SiteContext,
    by: &UserId,
    new: &mut Recipients,
    old: Option<&Recipients>,
) -> Result<(), Error> {
    let invalid = |problem: String| Err(Error::invalid("recipients", problem));
    let count = new.people.len() + new.emails.len();
    if count > MAX_RECIPIENTS {
        return invalid(format!(
            "hold {count} entries, more than the limit of {MAX_RECIPIENTS}; name a role instead"
        ));
    }
    let is_valid_audience = |audience: &Audience| match audience {
        Audience::Person(id) => is_valid_id(id.as_str()),
        Audience::Role(role) => is_valid_id(role),
        Audience::Admins => true,
    };
    if !new.people.iter().all(is_valid_audience) {
        return invalid("hold a person or role that is not an id of up to 255 bytes".into());
    }
    let mut emails: Vec<String> = Vec::new();
    for input in new.emails.iter().map(|input| input.trim()).filter(|input| !input.is_empty()) {
        let options =
            email_address::Options::default().without_domain_literal().with_required_tld();
        let parsed = email_address::EmailAddress::parse_with_options(input, options);
        // The display name is discarded, so reject input in which it could conceal a second
        // address.
        let Some(address) = parsed
            .ok()
            .filter(|_| input.matches('@').count() == 1 && !input.contains(char::is_control))
        else {
            return invalid(format!(
                "hold {:?}, which is not one e-mail address",
                truncate_chars(input, 80)
            ));
        };
        let address = format!("{}@{}", address.local_part(), address.domain().to_lowercase());
        if !emails.iter().any(|existing| existing.eq_ignore_ascii_case(&address)) {
            emails.push(address);
        }
    }
    new.emails = emails;

    let adds_email =
        new.emails.iter().any(|address| old.is_none_or(|old| !old.emails.contains(address)));
    let added_webhook = new.slack.as_ref().filter(|_| old.is_none_or(|old| old.slack != new.slack));
    if adds_email || added_webhook.is_some() {
        site.require_permission(by, permission::ADMIN).await?;
    }
    if adds_email && site.engine.mailer.is_none() {
        return invalid("hold an e-mail address, and the host has not set up e-mail".into());
    }
    // The value is not quoted, since it may be the secret URL in place of its id.
    if let Some(id) = added_webhook
        && site.engine.repository.load::<WebhookRecord>(&site.id, id).await?.is_none()
    {
        return invalid(
            "name a Slack webhook by something other than an id from `add_webhook`".into(),
        );
    }
    Ok(())
}
