//! Request encoding.

use std::sync::Arc;
use std::time::Duration;

use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use site_agent_core::model::{Image, Message, Prompt, Reply, UserMessage};
use site_agent_providers::{HttpModel, ModelApi};

use crate::fixtures;
use crate::support::{
    KEY, TestConversation, build_call, build_path_schema, build_tool, sse_response, stall_body,
};

#[tokio::test]
async fn first_request_with_image_matches_each_api_format() {
    let schema = build_path_schema();
    let description = "Reads a page.";
    let cache = json!({"type": "ephemeral"});
    let url = "data:image/png;base64,cG5n";
    let anthropic = json!({
        "model": "m", "max_tokens": 100, "stream": true, "cache_control": cache,
        "tools": [{"name": "get_page", "description": description, "input_schema": schema}],
        "system": [{"type": "text", "text": "Be brief.", "cache_control": cache}],
        "messages": [{"role": "user", "content": [
            {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "cG5n"}},
            {"type": "text", "text": "Hi"},
        ]}],
    });
    let responses = json!({
        "model": "m", "max_output_tokens": 100, "stream": true, "instructions": "Be brief.",
        "store": false, "include": ["reasoning.encrypted_content"],
        "tools": [{
            "type": "function", "strict": false, "name": "get_page", "description": description,
            "parameters": schema,
        }],
        "input": [{"type": "message", "role": "user", "content": [
            {"type": "input_text", "text": "Hi"},
            {"type": "input_image", "detail": "auto", "image_url": url},
        ]}],
    });
    let chat = json!({
        "model": "m", "max_completion_tokens": 100, "stream": true,
        "stream_options": {"include_usage": true},
        "tools": [{
            "type": "function",
            "function": {"name": "get_page", "description": description, "parameters": schema},
        }],
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": [
                {"type": "text", "text": "Hi"},
                {"type": "image_url", "image_url": {"url": url}},
            ]},
        ],
    });
    let gemini = json!({
        "generationConfig": {"maxOutputTokens": 100},
        "tools": [{"functionDeclarations":
            [{"name": "get_page", "description": description, "parametersJsonSchema": schema}]}],
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "contents": [{"role": "user", "parts":
            [{"inlineData": {"mimeType": "image/png", "data": "cG5n"}}, {"text": "Hi"}]}],
    });
    for (api, expected) in ModelApi::ALL.iter().zip([anthropic, responses, chat, gemini]) {
        let mut conversation = TestConversation::new(api);
        let images = vec![Image::new("image/png", b"png")];
        conversation.messages =
            vec![Message::User(Arc::new(UserMessage { text: "Hi".into(), images }))];
        assert_eq!(conversation.capture_request().await, expected);
    }
}

#[tokio::test]
async fn minimal_request_has_no_empty_fields() {
    for &api in ModelApi::ALL {
        let mut conversation = TestConversation::new(api);
        conversation.prompt = Prompt::default();
        conversation.messages = vec![Message::user("")];
        let request = conversation.capture_request().await.to_string();
        for forbidden in ["tools", "system", "instructions", "\"\"", "[]"] {
            assert!(!request.contains(forbidden), "{request}");
        }
    }
}

async fn capture_schema_request(schema: &Value, mut conversation: TestConversation) -> Value {
    conversation.prompt = Prompt { output_schema: to_raw_value(schema).ok(), ..Prompt::default() };
    conversation.capture_request().await
}

#[tokio::test]
async fn output_schema_is_sent_in_native_field_or_system_prompt() {
    let schema = build_path_schema();
    for (api, pointer) in [
        ("openai", "/text/format/schema"),
        ("openai-chat", "/response_format/json_schema/schema"),
        ("ollama", "/response_format/json_schema/schema"),
        ("gemini", "/generationConfig/responseJsonSchema"),
    ] {
        assert_eq!(
            capture_schema_request(&schema, TestConversation::new(api)).await.pointer(pointer),
            Some(&schema)
        );
    }
    let request = capture_schema_request(&schema, TestConversation::new("deepseek")).await;
    assert_eq!(request["response_format"], json!({"type": "json_object"}));
    assert!(request["messages"][0]["content"].as_str().unwrap().ends_with(&schema.to_string()));
}

