//! Encrypting stored secrets.

use site_agent_core::Sealer;
use site_agent_providers::SealingKey;

const NONCE_BYTES: usize = 12;
const SECRET: &[u8] = b"https://hooks.example/T0/B0/secret";

async fn assert_open_fails(key: SealingKey, context: &str, sealed: &[u8], expected: &str) {
    let error = key.open(context, sealed).await.unwrap_err();
    assert!(error.to_string().contains(expected), "{error}");
}

fn build_key(letter: &str) -> SealingKey {
    SealingKey::new(letter.repeat(32)).unwrap()
}

#[tokio::test]
async fn open_requires_same_key_context_and_bytes() {
    let sealed = build_key("a").seal("webhook/main/1", SECRET).await.unwrap();
    assert!(!sealed.windows(6).any(|part| part == b"secret"));
    assert_ne!(sealed, build_key("a").seal("webhook/main/1", SECRET).await.unwrap());
    let key_with_newline = SealingKey::new("a".repeat(32) + "\r\n").unwrap();
    assert_eq!(key_with_newline.open("webhook/main/1", &sealed).await.unwrap(), SECRET);

    assert_open_fails(build_key("b"), "webhook/main/1", &sealed, "decryption failed").await;
    assert_open_fails(build_key("a"), "webhook/other/1", &sealed, "decryption failed").await;
    for index in 0..sealed.len() {
        let mut altered = sealed.clone();
        altered[index] ^= 1;
        assert_open_fails(build_key("a"), "webhook/main/1", &altered, "decryption failed").await;
        let expected =
            if index < NONCE_BYTES { "nonce alone needs 12" } else { "decryption failed" };
        assert_open_fails(build_key("a"), "webhook/main/1", &sealed[..index], expected).await;
    }
}

#[tokio::test]
async fn or_earlier_opens_old_secrets_and_seals_with_new_key() {
    let old_sealed = build_key("a").seal("here", SECRET).await.unwrap();
    let rotated_key = build_key("b").or_earlier(build_key("a"));
    assert_eq!(rotated_key.open("here", &old_sealed).await.unwrap(), SECRET);
    let new = rotated_key.seal("here", SECRET).await.unwrap();
    assert_eq!(build_key("b").open("here", &new).await.unwrap(), SECRET);
}

#[test]
fn sealing_key_requires_32_bytes() {
    for (bytes, is_within_limit) in [(0, false), (31, false), (32, true), (1 << 20, true)] {
        assert_eq!(SealingKey::new("a".repeat(bytes)).is_ok(), is_within_limit, "{bytes}");
    }
}
