//! Splits a streaming reply into Markdown and plain text.
//!
//! AG-UI clients render text as Markdown as it arrives, but core can sanitize only a complete
//! reply. So text is sent as Markdown up to the first sequence that could begin a link, an image or
//! HTML, and as plain text from there on.

/// Sequences that begin a link, an image or HTML, or an escape that could encode one.
const UNSAFE_PREFIXES: [&[u8]; 7] = [b"[", b"<", b"@", b"\\", b"&#", b"//", b"www."];
const MAX_PREFIX_BYTES: usize = 4;

#[derive(Default)]
pub(super) struct PartialReply {
    /// The prefix of the reply that has been sent as Markdown.
    pub sent_markdown: String,
    is_plain_text: bool,
}

impl PartialReply {
    /// Splits `delta` into the part that is safe to render as Markdown, and the remainder.
    pub(super) fn split_delta<'a>(&mut self, delta: &'a str) -> (&'a str, &'a str) {
        if self.is_plain_text {
            return ("", delta);
        }
        let start = self.sent_markdown.len();
        self.sent_markdown.push_str(delta);
        let bytes = self.sent_markdown.as_bytes();
        let completes_prefix = |&index: &usize| {
            let window = &bytes[(index + 1).saturating_sub(MAX_PREFIX_BYTES)..=index];
            let ends_with = |prefix: &&[u8]| {
                window
                    .len()
                    .checked_sub(prefix.len())
                    .is_some_and(|offset| window[offset..].eq_ignore_ascii_case(prefix))
            };
            // A named entity, such as `&colon;`.
            UNSAFE_PREFIXES.iter().any(ends_with)
                || matches!(window, [.., b'&', next] if next.is_ascii_alphabetic())
        };
        let end = (start..bytes.len()).find(completes_prefix);
        self.is_plain_text = end.is_some();
        self.sent_markdown.truncate(end.unwrap_or(self.sent_markdown.len()));
        delta.split_at(self.sent_markdown.len() - start)
    }
}
