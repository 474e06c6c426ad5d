//! Reasoning that a server leaves in a reply's text.

use serde_json::{Value, json};
use site_agent_core::model::Stop;
use site_agent_providers::ModelApi;
use site_agent_providers::http::HttpResponse;

use crate::support::{TestConversation, json_response, sse_response};

fn build_stream(api: ModelApi, deltas: &[&str], stop: Stop) -> HttpResponse {
    let select_reason = |done, truncated| if stop == Stop::Done { done } else { truncated };
    let build_delta = |text: &&str| match api {
        ModelApi::Anthropic => {
            json!({"type": "content_block_delta", "index": 0, "delta": {"text": text}})
        }
        ModelApi::OpenAiResponses => json!({"type": "response.output_text.delta", "delta": text}),
        ModelApi::Gemini => json!({"candidates": [{"content": {"parts": [{"text": text}]}}]}),
        _ => json!({"choices": [{"delta": {"content": text}}]}),
    };
    let mut events: Vec<Value> = deltas.iter().map(build_delta).collect();
    events.push(match api {
        ModelApi::Anthropic => {
            let reason = select_reason("end_turn", "max_tokens");
            json!({"type": "message_delta", "delta": {"stop_reason": reason}})
        }
        ModelApi::OpenAiResponses => {
            json!({"type": select_reason("response.completed", "response.incomplete"), "response": {}})
        }
        ModelApi::Gemini => {
            json!({"candidates": [{"finishReason": select_reason("STOP", "MAX_TOKENS")}]})
        }
        _ => json!({"choices": [{"finish_reason": select_reason("stop", "length")}]}),
    });
    sse_response(&events)
}

fn build_text_response(api: ModelApi, text: &str) -> HttpResponse {
    let body = match api {
        ModelApi::Anthropic => json!({"content": [{"type": "text", "text": text}]}),
        ModelApi::OpenAiResponses => {
            json!({"output": [{"type": "message", "content": [{"text": text}]}]})
        }
        ModelApi::Gemini => {
            json!({"candidates": [{"content": {"parts": [{"text": text}]}, "finishReason": "STOP"}]})
        }
        _ => json!({"choices": [{"message": {"content": text}}]}),
    };
    json_response(200, &body)
}

/// Returns the reply's text and the concatenated deltas.
async fn read_reply(api: ModelApi, response: HttpResponse) -> (String, String) {
    let mut conversation = TestConversation::new(api);
    (conversation.send_with_response(response).await.unwrap().text, conversation.streamed_text)
}

/// Checks every API without streaming, with one delta a character, and with one split at each
/// character boundary.
async fn assert_answer(text: &str, expected: &str, expected_deltas: &str) {
    let characters: Vec<_> = text.split_inclusive(|_| true).collect();
    for &api in ModelApi::ALL {
        let actual = read_reply(api, build_text_response(api, text)).await;
        assert_eq!(actual, (expected.into(), expected.into()), "{api}");
        let actual = read_reply(api, build_stream(api, &characters, Stop::Done)).await;
        assert_eq!(actual, (expected.into(), expected_deltas.into()), "{api}");
    }
    let api = ModelApi::OpenAiChat;
    for (offset, _) in text.char_indices() {
        let deltas = [&text[..offset], &text[offset..]];
        let actual = read_reply(api, build_stream(api, &deltas, Stop::Done)).await;
        assert_eq!(actual, (expected.into(), expected_deltas.into()), "{deltas:?}");
    }
}

#[tokio::test]
async fn reasoning_block_is_neither_streamed_nor_returned() {
    for text in [
        "<think>plan</think>Answer",
        "\n<think>\npläne <b>\n</think>\n\nAnswer",
        "<think></think> <think>plan</think>\nAnswer",
        "<think>It ends with `</think>`, so.</think>Answer",
        "<thinking> plan </thinking> Answer",
        "<thought>plan</thought>Answer",
        "<reasoning>plan</reasoning>Answer",
        "<seed:think>plan</seed:think>Answer",
        "<mm:think>plan</mm:think>Answer",
        "[THINK]plan[/THINK]Answer",
        "◁think▷plan◁/think▷Answer",
        "<|channel>thought\nplan<channel|>Answer",
        "<|channel|>analysis<|message|>plan<|end|><|start|>assistant<|channel|>final<|message|>Answer",
    ] {
        assert_answer(text, "Answer", "Answer").await;
    }
    assert_answer("One.<think>a</think><think>b</think> Two", "One. Two", "One. Two").await;
    assert_answer("One\n<think>plan</think>Two", "One\nTwo", "One\nTwo").await;
    assert_answer("<think>\nnever closed", "", "").await;
}

