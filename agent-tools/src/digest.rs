//! Content hashing.

use sha2::{Digest, Sha256};

/// Returns the SHA-256 of `bytes` in lowercase hexadecimal.
pub(crate) fn compute_sha256_hex(bytes: &[u8]) -> String {
    data_encoding::HEXLOWER.encode(&Sha256::digest(bytes))
}
