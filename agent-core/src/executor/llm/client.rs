//! `ModelClient`, which requests one reply with token reservation, retries and model fallback.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tracing::Instrument;

use crate::domain::reason::{Cause, Reason};
use crate::domain::usage::Spend;
use crate::executor::context::RunContext;
use crate::executor::images::trial::ImageTrial;
use crate::executor::interrupt::Interrupt;
use crate::executor::llm::failure::{
    compute_retry_delay, create_reasoning_reason, to_failure_reason,
};
use crate::executor::llm::ledger::Ledger;
use crate::executor::llm::reservation::{TokenDemand, load_run_capacity, reserve_tokens};
use crate::executor::llm::transcript::{
    TokenEstimate, Transcript, measure_prompt_bytes, measure_reply_bytes,
};
use crate::executor::llm::usage_tracker::UsageTracker;
use crate::executor::telemetry::ModelCallSpan;
use crate::model::{
    Cache, CallProgress, ErrorKind, ModelInfo, Prompt, ProviderError, Reply, Request, Stop, Usage,
};
use crate::runtime::engine::Engine;
use crate::runtime::model_registry::{Model, call_provider, create_permanent_error};
use crate::service::budget::settle_meter;

/// The smallest output limit with which a model can give a useful reply.
const MIN_OUTPUT_TOKENS: u64 = 64;
const MAX_REPLY_BYTES: u64 = 16 * 1024 * 1024;

/// A reply whose spend the caller must settle in its ledger.
pub(crate) struct ModelReply {
    pub reply: Reply,
    pub cost: u64,
    /// Names the budget that truncated the reply, if one did.
    pub budget_reason: Option<Box<Reason>>,
}

/// The outcome of one request.
enum RequestOutcome {
    Reply(ModelReply),
    /// The reply reached its output limit before any text or call.
    AllReasoning,
    Failed(ProviderError),
}

pub(crate) struct ModelClient {
    model: Arc<Model>,
    prompt: Prompt,
    prompt_bytes: u64,
    cache: Cache,
    /// The models that have failed in this attempt.
    failed_models: Vec<Arc<Model>>,
    /// The token count of a request that the provider rejected as too long. It caps the declared
    /// context window.
    overflow_tokens: Option<u64>,
    usage_tracker: UsageTracker,
    /// Replaces the ledger's transcript after the provider has rejected a request with images.
    image_trial: Option<Box<ImageTrial>>,
}

impl ModelClient {
    pub(crate) fn new(model: Arc<Model>, prompt: Prompt) -> Self {
        let prompt_bytes = measure_prompt_bytes(&prompt);
        Self {
            model,
            prompt,
            prompt_bytes,
            cache: Cache::default(),
            failed_models: Vec::new(),
            overflow_tokens: None,
            usage_tracker: UsageTracker::default(),
            image_trial: None,
        }
    }

    pub(crate) fn get_model_info(&self) -> &ModelInfo {
        self.model.provider.info()
    }

    /// Returns the maximum tokens of a request and its reply together.
    pub(crate) fn get_context_window(&self) -> u64 {
        u64::from(self.get_model_info().context_window)
            .min(self.overflow_tokens.unwrap_or(u64::MAX))
    }

    pub(crate) fn record_context_overflow(&mut self, transcript: &Transcript) {
        self.overflow_tokens =
            Some(self.estimate_request_tokens(transcript).expected.min(self.get_context_window()));
    }

    /// Must be called after any transcript change other than an append.
    pub(crate) fn reset_cache(&mut self) {
        self.cache = Cache::default();
        self.image_trial = None;
    }

