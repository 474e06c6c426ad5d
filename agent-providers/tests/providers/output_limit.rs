//! The limit on a reply's tokens.

use site_agent_core::model::Provider;
use site_agent_providers::{ConfigError, HttpModel};

use crate::settings::parse_variables;

#[test]
fn default_max_output_tokens_fits_model_and_preset() {
    for (expected_tokens, names) in [
        (32_000, "anthropic:claude-opus-5-6 anthropic:claude-opus-4-1 anthropic:claude-3-7-sonnet"),
        (32_000, "bedrock:us.anthropic.claude-sonnet-5 foundry:production vertex:claude-haiku-4-5"),
        (32_000, "openai:gpt-6-sol openai:o3 openai:gpt-4.1-mini azure:GPT-5.6 xai:grok-5"),
        (32_000, "gemini:models/gemini-2.5-flash vertex:gemini-4-neon deepseek:deepseek-v4-pro"),
        (32_000, "openrouter:anthropic/claude-opus-5 groq:openai/gpt-oss-120b mistral:magistral"),
        (
            16_384,
            "openai:gpt-4o-mini openai:ft:gpt-4o:cms openai:gpt-5.2-chat-latest azure:production",
        ),
        (8_192, "vertex:claude-3-5-haiku@20241022 gemini:gemini-2.0-flash gemini:gemma-3-27b-it"),
        (8_192, "deepseek:deepseek-chat groq:llama-4 mistral:ministral-3b azure-chat:production"),
        (8_192, "openrouter:qwen/qwen3 vllm:openai/gpt-oss-20b llama.cpp:claude-distill"),
        (4_096, "anthropic:claude-3-haiku openai:gpt-4-turbo openai:gpt-4o-2024-05-13"),
        (4_096, "azure-chat:gpt-35-turbo openai-chat:gpt-3.5-turbo"),
        (1_024, "ollama:qwen3:8b"),
    ] {
        for name in names.split(' ') {
            let model: HttpModel = name.parse().unwrap();
            assert_eq!(model.info().max_output_tokens, expected_tokens, "{name}");
            assert_eq!(model.info().default_output_tokens, Some(expected_tokens), "{name}");
            assert_eq!(model.max_output_tokens(expected_tokens).info().default_output_tokens, None);
        }
    }
}

#[test]
fn max_output_tokens_follows_variables() {
    for (variables, expected_tokens) in [
        ("ollama:qwen3;AGENT_CONTEXT=8,192", 2_048),
        ("vllm:qwen3;AGENT_CONTEXT=65536", 16_384),
        ("vllm:qwen3;AGENT_CONTEXT=262144", 32_000),
        ("anthropic:claude-opus-5;ANTHROPIC_API_KEY=k;AGENT_CONTEXT=32764", 8_191),
        ("openai:gpt-4o;OPENAI_API_KEY=k;AGENT_CONTEXT=1000000", 16_384),
        // Another server with the vendor's API.
        ("anthropic:qwen3;AGENT_BASE_URL=http://a.test", 8_192),
        ("openai-chat:gpt-oss-20b;AGENT_BASE_URL=http://a.test;AGENT_CONTEXT=131072", 8_192),
        ("openai-chat:claude-opus-5;AGENT_BASE_URL=http://a.test", 32_000),
        ("ollama:qwen3;AGENT_MAX_OUTPUT_TOKENS=3_000;AGENT_CONTEXT=8192", 3_000),
        ("openai:gpt-6-sol;OPENAI_API_KEY=k;AGENT_MAX_OUTPUT_TOKENS= 64,000 ", 64_000),
    ] {
        let model = parse_variables(&format!("AGENT_MODEL={variables}")).unwrap();
        assert_eq!(model.info().max_output_tokens, expected_tokens, "{variables}");
    }
}

#[test]
fn invalid_max_output_tokens_variable_is_rejected() {
    for value in ["0", "-1", "32k", "99999999999"] {
        let variables = format!("AGENT_MODEL=ollama:m;AGENT_MAX_OUTPUT_TOKENS={value}");
        assert_eq!(
            parse_variables(&variables).unwrap_err(),
            ConfigError::BadOutputLimit(value.into())
        );
    }
}
