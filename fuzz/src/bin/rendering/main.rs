//! Text to render or parse, after a line with its kind and an optional repeat count.
#![no_main]

mod answer;
mod block;
mod web;

use site_agent_fuzz::{block_on, split_first_line};

const MAX_EXPANSION_BYTES: usize = 64 << 10;

/// Repeats every second `~`-separated fragment, so that `a~<b>~c~</b>` nests `repeat_count` deep.
/// Mutation alone rarely builds a long balanced input.
fn expand_repeats(text: &str, repeat_count: usize) -> String {
    let repeated_bytes: usize = text.split('~').skip(1).step_by(2).map(str::len).sum();
    let repeat_count = [1, repeat_count.min(MAX_EXPANSION_BYTES / repeated_bytes.max(1))];
    text.split('~')
        .zip(repeat_count.into_iter().cycle())
        .map(|(fragment, count)| fragment.repeat(count))
        .collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((kind, text)) = split_first_line(input) else { return };
    let (kind, repeat_count) = kind.split_once(' ').unwrap_or((kind, ""));
    let text = String::from_utf8_lossy(text);
    let text = &*repeat_count
        .parse()
        .map_or_else(|_| text.to_string(), |repeat_count| expand_repeats(&text, repeat_count));
    match kind {
        "answer" => block_on(answer::check_chat_answer(text)),
        "report" => block_on(answer::check_email_report(text)),
        "template" => block_on(block::check_template(text)),
        "styles" => block_on(block::check_styles(text)),
        "value" => block_on(block::check_field_value(text)),
        "brand" => block_on(web::check_brand_research(text)),
        "body" => web::check_page_body(text),
        _ => {}
    }
});
