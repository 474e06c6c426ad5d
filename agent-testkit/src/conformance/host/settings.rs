//! Rules of `Settings`.

use serde_json::Value;
use site_agent_core::{FieldChange, Host};
use site_agent_tools::cms::{Settings, WriteError};
use site_agent_tools::engine::ends_in_secret_name;

use super::{CheckResult, Rule, Subject, Violation, ensure, generate_unique_word, rules};

pub(super) fn list_rules<H: Host + Settings>() -> Vec<Rule<H>> {
    rules![settings_contain_no_secret, change_settings_is_idempotent_and_checks_the_old_value]
}

/// Whether the setting `name` with `value` is or contains a secret.
fn has_secret(name: &str, value: &Value, known_secrets: &[String]) -> bool {
    match value {
        Value::Null | Value::Bool(_) => false,
        _ if ends_in_secret_name(name.as_bytes()) => true,
        Value::Number(_) => false,
        Value::String(text) => known_secrets.iter().any(|secret| text.contains(secret)),
        Value::Array(values) => values.iter().any(|value| has_secret("", value, known_secrets)),
        Value::Object(fields) => {
            fields.iter().any(|(name, value)| has_secret(name, value, known_secrets))
        }
    }
}

async fn settings_contain_no_secret<H: Host + Settings>(subject: &Subject<H>) -> CheckResult {
    let settings = subject
        .host
        .settings(subject.site())
        .await?
        .into_iter()
        .map(|setting| (setting.key, setting.value));
    let software = subject
        .host
        .software(subject.site())
        .await?
        .into_iter()
        .map(|(key, text)| (key, text.into()));
    let leaked = settings
        .chain(software)
        .filter(|(key, value)| has_secret(key, value, &subject.fixture.secrets));
    let keys: Vec<_> = leaked.map(|(key, _)| key).collect();
    ensure(keys.is_empty(), format!("agents can read a secret in: {}", keys.join(", ")))
}

async fn change_settings_is_idempotent_and_checks_the_old_value<H: Host + Settings>(
    subject: &Subject<H>,
) -> CheckResult {
    let settings = subject.host.settings(subject.site()).await?;
    if settings.iter().all(|setting| setting.read_only) {
        return Ok(());
    }
    for setting in settings.into_iter().filter(|setting| !setting.read_only) {
        let after = setting
            .value
            .as_bool()
            .map_or_else(|| generate_unique_word().into(), |enabled| Value::Bool(!enabled));
        let is_testable = setting.value.is_boolean() || setting.value.is_string();
        let change = [FieldChange { field: setting.key, before: setting.value, after }];
        if is_testable && subject.host.check_settings(subject.site(), &change).await.is_ok() {
            return change_and_restore(subject, change).await;
        }
    }
    Err(Violation(
        "no writable setting is a boolean or accepts an arbitrary word, so none could be tested"
            .into(),
    ))
}

async fn change_and_restore<H: Host + Settings>(
    subject: &Subject<H>,
    change: [FieldChange; 1],
) -> CheckResult {
    let write = subject.build_admin_write().await?;
    let first_receipt = subject.host.change_settings(&write, &change).await?;
    let retried_receipt =
        subject.retry_write(&write, subject.host.change_settings(&write, &change)).await?;
    let stale_result =
        subject.host.change_settings(&subject.build_admin_write().await?, &change).await;
    let [FieldChange { field, before, after }] = change;
    let is_set = subject
        .host
        .settings(subject.site())
        .await?
        .iter()
        .any(|setting| setting.key == field && setting.value == after);
    ensure(is_set, format!("`{field}` did not change"))?;
    let reverse_change = [FieldChange { field, before: after, after: before }];
    subject.host.change_settings(&subject.build_admin_write().await?, &reverse_change).await?;
    ensure(
        retried_receipt == Some(first_receipt),
        "`change_settings` ignored the idempotency key",
    )?;
    ensure(
        matches!(stale_result, Err(WriteError::Stale)),
        "`change_settings` ignored the value `before`",
    )
}
