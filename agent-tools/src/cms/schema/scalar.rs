//! Validates one value that is not a list or an object, and converts it to canonical form.

use serde_json::Value;
use site_agent_schedule::Zone;

use super::date;
use super::field::{Field, FieldType};
use crate::cms::validation::{format_list, quote_input};

const MAX_LINK_BYTES: usize = 2_000;

pub(crate) const SCRIPT_ERROR: &str = "scripts are not allowed anywhere";
pub(crate) const LINK_DESCRIPTION: &str = "a link: /path, #section, https://, mailto: or tel:";

/// Returns the canonical value of `field` for the text `input`, which is not blank. Text and ids
/// are returned as they are. The error is a sentence without its full stop.
pub(crate) fn normalize_scalar(field: &Field, input: &str, zone: &Zone) -> Result<Value, String> {
    let trimmed = input.trim();
    match &field.field_type {
        FieldType::Line | FieldType::Text => {
            check_text(&field.field_type, input)?;
            check_length(field, input.chars().count(), "characters").map(|()| input.into())
        }
        FieldType::Number => parse_number(trimmed).ok_or("it takes a number, such as 1.5".into()),
        FieldType::Integer => {
            parse_number(trimmed).filter(Value::is_i64).ok_or("it takes a whole number".into())
        }
        FieldType::Boolean => match &*trimmed.to_lowercase() {
            "true" | "yes" | "on" | "1" => Ok(true.into()),
            "false" | "no" | "off" | "0" => Ok(false.into()),
            _ => Err("it takes true or false".into()),
        },
        FieldType::Date => date::normalize_date(trimmed).map(Value::from),
        FieldType::Time => date::normalize_time(trimmed).map(Value::from),
        FieldType::DateTime => date::normalize_date_time(trimmed, zone).map(Value::from),
        FieldType::Choice(options) => find_choice(options, trimmed)
            .map(Value::from)
            .ok_or_else(|| format!("it takes one of {}", format_list(options))),
        FieldType::Link => validate_link(trimmed).map(Value::from),
        FieldType::RichText(_) | FieldType::Entity(_) | FieldType::Term(_) => Ok(input.into()),
        FieldType::List(_) | FieldType::Blocks(_) => Err("it takes a list".into()),
        FieldType::Object(_) => Err("it takes an object".into()),
    }
}

pub(crate) fn check_text(field_type: &FieldType, text: &str) -> Result<(), String> {
    if matches!(field_type, FieldType::Line) && text.contains(['\n', '\r']) {
        return Err("it takes one line".into());
    }
    // PostgreSQL cannot store it in text.
    if text.contains('\0') { Err("remove the character U+0000".into()) } else { Ok(()) }
}

/// Fails if `length`, counted in `unit`, exceeds the limit of `field`.
pub(crate) fn check_length(field: &Field, length: usize, unit: &str) -> Result<(), String> {
    match field.max_length {
        Some(maximum) if length > maximum => {
            Err(format!("it has {length} {unit}; the most is {maximum}"))
        }
        _ => Ok(()),
    }
}

pub(crate) fn validate_link(input: &str) -> Result<String, String> {
    let is_forbidden = |c: char| c.is_control() || c.is_whitespace() || "\\\"<>{}".contains(c);
    let is_local = input.starts_with(['/', '#']) && !input.starts_with("//");
    let url = url::Url::parse(input).ok();
    let is_valid = match url.as_ref().map(|url| (url.scheme(), url)) {
        Some(("javascript" | "vbscript" | "data", _)) => return Err(SCRIPT_ERROR.into()),
        Some(("http" | "https", url)) => url.username().is_empty() && input.contains("://"),
        Some(("mailto" | "tel", _)) => true,
        _ => is_local,
    };
    if !is_valid || input.len() > MAX_LINK_BYTES || input.contains(is_forbidden) {
        let input = quote_input(input);
        return Err(format!("{input} is not {LINK_DESCRIPTION}, with no spaces or tokens"));
    }
    Ok(input.to_owned())
}

/// `3` and `3.0` are both `3`.
pub(crate) fn parse_number(text: &str) -> Option<Value> {
    let parse_integer = |text: &str| text.parse::<i64>().ok().map(Value::from);
    parse_integer(text).or_else(|| {
        let number = text.parse::<f64>().ok().filter(|number| number.is_finite())?;
        parse_integer(&number.to_string()).or(Some(number.into()))
    })
}

pub(crate) fn find_choice<'a>(options: &'a [String], input: &str) -> Option<&'a str> {
    let exact = options.iter().find(|option| *option == input);
    let case_insensitive =
        || options.iter().find(|option| option.to_lowercase() == input.to_lowercase());
    exact.or_else(case_insensitive).map(String::as_str)
}
