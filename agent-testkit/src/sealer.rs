//! A sealer that needs no key.

use async_trait::async_trait;
use site_agent_core::{HostError, Sealer};

/// Inverts the bits of a secret, so that a test can assert that none is stored as plaintext. It
/// provides no security.
#[derive(Debug, Clone, Copy, Default)]
pub struct FakeSealer;

fn invert_bits(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().map(|byte| !byte).collect()
}

#[async_trait]
impl Sealer for FakeSealer {
    async fn seal(&self, context: &str, secret: &[u8]) -> Result<Vec<u8>, HostError> {
        Ok([context.as_bytes(), &invert_bits(secret)].concat())
    }

    async fn open(&self, context: &str, sealed: &[u8]) -> Result<Vec<u8>, HostError> {
        Ok(invert_bits(
            sealed
                .strip_prefix(context.as_bytes())
                .ok_or("the sealed value belongs to a different `context`")?,
        ))
    }
}
