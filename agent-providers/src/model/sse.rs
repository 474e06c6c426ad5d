//! An incremental parser for server-sent events.

/// Collects lines into events. Only `data` matters: every model API repeats the event's name there.
#[derive(Default)]
pub(super) struct SseParser {
    /// The incomplete line at the end of the previous chunk.
    line: Vec<u8>,
    data: Vec<u8>,
    /// Whether the last line ended in CR, so that an LF now belongs to it.
    follows_cr: bool,
}

impl SseParser {
    /// Calls `on_data` for each event that `bytes` completes.
    pub(super) fn feed_bytes<E>(
        &mut self,
        mut bytes: &[u8],
        on_data: &mut impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        while let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) {
            let mut line = &bytes[..end];
            let is_cr = bytes[end] == b'\r';
            bytes = &bytes[end + 1..];
            if !self.line.is_empty() {
                self.line.extend_from_slice(line);
                line = &self.line;
            }
            let ends_crlf = std::mem::replace(&mut self.follows_cr, is_cr) && !is_cr;
            let without_bom = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
            if let Some(data) = without_bom.strip_prefix(b"data:") {
                self.data.extend_from_slice(data);
                self.data.push(b'\n');
            } else if line.is_empty() && !ends_crlf {
                match self.data.trim_ascii() {
                    [] => {}
                    data => on_data(data)?,
                }
                self.data.clear();
            }
            self.line.clear();
        }
        self.line.extend_from_slice(bytes);
        Ok(())
    }
}