#[tokio::test]
async fn reasoning_with_only_a_closing_tag_is_removed_from_the_final_text() {
    for text in [
        "plan\n</think>\n\nAnswer",
        "plan</think>Answer",
        "A plan. </think> Answer",
        "No ```json fence, a 5\" nail and `<think>`.\n</think>\nAnswer",
        "Draft:\n```\nx\n```\n</think>\nAnswer",
        "</mm:think>Answer",
    ] {
        assert_answer(text, "Answer", text).await;
    }
}

#[tokio::test]
async fn mention_of_a_reasoning_tag_loses_no_text() {
    for text in [
        "Models write `<think>` and then `</think>`.",
        "Models wrap it as <think>plan</think> Then they answer.",
        "The </think> tag ends it, as does \"</think>\" or (</think>).",
        "It ends with </think>\nThen comes the answer.",
        "Example:\n```xml\n<think>\nplan\n</think>\n```\nThat is all.",
        "Example:\n~~~\n</think>\n~~~",
        "Example:\n\n    </think>\n\nThat is all.",
        "<think> is a tag.",
        "<think> and </think> enclose reasoning.",
        "</think> closes the block.",
        "Tags:\n<think>\nThat is all.",
        "使用</think>标签",
        r#"{"body": "A \"plan\".<think>x</think>\n</think>\nText"}"#,
        "<answer>\n<reasoning>Because.</reasoning>\n</answer>",
        "  [link](/a) <b>bold</b>.<thi",
        "<",
    ] {
        assert_answer(text, text, text).await;
    }
}

#[tokio::test]
async fn reasoning_truncated_by_the_token_limit_is_removed() {
    for &api in ModelApi::ALL {
        for (text, expected) in [("<think> plan</thi", ""), ("One\n<think>plan", "One\n")] {
            let actual = read_reply(api, build_stream(api, &[text], Stop::Length)).await;
            assert_eq!(actual, (expected.into(), expected.into()), "{api}");
        }
    }
}

#[tokio::test]
async fn removing_reasoning_keeps_signatures_on_their_text_parts() {
    let parts = json!([
        {"text": "<think>pl"},
        {"text": "an</think>One", "thoughtSignature": "c2ln"},
        {"text": " two"},
    ]);
    let body = json!({"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]});
    let mut conversation = TestConversation::new(ModelApi::Gemini);
    let reply = conversation.send_with_response(json_response(200, &body)).await.unwrap();
    conversation.record_reply(&reply, "");
    let expected = json!([{"text": "One", "thoughtSignature": "c2ln"}, {"text": " two"}]);
    assert_eq!(conversation.capture_request().await["contents"][1]["parts"], expected);
}

#[tokio::test]
async fn reasoning_removal_is_independent_of_delta_boundaries() {
    let fragments = [
        "<think>",
        "</think>",
        "◁think▷",
        "◁/think▷",
        "[THINK]",
        "<",
        "◁",
        "\n",
        " ",
        ".",
        "`",
        "```",
        "\"",
        "\\",
        "é",
        "Word",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let api = ModelApi::OpenAiChat;
    for _ in 0..1_000 {
        let text: String = (0..rng.usize(..12)).map(|_| rng.choice(fragments).unwrap()).collect();
        let (expected, _) = read_reply(api, build_text_response(api, &text)).await;
        let deltas: Vec<_> = text.split_inclusive(|_| rng.u8(..3) == 0).collect();
        let (actual, emitted) = read_reply(api, build_stream(api, &deltas, Stop::Done)).await;
        assert_eq!(actual, expected, "{deltas:?}");
        assert!(emitted.ends_with(&actual), "{deltas:?}");
    }
}