    /// Returns the notes that replaced rejected images in the last request. The caller must append
    /// them to the transcript before the reply.
    pub(crate) fn take_image_notes(&mut self) -> &'static [&'static str] {
        self.image_trial.take().map_or(&[], |trial| trial.notes)
    }

    /// Returns the conversation's token count after the last reply, if its `usage` sums several
    /// requests and so overstates it.
    pub(crate) fn compute_context_tokens(&self, usage: &Usage) -> Option<u64> {
        let repeated_tokens = self.usage_tracker.progress.repeated_input_tokens;
        (1..usage.input_tokens)
            .contains(&repeated_tokens)
            .then(|| (usage.input_tokens - repeated_tokens).saturating_add(usage.output_tokens))
    }

    /// Prepares to repeat a rejected request without some of its images, if a trial is left.
    pub(crate) fn start_image_trial(&mut self, transcript: &Transcript) -> bool {
        if let Some(trial) = ImageTrial::create_next(transcript, self.image_trial.as_deref()) {
            self.reset_cache();
            self.image_trial = Some(trial);
            return true;
        }
        false
    }

    pub(crate) fn estimate_request_tokens(&self, transcript: &Transcript) -> TokenEstimate {
        transcript.estimate_size(self.prompt_bytes)
    }

    /// Returns the spend of a request whose future was dropped.
    pub(crate) fn estimate_interrupted_spend(&self) -> Spend {
        self.compute_spend(self.usage_tracker.estimate_usage())
    }

    /// Requests a reply. Every request that gives none is settled in `ledger`.
    pub(crate) async fn request_reply(
        &mut self,
        cx: &RunContext,
        ledger: &mut impl Ledger,
    ) -> Result<ModelReply, Interrupt> {
        let mut retry_count = 0;
        // The output limit that an earlier reply spent on reasoning.
        let mut exhausted_limit = None;
        let mut span = ModelCallSpan::default();
        loop {
            let delay = match self
                .request_reply_once(cx, ledger, exhausted_limit, &mut span)
                .await?
            {
                RequestOutcome::Reply(reply) if reply.reply.stop != Stop::Refused => {
                    return Ok(reply);
                }
                RequestOutcome::Reply(refusal) => {
                    if !self.start_image_trial(ledger.get_transcript()) {
                        // The images were not the cause, so they are kept.
                        self.reset_cache();
                        return Ok(refusal);
                    }
                    let spend = Spend { usage: refusal.reply.usage, cost: refusal.cost };
                    drop(refusal);
                    ledger.record_spend(spend).await?;
                    continue;
                }
                RequestOutcome::AllReasoning => {
                    let output_limit = self.usage_tracker.output_limit;
                    if exhausted_limit.replace(output_limit).is_some() {
                        return Err(create_reasoning_reason(output_limit).into());
                    }
                    continue;
                }
                RequestOutcome::Failed(error) => {
                    if let Some(delay) = compute_retry_delay(cx, &error, retry_count) {
                        delay
                    } else if let Some(output_limit) = exhausted_limit
                        && matches!(error.kind, ErrorKind::BadRequest | ErrorKind::ContextTooLong)
                    {
                        // Only the limit has changed, so it exceeds the model's maximum.
                        return Err(create_reasoning_reason(output_limit).into());
                    } else if (error.is_body_too_large
                        || matches!(error.kind, ErrorKind::BadRequest | ErrorKind::Blocked))
                        && self.start_image_trial(ledger.get_transcript())
                    {
                        continue;
                    } else if error.kind != ErrorKind::Blocked
                        && self.switch_to_fallback(&cx.engine)
                    {
                        retry_count = 0;
                        exhausted_limit = None;
                        span = ModelCallSpan::default();
                        continue;
                    } else {
                        return Err(to_failure_reason(&cx.engine, &error).into());
                    }
                }
            };
            retry_count += 1;
            cx.active_run.run_until_cancelled(pin!(tokio::time::sleep(delay))).await?;
        }
    }

    async fn request_reply_once(
        &mut self,
        cx: &RunContext,
        ledger: &mut impl Ledger,
        exhausted_limit: Option<u64>,
        span: &mut ModelCallSpan,
    ) -> Result<RequestOutcome, Interrupt> {
        let mut demand =
            self.compute_demand(select_transcript(&self.image_trial, ledger), exhausted_limit)?;
        // The ledger reserves first, so that the meter's reservation is settled after a crash.
        let trial_transcript = self.image_trial.as_ref().map(|trial| &trial.transcript);
        let mut grant =
            reserve_tokens(cx, ledger, &self.model, &mut demand, trial_transcript).await?;
        self.usage_tracker = UsageTracker {
            expected_input_tokens: demand.input.expected,
            output_limit: grant.output_tokens,
            ..UsageTracker::default()
        };
        if let (Some(meter), Some(call)) = (&cx.engine.meter, &grant.metered_call)
            && let Err(error) = cx.engine.host.call("Meter::reserve", meter.reserve(call)).await
        {
            ledger.record_spend(Spend::default()).await?;
            return Err(Reason::new(Cause::MonthlyTokens, error.to_string()).into());
        }

        let mut result = {
            let UsageTracker { progress, streamed_bytes, .. } = &mut self.usage_tracker;
            let is_streamed = ledger.is_streamed();
            let mut on_text = |text: &str| {
                *streamed_bytes += text.len() as u64;
                if is_streamed {
                    cx.active_run.update(|output| output.text.push_str(text));
                }
            };
            let messages = select_transcript(&self.image_trial, ledger).messages();
            let max_output = u32::try_from(grant.output_tokens).unwrap_or(u32::MAX);
            let provider = &*self.model.provider;
            let request = Request {
                unreserved_tokens: load_run_capacity(cx)
                    .unreserved
                    .min(ledger.get_unreserved_tokens()),
                progress: Some(progress),
                ..Request::new(
                    &cx.scope.site,
                    &self.prompt,
                    messages,
                    max_output,
                    &mut self.cache,
                    &mut on_text,
                )
            };
            let request_span = span.start_request(cx, provider.info(), &request);
            let provider_call = pin!(call_provider(provider, request).instrument(request_span));
            cx.active_run.run_until_cancelled(provider_call).await
        };

        let tracker = &mut self.usage_tracker;
        let usage = match &mut result {
            Ok(Ok(reply)) => {
                if reply.usage == Usage::default() {
                    // The estimate is capped at the output limit, which reasoning has used up.
                    tracker.progress.unreported_bytes = if is_all_reasoning(reply) {
                        u64::MAX
                    } else {
                        measure_reply_bytes(&reply.text, &reply.calls)
                    };
                    reply.usage = tracker.estimate_usage();
                }
                reply.usage
            }
            Ok(Err(error)) if !tracker.has_progress() && error.kind != ErrorKind::BadReply => {
                Usage::default()
            }
            // A provider bills for a started reply even if it does not arrive.
            _ => tracker.estimate_usage(),
        };
        tracker.progress = CallProgress { usage, unreported_bytes: 0, ..tracker.progress };
        let spend = self.compute_spend(usage);
        let result = result.map(check_reply_size);
        span.end_request(cx, usage, result.as_ref().ok());
        cx.used_tokens.fetch_add(usage.tokens().min(1 << 44), Relaxed);
        let metered_call = grant.metered_call.take();
        let budget_reason = grant.budget_reason.take();
        drop(grant);
        settle_meter(&cx.engine, metered_call.map(|call| *call), spend).await;
        let outcome = match result {
            Ok(Ok(reply)) if !is_all_reasoning(&reply) => {
                let budget_reason = budget_reason.filter(|_| reply.stop == Stop::Length);
                return Ok(RequestOutcome::Reply(ModelReply {
                    reply,
                    cost: spend.cost,
                    budget_reason,
                }));
            }
            Ok(Ok(_)) => budget_reason
                .map_or(Ok(RequestOutcome::AllReasoning), |reason| Err(Interrupt::End(*reason))),
            Ok(Err(error)) => Ok(RequestOutcome::Failed(error)),
            Err(cancel_reason) => Err(cancel_reason.into()),
        };
        ledger.record_spend(spend).await?;
        outcome
    }

    /// Computes the tokens to request within the context window. After a reply that spent
    /// `exhausted_limit` on reasoning, the output limit is the model's ceiling.
    fn compute_demand(
        &self,
        transcript: &Transcript,
        exhausted_limit: Option<u64>,
    ) -> Result<TokenDemand, Reason> {
        let info = self.get_model_info();
        let input = self.estimate_request_tokens(transcript);
        let window_capacity = u64::from(info.context_window).saturating_sub(input.expected);
        if window_capacity < MIN_OUTPUT_TOKENS {
            let message = format!(
                "The conversation outgrew the model's window of {} tokens.",
                info.context_window
            );
            return Err(Reason::new(Cause::ContextWindow, message));
        }
        let Some(exhausted_limit) = exhausted_limit else {
            let preferred_output = window_capacity.min(info.max_output_tokens.into());
            return Ok(TokenDemand::new(input, preferred_output, MIN_OUTPUT_TOKENS));
        };
        // A limit that is only slightly higher would most likely be spent in the same way.
        let min_output = exhausted_limit + exhausted_limit.div_ceil(2);
        let preferred_output = window_capacity.min(info.compute_output_ceiling().into());
        if preferred_output < min_output {
            return Err(create_reasoning_reason(exhausted_limit));
        }
        Ok(TokenDemand::new(input, preferred_output, min_output))
    }

    fn compute_spend(&self, usage: Usage) -> Spend {
        Spend { usage, cost: self.model.compute_cost(&usage) }
    }

    /// Switches to the fallback model for the rest of the attempt. Returns `false` if there is
    /// none, or if it has already failed: fallbacks may form a cycle.
    fn switch_to_fallback(&mut self, engine: &Engine) -> bool {
        let fallback =
            self.model.fallback.as_deref().and_then(|name| engine.models.get(Some(name)).ok());
        self.failed_models.push(self.model.clone());
        let Some(fallback) = fallback.filter(|fallback| {
            !self.failed_models.iter().any(|model| Arc::ptr_eq(model, fallback))
        }) else {
            return false;
        };
        self.model = fallback.clone();
        self.reset_cache();
        true
    }
}

fn select_transcript<'a>(
    image_trial: &'a Option<Box<ImageTrial>>,
    ledger: &'a impl Ledger,
) -> &'a Transcript {
    image_trial.as_ref().map_or(ledger.get_transcript(), |trial| &trial.transcript)
}

fn is_all_reasoning(reply: &Reply) -> bool {
    reply.stop == Stop::Length && reply.calls.is_empty() && reply.text.trim_start().is_empty()
}

fn check_reply_size(reply: Result<Reply, ProviderError>) -> Result<Reply, ProviderError> {
    let reply = reply?;
    let byte_count = measure_reply_bytes(&reply.text, &reply.calls);
    if byte_count > MAX_REPLY_BYTES {
        let message = format!("it is larger than the limit of 16 MiB ({byte_count} bytes)");
        return Err(create_permanent_error(&message));
    }
    Ok(reply)
}
