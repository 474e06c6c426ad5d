//! Detects reasoning that a server leaves in a reply's text.
//!
//! A block with an opening tag is detected while streaming. A closing tag alone, which occurs when
//! the chat template puts the opening tag in the prompt, is detected in the complete text.

use std::ops::Range;

use memchr::{memchr3, memmem};

struct Tag {
    open: &'static str,
    close: &'static str,
    /// Whether the tag is a special token of a model. Other tags are also ordinary XML element
    /// names, so they delimit reasoning only at the start of a reply.
    is_special_token: bool,
}

/// Each opening tag starts with one of the bytes that `scan_answer` searches for.
static TAGS: [Tag; 10] = [
    // DeepSeek, Qwen, GLM, Kimi K2 and MiniMax M2.
    Tag { open: "<think>", close: "</think>", is_special_token: true },
    // Seed-OSS.
    Tag { open: "<seed:think>", close: "</seed:think>", is_special_token: true },
    // MiniMax M3.
    Tag { open: "<mm:think>", close: "</mm:think>", is_special_token: true },
    // Magistral.
    Tag { open: "[THINK]", close: "[/THINK]", is_special_token: true },
    // Kimi VL.
    Tag { open: "◁think▷", close: "◁/think▷", is_special_token: true },
    // Gemma 4.
    Tag { open: "<|channel>thought", close: "<channel|>", is_special_token: true },
    // gpt-oss.
    Tag {
        open: "<|channel|>analysis<|message|>",
        close: "<|channel|>final<|message|>",
        is_special_token: true,
    },
    // Amazon Nova.
    Tag { open: "<thinking>", close: "</thinking>", is_special_token: false },
    // Gemma through the Gemini API.
    Tag { open: "<thought>", close: "</thought>", is_special_token: false },
    // Gateways that put reasoning into the text.
    Tag { open: "<reasoning>", close: "</reasoning>", is_special_token: false },
];

const SENTENCE_TERMINATORS: [char; 6] = ['.', '!', '?', '。', '！', '？'];
/// Block contents that show that the text describes the tags, as in `<think> and </think>`.
const PLACEHOLDERS: [&str; 4] = [" and ", " or ", "...", "…"];

#[derive(Clone, Copy, Default)]
enum State {
    /// Only whitespace and reasoning so far.
    #[default]
    Leading,
    Answer,
    Reasoning {
        tag: &'static Tag,
        content_start: usize,
    },
}

/// Separates reasoning blocks from the answer in a growing text. It stores only offsets, so it
/// allocates only when it finds a block.
#[derive(Default)]
pub(super) struct ReasoningFilter {
    state: State,
    scan_offset: usize,
    /// Text before this offset has been emitted or is in `ranges`.
    emit_offset: usize,
    has_emitted: bool,
    ranges: Vec<Range<usize>>,
    quoting: QuotingTracker,
}

impl ReasoningFilter {
    /// Passes the new answer text in `text` to `on_text`. `text` must extend that of the previous
    /// call. A suffix that may be the start of an opening tag is withheld.
    pub(super) fn scan_text(&mut self, text: &str, on_text: &mut dyn FnMut(&str)) {
        while match self.state {
            State::Leading => self.scan_leading(text),
            State::Answer => self.scan_answer(text, on_text),
            State::Reasoning { tag, content_start } => {
                self.scan_reasoning(text, tag, content_start)
            }
        } {}
    }

    /// Emits any withheld answer text and returns the byte ranges of the reasoning, in order.
    /// `is_final_answer` is false if the reply was truncated or has tool calls.
    pub(super) fn finish_text(
        mut self,
        text: &str,
        is_final_answer: bool,
        on_text: &mut dyn FnMut(&str),
    ) -> Vec<Range<usize>> {
        let is_unclosed_block = match self.state {
            State::Reasoning { content_start, .. } => {
                let is_mention = self.has_emitted || text[content_start..].starts_with(' ');
                !(is_final_answer && is_mention)
            }
            State::Leading | State::Answer => false,
        };
        if is_unclosed_block {
            self.ranges.push(self.emit_offset..text.len());
        } else {
            self.emit_until(text, text.len(), on_text);
        }
        self.ranges
    }

    fn emit_until(&mut self, text: &str, end: usize, on_text: &mut dyn FnMut(&str)) {
        if end > self.emit_offset {
            on_text(&text[self.emit_offset..end]);
            self.emit_offset = end;
            self.has_emitted = true;
        }
    }

    fn enter_block(&mut self, tag: &'static Tag) {
        self.scan_offset += tag.open.len();
        self.state = State::Reasoning { tag, content_start: self.scan_offset };
    }

    /// Like the other `scan_*` steps, returns false when it needs more text.
    fn scan_leading(&mut self, text: &str) -> bool {
        let rest = text[self.scan_offset..].trim_start();
        self.scan_offset = text.len() - rest.len();
        if let Some(previous_block) = self.ranges.last_mut() {
            previous_block.end = self.scan_offset;
            self.emit_offset = self.scan_offset;
        }
        match TAGS.iter().find(|tag| rest.starts_with(tag.open)) {
            Some(tag) => self.enter_block(tag),
            None if TAGS.iter().any(|tag| tag.open.starts_with(rest)) => return false,
            None => self.state = State::Answer,
        }
        true
    }

