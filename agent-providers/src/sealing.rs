//! Encrypts stored secrets with keys derived from a host secret.

use async_trait::async_trait;
use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce};
use aws_lc_rs::hkdf::{HKDF_SHA256, Prk, Salt};
use site_agent_core::{HostError, Sealer};

const MIN_SECRET_BYTES: usize = 32;
/// Separates these keys from any other use of the same secret.
const HKDF_SALT: &[u8] = b"site-agent sealing 1";

/// A [`Sealer`] for `Builder::sealer`. It uses AES-256-GCM with a random nonce, under a key for
/// each record that HKDF-SHA-256 derives from the host's secret.
///
/// ```
/// use site_agent_providers::SealingKey;
///
/// // From `openssl rand -hex 32`, and kept outside the database.
/// let secret = "8c1f0e5a77d94b0c9e2a6d3b41f8c7e05b6a9d2c3e4f50718293a4b5c6d7e8f9";
/// assert!(SealingKey::new(secret).is_ok());
/// assert!(SealingKey::new("hunter2").is_err());
/// ```
#[derive(Clone)]
#[must_use]
pub struct SealingKey {
    current: Prk,
    earlier: Vec<Prk>,
}

/// A secret is too short to make a [`SealingKey`].
#[derive(Debug, thiserror::Error)]
#[error(
    "a sealing secret needs at least {MIN_SECRET_BYTES} bytes; `openssl rand -hex 32` makes one"
)]
#[non_exhaustive]
pub struct SecretTooShortError;

impl SealingKey {
    /// Creates the key from `secret`, which must be random and not a password. It may be an
    /// existing secret of the host, such as its cookie key. Surrounding whitespace is ignored.
    ///
    /// # Errors
    ///
    /// If `secret` has fewer than 32 bytes.
    pub fn new(secret: impl AsRef<[u8]>) -> Result<Self, SecretTooShortError> {
        let secret = secret.as_ref();
        // Text from a file or a variable may end in a newline. Binary secrets are not trimmed.
        let secret = if secret.is_ascii() { secret.trim_ascii() } else { secret };
        if secret.len() < MIN_SECRET_BYTES {
            return Err(SecretTooShortError);
        }
        Ok(Self { current: Salt::new(HKDF_SHA256, HKDF_SALT).extract(secret), earlier: Vec::new() })
    }

    /// Also decrypts secrets that `earlier` sealed, for key rotation.
    pub fn or_earlier(mut self, earlier: Self) -> Self {
        self.earlier.extend([earlier.current].into_iter().chain(earlier.earlier));
        self
    }
}

impl std::fmt::Debug for SealingKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SealingKey").finish_non_exhaustive()
    }
}

fn derive_key(secret: &Prk, context: &str) -> Result<LessSafeKey, HostError> {
    Ok(LessSafeKey::new(secret.expand(&[context.as_bytes()], &AES_256_GCM)?.into()))
}

#[async_trait]
impl Sealer for SealingKey {
    async fn seal(&self, context: &str, secret: &[u8]) -> Result<Vec<u8>, HostError> {
        let mut nonce = [0; NONCE_LEN];
        let mut sealed = secret.to_vec();
        aws_lc_rs::rand::fill(&mut nonce)?;
        let key = derive_key(&self.current, context)?;
        key.seal_in_place_append_tag(Nonce::from(&nonce), Aad::empty(), &mut sealed)?;
        Ok([&nonce[..], &sealed].concat())
    }

    async fn open(&self, context: &str, sealed: &[u8]) -> Result<Vec<u8>, HostError> {
        let (nonce, sealed) = sealed.split_first_chunk::<NONCE_LEN>().ok_or_else(|| {
            format!(
                "the sealed secret is {} bytes; its nonce alone needs {NONCE_LEN}",
                sealed.len()
            )
        })?;
        for secret in [&self.current].into_iter().chain(&self.earlier) {
            let key = derive_key(secret, context)?;
            let mut bytes = sealed.to_vec();
            if let Ok(plaintext) = key.open_in_place(Nonce::from(nonce), Aad::empty(), &mut bytes) {
                return Ok(plaintext.to_vec());
            }
        }
        Err("decryption failed: the secret was sealed with another key or context, or was altered"
            .into())
    }
}
