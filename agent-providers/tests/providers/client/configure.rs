//! A host's own reqwest settings.

use site_agent_core::model::ErrorKind;
use site_agent_providers::HttpModel;
use site_agent_providers::http::reqwest::{self, Certificate, ClientBuilder, Proxy};
use site_agent_providers::http::{DefaultClient, Url};

use super::servers::{
    Identity, build_tls_acceptor, generate_identity, start_socks_proxy, start_tls_echo_server,
};
use super::{read_text, send_post};
use crate::support::{KEY, TestConversation};
use crate::web::{TestServer, build_raw_response};

fn trust_only(builder: ClientBuilder, identity: &Identity) -> ClientBuilder {
    builder.tls_certs_only([Certificate::from_der(identity.cert.der()).unwrap()])
}

#[tokio::test]
async fn configured_roots_are_trusted_and_http2_is_negotiated() {
    let identity = generate_identity("127.0.0.1");
    let client = DefaultClient::configure(|builder| trust_only(builder, &identity)).unwrap();
    for (protocol, version) in [("h2", "HTTP/2.0"), ("http/1.1", "HTTP/1.1")] {
        let address = start_tls_echo_server(build_tls_acceptor(&identity, None, &[protocol])).await;
        let url = format!("https://{address}/private-path").parse().unwrap();
        // Larger than HTTP/2's initial flow-control window.
        let chunks = vec!["a".into(), "".into(), vec![b'b'; 200_000].into(), "c".into()];
        let text = read_text(send_post(&client, &url, chunks).await.unwrap()).await;
        assert!(text == format!("{version} \"200002\" a{}c", "b".repeat(200_000)), "{text:.40}");

        let other = generate_identity("127.0.0.1");
        let untrusting = DefaultClient::configure(|builder| trust_only(builder, &other)).unwrap();
        let error = format!("{:?}", send_post(&untrusting, &url, vec![]).await.unwrap_err());
        assert!(error.contains("InvalidCertificate") && !error.contains("private-path"), "{error}");
    }
}

#[tokio::test]
async fn configured_client_certificate_is_sent_through_socks_proxy() {
    let server_identity = generate_identity("model.test");
    let client_identity = generate_identity("cms.test");
    let acceptor = build_tls_acceptor(&server_identity, Some(&client_identity), &["h2"]);
    let proxy = start_socks_proxy(start_tls_echo_server(acceptor).await.port()).await;
    let pem = client_identity.cert.pem() + &client_identity.signing_key.serialize_pem();
    let client = DefaultClient::configure(|builder| {
        trust_only(builder, &server_identity)
            .identity(reqwest::Identity::from_pem(pem.as_bytes()).unwrap())
            .proxy(Proxy::all(&proxy).unwrap())
    });
    let url: Url = "https://model.test/".parse().unwrap();
    let response = send_post(&client.unwrap(), &url, vec!["hi".into()]).await.unwrap();
    assert_eq!(read_text(response).await, "HTTP/2.0 \"2\" hi");
}

#[tokio::test]
async fn key_does_not_follow_redirect_despite_configured_policy() {
    let follow_redirects = |_| {
        let builder = reqwest::Client::builder().no_proxy().tls_certs_only([]);
        builder.redirect(reqwest::redirect::Policy::limited(10))
    };
    let destination = TestServer::serve(|_| build_raw_response(200, "", "")).await;
    for client in [DefaultClient::default(), DefaultClient::configure(follow_redirects).unwrap()] {
        for status in [301, 302, 303, 307, 308] {
            let location = format!("location: {}\r\n", destination.url("127.0.0.1", "/"));
            let origin =
                TestServer::serve(move |_| build_raw_response(status, &location, "")).await;
            let model = HttpModel::anthropic("m").key(KEY).client(client.clone());
            let model = model.base_url(origin.url("127.0.0.1", "/").as_str()).unwrap();
            let mut conversation = TestConversation { model, ..TestConversation::new("anthropic") };
            let error = conversation.send().await.unwrap_err();
            assert_eq!(error.kind, ErrorKind::BadRequest);
            assert!(error.message.contains("redirect"), "{error}");
            assert_eq!(origin.get_requests().len(), 1);
        }
    }
    assert!(destination.get_requests().is_empty());
}

#[cfg(all(feature = "slack", feature = "vertex-auth"))]
#[tokio::test]
async fn configured_proxy_carries_model_token_and_slack_requests() {
    use serde_json::json;
    use site_agent_core::channel::{Slack, SlackMessage};
    use site_agent_providers::{ModelApi, SlackWebhooks};

    let server = TestServer::serve(|request| {
        let body = match &*request.path {
            "/token" => json!({"access_token": "ya29.fresh", "expires_in": 3600}),
            _ => crate::fixtures::build_body(ModelApi::Gemini, "sig"),
        };
        crate::web::build_ok_response("application/json", body.to_string())
    })
    .await;
    let proxy = Proxy::all(start_socks_proxy(server.port).await).unwrap();
    let client =
        DefaultClient::configure(|builder| builder.tls_certs_only([]).proxy(proxy.clone()));
    let client = client.unwrap();

    let credentials = json!({
        "type": "authorized_user", "client_id": "id", "client_secret": "secret",
        "refresh_token": "refresh", "token_uri": "http://oauth.test/token", "project_id": "p",
    });
    let model = "vertex:gemini-3".parse::<HttpModel>().unwrap().base_url("http://model.test");
    let model = model.unwrap().google_credentials(&credentials.to_string()).unwrap();
    let model = model.client(client.clone());
    TestConversation { model, ..TestConversation::new("gemini") }.send().await.unwrap();

    let webhook: Url = "http://slack.test/services/secret".parse().unwrap();
    let slack = SlackWebhooks::new().allow_origin(&webhook).client(client);
    let message = SlackMessage {
        title: "Title".into(),
        summary: "Summary".into(),
        ..SlackMessage::default()
    };
    slack.post(webhook.as_str(), &message).await.unwrap();

    let requests = server.get_requests();
    let hosts = requests.iter().flat_map(|request| request.head.lines());
    assert_eq!(
        Vec::from_iter(hosts.filter_map(|line| line.strip_prefix("host: "))),
        ["oauth.test", "model.test", "slack.test"]
    );
}
