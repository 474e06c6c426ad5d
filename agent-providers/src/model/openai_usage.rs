//! Token usage as reported by both OpenAI APIs and compatible servers.

use serde::Deserialize;
use site_agent_core::model::Usage;

/// Some gateways send the names of both APIs at once, which rules out serde's aliases.
#[derive(Deserialize)]
pub(super) struct TokenCounts {
    prompt_tokens: Option<u64>,
    input_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    output_tokens: Option<u64>,
    total_tokens: Option<u64>,
    prompt_cache_hit_tokens: Option<u64>,
    prompt_tokens_details: Option<TokenDetails>,
    input_tokens_details: Option<TokenDetails>,
    completion_tokens_details: Option<TokenDetails>,
    output_tokens_details: Option<TokenDetails>,
}

#[derive(Default, Deserialize)]
struct TokenDetails {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
    reasoning_tokens: Option<u64>,
}

impl TokenCounts {
    /// Counts are cumulative, so each replaces the previous value.
    pub(super) fn update_usage(self, usage: &mut Usage) {
        let input_details =
            self.prompt_tokens_details.or(self.input_tokens_details).unwrap_or_default();
        let output_details = self.completion_tokens_details.or(self.output_tokens_details);
        let input = self.prompt_tokens.or(self.input_tokens);
        // Some servers count reasoning only in the total.
        let derived_output =
            self.total_tokens.zip(input).map(|(total, input)| total.saturating_sub(input));
        let output = self.completion_tokens.or(self.output_tokens).max(derived_output);
        for (count, reported) in [
            (&mut usage.input_tokens, input),
            (&mut usage.output_tokens, output),
            (
                &mut usage.cache_read_tokens,
                input_details.cached_tokens.max(self.prompt_cache_hit_tokens),
            ),
            (&mut usage.cache_write_tokens, input_details.cache_write_tokens),
            (
                &mut usage.reasoning_tokens,
                output_details.and_then(|details| details.reasoning_tokens),
            ),
        ] {
            *count = reported.unwrap_or(*count);
        }
    }
}