#[tokio::test]
async fn anthropic_output_schema_is_converted_to_supported_subset() {
    let object = |field: Value| json!({"type": "object", "properties": {"minimum": field}});
    let model = HttpModel::anthropic("m").key(KEY);
    let model = model.option("output_config", json!({"effort": "low"})).unwrap();
    let bounded = object(json!({"type": "integer", "minimum": 0}));
    let mut strict = object(json!({"type": "integer", "description": "(minimum: 0)"}));
    strict["additionalProperties"] = json!(false);
    assert_eq!(
        capture_schema_request(&bounded, TestConversation::with_model(model)).await["output_config"],
        json!({"effort": "low", "format": {"type": "json_schema", "schema": strict}})
    );
    for unsupported_schema in
        [json!({"type": "object", "additionalProperties": {"type": "string"}}), json!({})]
    {
        let request =
            capture_schema_request(&object(unsupported_schema), TestConversation::new("anthropic"))
                .await;
        assert!(request.get("output_config").is_none());
        assert!(request["system"][0]["text"].as_str().unwrap().contains("JSON Schema"));
    }
}

#[tokio::test]
async fn openrouter_gets_cache_control_only_for_anthropic_models() {
    for (model, expects_cache_control) in
        [("anthropic/claude-haiku-4.5", true), ("openai/gpt-5", false)]
    {
        let model = format!("openrouter:{model}").parse::<HttpModel>().unwrap().key(KEY);
        assert_eq!(
            TestConversation::with_model(model)
                .capture_request()
                .await
                .get("cache_control")
                .is_some(),
            expects_cache_control
        );
    }
}

#[tokio::test]
async fn requests_of_30_call_run_share_90_percent_prefix() {
    for &api in ModelApi::ALL {
        let mut conversation = TestConversation::new(api);
        conversation.prompt.system = "s".repeat(2048);
        conversation.prompt.tools = (0..20)
            .map(|index| build_tool(&format!("tool_{index}"), &build_path_schema()))
            .collect();
        let mut previous = Vec::new();
        let mut repeated = 0;
        let mut total = 0;
        for _ in 0..=30 {
            let reply = conversation
                .send_with_response(sse_response(&fixtures::build_events(api, "sig")))
                .await
                .unwrap();
            conversation.record_reply(&reply, &"r".repeat(1030));
            let bytes = conversation.get_last_request().bytes;
            repeated += bytes
                .iter()
                .zip(&previous)
                .take_while(|(byte, previous_byte)| byte == previous_byte)
                .count();
            total += bytes.len();
            previous = bytes;
        }
        assert!(repeated * 10 >= total * 9, "{api}: {repeated} of {total}");
    }
}

#[tokio::test]
async fn earlier_messages_are_not_reencoded() {
    for &api in ModelApi::ALL {
        let mut conversation = TestConversation::new(api);
        let first = conversation.capture_request().await;
        // Core never changes earlier messages. Doing so here shows that the bytes come from the
        // cache.
        conversation.messages[0] = Message::user("Changed");
        conversation.prompt.system = "Changed".into();
        assert_eq!(conversation.capture_request().await, first);
    }
}

