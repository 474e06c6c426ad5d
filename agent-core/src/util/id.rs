//! Generation and validation of record ids and digests.

use std::sync::Arc;

use sha2::{Digest, Sha256};

const MAX_ID_BYTES: usize = 255;

/// Whether `id` is valid as a store id or tag: at most `MAX_ID_BYTES` bytes, with no NUL.
pub(crate) fn is_valid_id(id: &str) -> bool {
    id.len() <= MAX_ID_BYTES && !id.contains('\0')
}

/// Generates a UUIDv7 that sorts after every id this process has generated.
pub(crate) fn generate_id() -> Arc<str> {
    Arc::from(&*uuid::Uuid::now_v7().simple().encode_lower(&mut uuid::Uuid::encode_buffer()))
}

/// Generates an id that also sorts after `previous_id`, which may come from a clock that is ahead.
pub(crate) fn generate_id_after(previous_id: Option<&str>) -> Arc<str> {
    let id = generate_id();
    let future_id = previous_id.filter(|previous_id| *previous_id >= &*id);
    let numeric_id = future_id.and_then(|future_id| u128::from_str_radix(future_id, 16).ok());
    // The random increment prevents a collision between two processes with the same `previous_id`.
    let next_id =
        numeric_id.and_then(|numeric_id| numeric_id.checked_add(fastrand::u128(1..1 << 48)));
    next_id.map_or(id, |next_id| format!("{next_id:032x}").into())
}

/// Derives a fixed-length id from `parts`: 128 bits of the SHA-256 of the length-prefixed parts.
pub(crate) fn compute_digest(parts: &[&str]) -> Arc<str> {
    let hash_part = |digest: Sha256, part: &&str| {
        digest.chain_update((part.len() as u64).to_le_bytes()).chain_update(part)
    };
    let digest = parts.iter().fold(Sha256::new(), hash_part).finalize();
    data_encoding::HEXLOWER.encode(&digest[..16]).into()
}
