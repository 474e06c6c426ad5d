//! Routes for the user's session, and the site's settings and usage.

use std::time::Duration;

use chrono::Utc;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use site_agent_core::{AgentUsage, Error, Limits, Session, SettingsForm, SiteSettings, Webhook};

use crate::api::context::RequestContext;
use crate::api::input::{Json, Query};
use crate::api::output::Created;
use crate::api::problem::{ApiResult, Problem};
use crate::api::table::Route;
use crate::api::views::Edit;

pub(super) fn list_routes() -> Vec<Route> {
    vec![
        Route::get("/agent-session", get_session, "Who I am, what I may do, and what is set up"),
        Route::get("/agent-settings", get_settings, "The site's settings"),
        Route::put("/agent-settings", edit_settings, "Replace the site's settings"),
        Route::post(
            "/agent-settings/check-model",
            check_model,
            "Try a model with one small request",
        )
        .with_resumption(),
        Route::get("/agent-usage", get_usage, "What each agent used in a month"),
        Route::get("/agent-webhooks", list_webhooks, "The Slack webhooks, and what uses each"),
        Route::post("/agent-webhooks", add_webhook, "Store a Slack webhook"),
        Route::delete("/agent-webhooks/{webhook}", remove_webhook, "Forget a Slack webhook"),
    ]
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Session")]
struct SessionView {
    #[serde(flatten)]
    session: Session,
    /// Whether the person may see the fleet view.
    operator: bool,
    limits: FormLimits,
}

/// The limits that forms and settings screens show.
#[derive(Serialize, JsonSchema)]
struct FormLimits {
    message_chars: usize,
    instruction_chars: usize,
    images: usize,
    image_bytes: usize,
    tool_calls: u32,
    run_tokens: u64,
    agent_tokens_per_month: u64,
    keep_steps_days: f64,
    keep_threads_days: f64,
    keep_runs_days: f64,
}

impl From<&Limits> for FormLimits {
    fn from(limits: &Limits) -> Self {
        let to_days = |duration: Duration| duration.as_secs_f64() / (24.0 * 60.0 * 60.0);
        Self {
            message_chars: limits.message_chars,
            instruction_chars: limits.instruction_chars,
            images: limits.images,
            image_bytes: limits.image_bytes,
            tool_calls: limits.tool_calls,
            run_tokens: limits.run_tokens,
            agent_tokens_per_month: limits.agent_tokens_per_month,
            keep_steps_days: to_days(limits.keep_steps),
            keep_threads_days: to_days(limits.keep_threads),
            keep_runs_days: to_days(limits.keep_runs),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "ModelToCheck")]
struct ModelCheckRequest {
    /// The site's own unless given.
    model: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct ModelCheck {
    /// What is wrong with the model, or null if it works.
    problem: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct UsageQuery {
    /// As `2027-03`, in UTC. This one unless given.
    #[schemars(example = &"2027-03")]
    month: Option<String>,
}

impl UsageQuery {
    fn into_time(self) -> ApiResult<chrono::DateTime<Utc>> {
        let time =
            self.month.map_or_else(|| Ok(Utc::now()), |month| crate::month::parse_month(&month));
        time.map_err(|reason| Problem::invalid("month", reason))
    }
}

#[derive(Deserialize, JsonSchema)]
struct WebhookForm {
    /// No route gives it back.
    url: String,
}

#[derive(Serialize, JsonSchema)]
struct NewWebhook {
    /// What to put in a form's `slack`.
    id: String,
}

async fn get_session(context: RequestContext, (): ()) -> ApiResult<Json<SessionView>> {
    Ok(Json(SessionView {
        session: context.site.session(&context.user).await?,
        operator: context.operator,
        limits: context.state.agents.limits().into(),
    }))
}

async fn get_settings(context: RequestContext, (): ()) -> ApiResult<Json<SiteSettings>> {
    context.site.session(&context.user).await?;
    Ok(Json(context.site.settings().await?))
}

async fn edit_settings(
    context: RequestContext,
    Json(edit): Json<Edit<SettingsForm>>,
) -> ApiResult<Json<SiteSettings>> {
    Ok(Json(context.site.edit_settings(&context.user, edit.revision, edit.form).await?))
}

async fn check_model(
    context: RequestContext,
    Json(form): Json<ModelCheckRequest>,
) -> ApiResult<Json<ModelCheck>> {
    let problem = match context.site.check_model(&context.user, form.model.as_deref()).await {
        Ok(()) => None,
        Err(error @ (Error::Model(_) | Error::NoModel(_))) => Some(error.to_string()),
        Err(error) => return Err(error.into()),
    };
    Ok(Json(ModelCheck { problem }))
}

async fn get_usage(
    context: RequestContext,
    Query(query): Query<UsageQuery>,
) -> ApiResult<Json<Vec<AgentUsage>>> {
    Ok(Json(context.site.usage(&context.user, query.into_time()?).await?))
}

async fn list_webhooks(context: RequestContext, (): ()) -> ApiResult<Json<Vec<Webhook>>> {
    Ok(Json(context.site.webhooks(&context.user).await?))
}

async fn add_webhook(
    context: RequestContext,
    Json(form): Json<WebhookForm>,
) -> ApiResult<Created<NewWebhook>> {
    Ok(Created(NewWebhook { id: context.site.add_webhook(&context.user, &form.url).await? }))
}

async fn remove_webhook(context: RequestContext, (): ()) -> ApiResult<()> {
    Ok(context.site.remove_webhook(&context.user, context.get_path_param(0)).await?)
}