#[tokio::test]
async fn incremental_encoding_equals_full_encoding() {
    let mut rng = fastrand::Rng::with_seed(11);
    let long = "long ".repeat(700);
    let texts = ["", " ", &long, "\"}]\\\n\0\u{2028}🙂", "[", "{", r#"{"a":[1]}"#];
    for api in ["anthropic", "openai", "openai-chat", "gemini", "mistral", "deepseek"] {
        for _ in 0..30 {
            let mut conversation = TestConversation::new(api);
            for _ in 0..8 {
                let [first_text, second_text, third_text] =
                    [(); 3].map(|()| texts[rng.usize(..texts.len())]);
                let calls = (0..rng.u8(..3))
                    .map(|index| {
                        build_call(&format!("{first_text}{index}"), second_text, third_text)
                    })
                    .collect();
                match rng.u8(..3) {
                    0 => conversation.messages.push(Message::user(first_text)),
                    1 => conversation.record_reply(
                        &Reply { text: first_text.into(), calls, ..Reply::default() },
                        second_text,
                    ),
                    _ => _ = conversation.capture_request().await,
                }
            }
            let incremental_request = conversation.capture_request().await;
            conversation.clear_cache();
            assert_eq!(conversation.capture_request().await, incremental_request);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn cancelled_request_can_be_resent() {
    for &api in ModelApi::ALL {
        let mut conversation = TestConversation::new(api);
        let first = conversation.capture_request().await;
        let pending_request = conversation.send_with_response(stall_body(sse_response(&[])));
        tokio::time::timeout(Duration::from_secs(1), pending_request).await.unwrap_err();
        assert_eq!(conversation.capture_request().await, first);
    }
}

#[tokio::test]
async fn request_encoding_preserves_any_text() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut conversation = TestConversation::new("openai");
    let character = |rng: &mut fastrand::Rng| match rng.u8(..8) {
        0 => rng.char(..='#'),
        1 => rng.char('['..=']'),
        2 => rng.char(..),
        3 => rng.char('~'..='ÿ'),
        _ => rng.alphanumeric(),
    };
    let texts: Vec<String> =
        (0..2000).map(|_| (0..rng.u8(..40)).map(|_| character(&mut rng)).collect()).collect();
    let reply = Reply { calls: vec![build_call("a", "f", "{}")], ..Reply::default() };
    texts.iter().for_each(|text| conversation.record_reply(&reply, text));
    let request = conversation.capture_request().await;
    let items = fixtures::get_history(ModelApi::OpenAiResponses, &request);
    assert!(items.iter().filter_map(|item| item["output"].as_str()).eq(&texts));
}

#[test]
fn portable_schema_writes_tuples_for_openai_and_xai() {
    let members = json!([{"type": "integer"}, {}]);
    for keyword in ["prefixItems", "items"] {
        let pair = json!({"type": ["array", "null"], keyword: members});
        let portable = site_agent_core::portable_schema(&json!({"properties": {"pair": pair}}));
        let expected = json!({"type": "array", "prefixItems": members, "items": {}});
        assert_eq!(portable.unwrap()["properties"]["pair"], expected);
    }
}

#[tokio::test]
async fn request_prefix_is_independent_of_earlier_conversations() {
    let changes: [fn(&mut TestConversation); 6] = [
        |_| {},
        |conversation| conversation.prompt.system.push('!'),
        |conversation| conversation.prompt.tools[0] = build_tool("get_post", &build_path_schema()),
        |conversation| {
            conversation.prompt.output_schema =
                serde_json::value::to_raw_value(&build_path_schema()).ok()
        },
        |conversation| conversation.prompt.tools.clear(),
        |conversation| {
            conversation.model =
                conversation.model.clone().base_url("https://api.deepseek.com").unwrap()
        },
    ];
    for api in ["anthropic", "gemini", "openai-chat", "openai-responses"] {
        let mut reused = TestConversation::new(api);
        for count in 1..=changes.len() {
            let mut fresh = TestConversation::new(api);
            changes[..count].iter().for_each(|change| change(&mut fresh));
            changes[count - 1](&mut reused);
            reused.clear_cache();
            assert_eq!(
                reused.capture_request().await,
                fresh.capture_request().await,
                "{api}, change {count}"
            );
        }
    }
}
