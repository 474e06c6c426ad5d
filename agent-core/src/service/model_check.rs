//! Checks that a model is reachable and calls tools.

use std::sync::Arc;

use serde_json::value::RawValue;
use site_agent_tools::{UserId, permission};

use crate::domain::error::Error;
use crate::model::{
    Cache, ErrorKind, Message, Prompt, Provider, ProviderError, Reply, Request, Stop, ToolSpec,
};
use crate::runtime::model_registry::{call_provider, create_permanent_error};
use crate::service::context::SiteContext;
use crate::service::settings::load_settings;

const INITIAL_OUTPUT_TOKENS: u32 = 2_048;

/// Implements [`Site::check_model`](crate::Site::check_model).
pub(crate) async fn check_model(
    site: &SiteContext,
    by: &UserId,
    name: Option<&str>,
) -> Result<(), Error> {
    site.require_permission(by, permission::MANAGE).await?;
    let settings = load_settings(site).await?;
    let provider = &site.engine.models.get(name.or(settings.model.as_deref()))?.provider;

    let info = provider.info();
    let mut output_limit = info.max_output_tokens.min(INITIAL_OUTPUT_TOKENS);
    let mut reply = request_tool_call(site, &**provider, output_limit).await?;
    let has_call = |reply: &Reply| reply.calls.iter().any(|call| call.name == "echo");
    let retry_limit = info
        .max_output_tokens
        .max(output_limit * 2)
        .min(info.compute_output_ceiling())
        .min(info.context_window / 2);
    if reply.stop == Stop::Length && !has_call(&reply) && retry_limit > output_limit {
        output_limit = retry_limit;
        reply = request_tool_call(site, &**provider, output_limit).await?;
    }
    let error = match reply.stop {
        _ if has_call(&reply) => return Ok(()),
        Stop::Length => create_permanent_error(&format!(
            "the model spent its output limit of {output_limit} tokens before calling the tool \
             `echo`; raise `max_output_tokens`, or lower the model's reasoning effort"
        )),
        Stop::Refused => {
            ProviderError::new(ErrorKind::Blocked, "the model refused to call the tool `echo`")
        }
        _ => ProviderError::new(
            ErrorKind::NoToolSupport,
            "the model replied without calling the tool `echo`",
        ),
    };
    Err(error.into())
}

async fn request_tool_call(
    site: &SiteContext,
    provider: &dyn Provider,
    max_output_tokens: u32,
) -> Result<Reply, ProviderError> {
    const SCHEMA: &str =
        r#"{"type":"object","properties":{"word":{"type":"string"}},"required":["word"]}"#;
    let schema = RawValue::from_string(SCHEMA.into()).unwrap_or_default();
    let tool = ToolSpec { name: "echo".into(), description: "Repeats a word.".into(), schema };
    let prompt = Prompt { tools: vec![Arc::new(tool)], ..Prompt::default() };
    let messages = [Message::user("Call the echo tool with the word \"ready\".")];
    let mut cache = Cache::default();
    let mut ignore_delta = |_: &str| {};
    let request = Request::new(
        &site.id,
        &prompt,
        &messages,
        max_output_tokens,
        &mut cache,
        &mut ignore_delta,
    );

    let timeout = site.engine.limits.tool_time;
    let reply = tokio::time::timeout(timeout, call_provider(provider, request));
    let timeout_error = || {
        let message = format!("the model check timed out after {timeout:?} (`Limits::tool_time`)");
        ProviderError::new(ErrorKind::Connection, message)
    };
    reply.await.map_err(|_| timeout_error())?.map_err(|error| ProviderError {
        message: site.engine.secrets.to_masked(error.message),
        ..error
    })
}