    fn scan_answer(&mut self, text: &str, on_text: &mut dyn FnMut(&str)) -> bool {
        let triangle_byte = "◁".as_bytes()[0];
        while let Some(distance) =
            memchr3(b'<', b'[', triangle_byte, &text.as_bytes()[self.scan_offset..])
        {
            self.scan_offset += distance;
            let (before, rest) = text.split_at(self.scan_offset);
            let follows_block = self.ranges.last().is_some_and(|range| range.end == before.len());
            if follows_block || before.ends_with('\n') || before.ends_with(SENTENCE_TERMINATORS) {
                let tag = iter_special_tags()
                    .find(|tag| rest.starts_with(tag.open) || tag.open.starts_with(rest));
                if let Some(tag) = tag
                    && !self.quoting.is_quoted(before)
                {
                    self.emit_until(text, before.len(), on_text);
                    let is_complete_tag = rest.len() >= tag.open.len();
                    if is_complete_tag {
                        self.enter_block(tag);
                    }
                    return is_complete_tag;
                }
            }
            self.scan_offset = text.ceil_char_boundary(self.scan_offset + 1);
        }
        self.scan_offset = text.len();
        self.emit_until(text, text.len(), on_text);
        false
    }

    fn scan_reasoning(&mut self, text: &str, tag: &Tag, content_start: usize) -> bool {
        let unscanned = &text.as_bytes()[self.scan_offset..];
        let Some(distance) = memmem::find(unscanned, tag.close.as_bytes()) else {
            // The closing tag may span this delta and the next.
            self.scan_offset = self.scan_offset.max(text.len().saturating_sub(tag.close.len()));
            return false;
        };
        let content = &text[content_start..self.scan_offset + distance];
        self.scan_offset += distance + tag.close.len();
        if PLACEHOLDERS.contains(&content) {
            self.state = State::Answer;
        } else if !content.ends_with(" `") {
            self.ranges.push(self.emit_offset..self.scan_offset);
            self.emit_offset = self.scan_offset;
            self.quoting = QuotingTracker { offset: self.scan_offset, ..QuotingTracker::default() };
            self.state = if self.has_emitted { State::Answer } else { State::Leading };
        }
        true
    }
}

fn iter_special_tags() -> impl Iterator<Item = &'static Tag> {
    TAGS.iter().filter(|tag| tag.is_special_token)
}

/// Returns the offset of the answer in `text` if reasoning with only a closing tag precedes it.
pub(super) fn find_answer_start(text: &str) -> Option<usize> {
    iter_special_tags().find_map(|tag| {
        let mut quoting = QuotingTracker::default();
        let mut segment_start = 0;
        memmem::find_iter(text.as_bytes(), tag.close).find_map(|offset| {
            let before = &text[..offset];
            let after = &text[offset + tag.close.len()..];
            let mut opening_tags = before[segment_start..].match_indices(tag.open);
            let has_opening_tag =
                opening_tags.any(|(index, _)| !quoting.is_quoted(&text[..segment_start + index]));
            segment_start = offset;
            let is_mention =
                has_opening_tag || quoting.is_quoted(before) || is_inside_sentence(before, after);
            (!is_mention).then(|| text.len() - after.trim_start().len())
        })
    })
}

/// Whether a tag between `before` and `after` is a word of a sentence.
fn is_inside_sentence(before: &str, after: &str) -> bool {
    let is_cjk_letter = |character: char| character >= '\u{2e80}' && character.is_alphabetic();
    let continues_clause = |character: char| character.is_lowercase() || "-–—(".contains(character);
    after.starts_with([',', '.', ';', ':', ')'])
        || after.strip_prefix(' ').is_some_and(|rest| rest.starts_with(continues_clause))
        || before.ends_with(['(', '[', '\'', '‘', '“', '„', '«', '「', '*', '_', '|', '\\'])
        || before.ends_with([' ', '\t']) && !before.trim_end().ends_with(SENTENCE_TERMINATORS)
        || before.ends_with("    ")
        || before.ends_with(is_cjk_letter) && after.starts_with(is_cjk_letter)
}

/// Tracks fenced code blocks, code spans and double-quoted strings in one pass over a text.
#[derive(Default)]
struct QuotingTracker {
    offset: usize,
    /// The delimiter byte and length of the open fence or code span.
    code_delimiter: Option<(u8, usize)>,
    /// Whether `code_delimiter` opened a fence, which unlike a code span continues past its line.
    is_fence: bool,
    is_in_string: bool,
    line_has_content: bool,
}

impl QuotingTracker {
    /// Whether the end of `prefix` is quoted. `prefix` must extend that of the previous call.
    fn is_quoted(&mut self, prefix: &str) -> bool {
        const MIN_FENCE_LENGTH: usize = 3;
        let bytes = prefix.as_bytes();
        while let Some(&byte) = bytes.get(self.offset) {
            let mut length = 1;
            match byte {
                b'\n' => {
                    self.is_in_string = false;
                    self.line_has_content = false;
                    self.code_delimiter.take_if(|_| !self.is_fence);
                }
                b'\\' if matches!(bytes.get(self.offset + 1), Some(b'"' | b'\\')) => length = 2,
                b'"' if self.code_delimiter.is_none() => self.is_in_string = !self.is_in_string,
                b'`' | b'~' if !self.is_in_string => {
                    length = bytes[self.offset..].iter().take_while(|next| **next == byte).count();
                    let is_fence = length >= MIN_FENCE_LENGTH && !self.line_has_content;
                    if self.code_delimiter == Some((byte, length)) {
                        self.code_delimiter = None;
                    } else if self.code_delimiter.is_none() && (is_fence || byte == b'`') {
                        self.code_delimiter = Some((byte, length));
                        self.is_fence = is_fence;
                    }
                }
                _ => {}
            }
            self.line_has_content |= !byte.is_ascii_whitespace();
            self.offset += length;
        }
        self.code_delimiter.is_some() || self.is_in_string
    }
}
