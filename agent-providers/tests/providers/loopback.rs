//! The built-in client, against a server on loopback.

use site_agent_core::model::ErrorKind;
use site_agent_providers::{HttpModel, ModelApi};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::fixtures;
use crate::support::{KEY, TestConversation, encode_sse};

/// Accepts one connection, gives each request on it the next response, and returns their heads.
pub async fn serve_responses(responses: Vec<String>) -> (String, JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/private-path", listener.local_addr().unwrap());
    let server = tokio::spawn(async move {
        let mut socket = BufReader::new(listener.accept().await.unwrap().0);
        drop(listener);
        let mut heads = String::new();
        for response in responses {
            let mut head = String::new();
            while socket.read_line(&mut head).await.unwrap() > 2 {}
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
            socket.read_exact(&mut vec![0; length.unwrap().parse().unwrap()]).await.unwrap();
            socket.write_all(response.as_bytes()).await.unwrap();
            heads += &head;
        }
        heads
    });
    (url, server)
}

async fn start_conversation(responses: Vec<String>) -> (TestConversation, JoinHandle<String>) {
    let (url, server) = serve_responses(responses).await;
    let model = HttpModel::openai_chat("m").base_url(&url).unwrap().key(KEY);
    (TestConversation { model, ..TestConversation::new("openai-chat") }, server)
}

fn build_stream_response() -> String {
    let body = encode_sse(&fixtures::build_events(ModelApi::OpenAiChat, "sig"));
    let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked";
    format!("{head}\r\n\r\n{:x}\r\n{body}\r\n0\r\n\r\n", body.len())
}

#[tokio::test]
async fn consecutive_requests_reuse_one_connection() {
    let (mut conversation, server) = start_conversation(vec![build_stream_response(); 3]).await;
    for _ in 0..3 {
        let reply = conversation.send().await.unwrap();
        assert_eq!(reply.calls, fixtures::expected_calls());
        conversation.record_reply(&reply, "ok");
    }
    assert_eq!(server.await.unwrap().matches(&format!("authorization: Bearer {KEY}")).count(), 3);
}

#[tokio::test]
async fn model_redirect_is_not_followed() {
    let redirect = "HTTP/1.1 302 Moved\r\nlocation: /elsewhere\r\ncontent-length: 0\r\n\r\n";
    let (mut conversation, _server) =
        start_conversation(vec![redirect.into(), build_stream_response()]).await;
    let error = conversation.send().await.unwrap_err();
    assert!(error.message.contains("redirect") && !error.retryable, "{error}");
}

#[tokio::test]
async fn dropped_connection_error_is_retryable_and_omits_url() {
    for byte_count in [0, 400] {
        let (mut conversation, _server) =
            start_conversation(vec![build_stream_response()[..byte_count].into()]).await;
        let error = conversation.send().await.unwrap_err();
        assert_eq!((error.kind, error.retryable), (ErrorKind::Connection, true));
        assert!(!error.message.contains("private-path"), "{error}");
    }
}
