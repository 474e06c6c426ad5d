//! Truncates a transcript to text of a given size, as input for a summary or in place of one.

use crate::model::Message;
use crate::runtime::prompt::is_summary;
use crate::util::text::truncate_chars;

/// The shortest useful length of a truncated user message.
const MIN_USER_MESSAGE_BYTES: usize = 120;

/// Formats `messages` as text of at most `max_bytes`.
///
/// A previous summary has the highest priority. User messages share the remainder equally, so a
/// short one is kept whole however old it is: it may be a standing instruction. Replies and then
/// tool results fill the rest, newest first.
pub(crate) fn create_excerpt(messages: &[Message], max_bytes: usize) -> String {
    let mut lines: Vec<_> = messages.iter().map(format_line).enumerate().collect();
    // User messages are sorted shortest first, so that longer ones get the unused share.
    lines.sort_by_key(|(index, (source, line))| {
        (*source, if *source == Source::User { line.len() } else { 0 }, std::cmp::Reverse(*index))
    });
    let mut user_message_count =
        lines.iter().filter(|(_, (source, _))| *source == Source::User).count();
    let mut remaining_bytes = max_bytes;
    lines.retain_mut(|(_, (source, line))| {
        match source {
            Source::Summary => truncate_line(line, max_bytes / 2),
            Source::User => {
                truncate_line(
                    line,
                    (remaining_bytes / user_message_count).max(MIN_USER_MESSAGE_BYTES),
                );
                user_message_count -= 1;
            }
            Source::Agent | Source::Tool => {}
        }
        remaining_bytes.checked_sub(line.len()).map(|rest| remaining_bytes = rest).is_some()
    });
    lines.sort_by_key(|(index, _)| *index);
    lines.into_iter().map(|(_, (_, line))| line).collect()
}

/// The author of a line, in order of priority.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Summary,
    User,
    Agent,
    Tool,
}

fn format_line(message: &Message) -> (Source, String) {
    match message {
        Message::User(user) if is_summary(&user.text) => {
            (Source::Summary, format!("{}\n", user.text))
        }
        Message::User(user) => (Source::User, format!("Person: {}\n", user.text)),
        Message::Reply(reply) => {
            let calls = reply
                .calls
                .iter()
                .map(|call| format!(" [{} {}]", call.name, truncate_chars(&call.arguments, 200)));
            (
                Source::Agent,
                format!(
                    "Agent: {}{}\n",
                    truncate_chars(&reply.text, 1_000),
                    calls.collect::<String>()
                ),
            )
        }
        Message::Output(output) => {
            (Source::Tool, format!("Result: {}\n", truncate_chars(&output.content, 1_000)))
        }
    }
}

fn truncate_line(line: &mut String, max_bytes: usize) {
    const ELLIPSIS: &str = "…\n";
    if line.len() > max_bytes {
        line.truncate(line.floor_char_boundary(max_bytes.saturating_sub(ELLIPSIS.len())));
        line.push_str(ELLIPSIS);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn create_excerpt_fits_its_size_and_keeps_an_old_short_instruction() {
        let mut random = fastrand::Rng::with_seed(17);
        for _ in 0..200 {
            let mut messages = vec![Message::user("Never edit /legal.")];
            let message_count = random.usize(..100);
            messages.extend(
                (0..message_count).map(|_| Message::user("é".repeat(random.usize(20..2_000)))),
            );
            let max_bytes = random.usize(300..20_000);
            let excerpt = create_excerpt(&messages, max_bytes);
            assert!(excerpt.len() <= max_bytes, "{} bytes of {max_bytes}", excerpt.len());
            assert!(excerpt.starts_with("Person: Never edit /legal.\n"), "{excerpt}");
        }
    }
}
