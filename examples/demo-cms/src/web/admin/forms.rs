//! What people change in the admin without an agent. Every form carries the revision that it was
//! rendered from, and the write compares it inside its own transaction.

use anyhow::{Context, Result, bail, ensure};
use http::{Request, StatusCode};

use super::settings_form::SettingsForm;
use super::{Fields, Screen, parse_fields, screens};
use crate::Role;
use crate::cms::RevisionConflict;
use crate::web::Web;

pub(super) enum Outcome {
    /// The write was committed. Holds the URL to redirect to.
    Saved(&'static str),
    /// Nothing was written. Holds the form's screen, with the reason.
    Rejected(StatusCode, Screen),
}

/// Handles a form submission.
pub(super) async fn submit_form(
    web: &Web,
    role: Role,
    request: &Request<Vec<u8>>,
) -> Result<Outcome> {
    // The cookie's `SameSite` does not tell this server from others on the same machine.
    let fetch_site = request.headers().get("sec-fetch-site");
    ensure!(
        fetch_site.is_some_and(|value| value == "same-origin"),
        "the form was not sent from this admin"
    );
    let form = parse_fields(request.body());
    match request.uri().path() {
        "/cms/publish" => publish_page(web, role, &form).await,
        "/cms/settings" => save_settings(web, role, &form).await,
        _ => bail!("there is no such form"),
    }
}

async fn publish_page(web: &Web, role: Role, form: &Fields) -> Result<Outcome> {
    let page_id = form.get("page").map_or("", String::as_str);
    let result = async {
        let revision = get_revision(form)?;
        let revision = revision.parse().with_context(|| {
            format!("Nothing was published: the revision “{revision}” is not a number.")
        })?;
        web.cms.approve_revision(role, page_id, revision).await
    };
    match result.await {
        Ok(()) => Ok(Outcome::Saved("/cms/pages?status=in_review")),
        Err(error) => {
            Ok(reject_form(screens::build_page_screen(web, role, page_id).await?, &error))
        }
    }
}

async fn save_settings(web: &Web, role: Role, form: &Fields) -> Result<Outcome> {
    let submitted = SettingsForm::parse(form, &web.cms.get_settings(role).await?)?;
    let result = async { web.cms.save_settings(role, get_revision(form)?, &submitted.edits).await };
    match result.await {
        Ok(()) => Ok(Outcome::Saved("/cms/settings")),
        Err(error) => {
            let settings = web.cms.get_settings(role).await?;
            Ok(reject_form(submitted.build_screen(role, &settings), &error))
        }
    }
}

fn get_revision(form: &Fields) -> Result<&str> {
    let revision = form.get("revision").map(String::as_str).filter(|value| !value.is_empty());
    revision.context(
        "Nothing was changed: the form did not say which revision you had read. Check this \
         screen, and try again.",
    )
}

fn reject_form(mut screen: Screen, error: &anyhow::Error) -> Outcome {
    screen.values["problem"] = error.to_string().into();
    let is_conflict = error.is::<RevisionConflict>();
    let status = if is_conflict { StatusCode::CONFLICT } else { StatusCode::BAD_REQUEST };
    Outcome::Rejected(status, screen)
}
