//! The revision of an entity whose host keeps none.

use std::borrow::Cow;

use super::entity::Entity;
use crate::digest::compute_sha256_hex;

/// 64 bits in hexadecimal. The model copies a revision into each edit, so it is kept short.
const REVISION_LENGTH: usize = 16;

impl Entity {
    /// Returns the host's revision or, if that is empty, a hash of the content.
    pub(super) fn resolve_revision(&self) -> Cow<'_, str> {
        if !self.revision.is_empty() {
            return Cow::Borrowed(&self.revision);
        }
        // Submitting a draft is not an edit, so `Draft` and `InReview` have the same hash.
        let state = if self.is_published() { "published" } else { "unpublished" };
        let properties = [&self.path, &self.kind, self.locale.as_deref().unwrap_or(""), state];
        let fields = self.list_texts().filter(|(_, text)| !text.is_empty());
        let mut digest =
            compute_digest(properties.into_iter().chain(fields.flat_map(<[_; 2]>::from)));
        digest.truncate(REVISION_LENGTH);
        Cow::Owned(digest)
    }

    /// Replaces an empty revision with the hash of the content. The fields must be loaded.
    pub(super) fn fill_revision(&mut self) {
        if let Cow::Owned(revision) = self.resolve_revision() {
            self.revision = revision;
        }
    }
}

/// Hashes a sequence of texts. Each has a length prefix, so their boundaries affect the result.
pub(super) fn compute_digest(texts: impl IntoIterator<Item: AsRef<str>>) -> String {
    let mut bytes = Vec::new();
    for text in texts {
        let text = text.as_ref();
        bytes.extend((text.len() as u64).to_le_bytes());
        bytes.extend(text.as_bytes());
    }
    compute_sha256_hex(&bytes)
}
