//! Creating an event from one sentence.

use serde_json::json;
use site_agent_testkit::Turn;

use super::Step;
use super::request::{Request, capitalize, format_value};

const USAGE: &str = "Give me the title, date, time and venue, like this: Create an event called \
    Seed swap on 10 April 2027 at 14:00 in the Old Forge, tagged Community.";

pub(super) fn create_event(request: &Request<'_>) -> Step {
    let text = request.get_text_after(&[" called ", " titled ", " event: ", " event "]);
    let text = text.unwrap_or_default();
    let (text, tags) = text.split_once(" tagged ").unwrap_or((text, ""));
    let (title, starts, venue) = split_event(text).ok_or_else(|| Turn::say(USAGE))?;
    let tags = tags.split(" and ").flat_map(|tags| tags.split(',')).map(str::trim);
    let tags = Vec::from_iter(tags.filter(|tag| !tag.is_empty()));
    let fields = json!({"starts": starts, "venue": capitalize(venue), "tags": tags});
    let arguments = json!({"kind": "event", "title": capitalize(title), "fields": fields});
    let saved = request.write("create_entity", arguments)?;
    Ok(Turn::say(format!(
        "I saved the event as a draft with the id {}.",
        format_value(&saved["id"])
    )))
}

/// Splits "TITLE on DATE at TIME in VENUE", where "at" can also introduce the venue.
fn split_event(text: &str) -> Option<(&str, &str, &str)> {
    let is_date = |rest: &str| rest.split(' ').take(2).any(starts_with_digit);
    let mut indexes = text.rmatch_indices(" on ").map(|(index, _)| index);
    let (title, rest) =
        text.split_at(indexes.find(|index| is_date(&text[index + " on ".len()..]))?);
    let rest = &rest[" on ".len()..];
    let separators = rest.match_indices(" in ").chain(rest.match_indices(" at "));
    let (index, separator) = separators
        .filter(|(index, separator)| {
            *separator == " in " || !starts_with_digit(&rest[index + separator.len()..])
        })
        .min()?;
    let trim = |part| str::trim_matches(part, [' ', ',', '"', '“', '”']);
    Some((trim(title), trim(&rest[..index]), trim(&rest[index + separator.len()..])))
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|character: char| character.is_ascii_digit())
}
