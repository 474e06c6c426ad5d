//! TOML and YAML front matter, as text values under lower-case keys.

use std::collections::BTreeMap;
use std::fmt;

use chrono::{DateTime, Utc};
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};

/// The keys that take one value, and those whose value can also be a list or a map.
const SCALAR_KEYS: &str = "title description summary path permalink url slug date updated lastmod \
    last_modified_at draft published";
const LIST_KEYS: &str =
    "authors author aliases redirect_from redirect_to excerpt categories category";

#[derive(Default)]
pub(super) struct FrontMatter(BTreeMap<String, Vec<String>>);

/// Splits `text`, whose lines end in LF, into its front matter and its body.
pub(super) fn split(text: &str) -> Result<(FrontMatter, &str), String> {
    let mut lines = text.trim_start().split_inclusive('\n');
    let opening = lines.next().unwrap_or_default();
    let fence @ ("+++" | "---") = opening.trim_end() else {
        return Ok((FrontMatter::default(), text));
    };
    let rest = &text.trim_start()[opening.len()..];
    let is_closing_fence =
        |line: &str| line.trim_end() == fence || (fence, line.trim_end()) == ("---", "...");
    let length: usize = lines.take_while(|line| !is_closing_fence(line)).map(str::len).sum();
    let (front_matter, closing) = rest.split_at(length);
    if closing.is_empty() {
        return Err(format!("its front matter has no closing `{fence}`"));
    }
    // A leading newline replaces the fence, so the parser's line numbers match the file's.
    let front_matter = format!("\n{front_matter}");
    let front_matter = match fence {
        "+++" => {
            parse_toml(&front_matter).map_err(|error| format!("its TOML is not valid: {error}"))
        }
        _ => serde_saphyr::from_str::<Option<FrontMatter>>(&front_matter)
            .map(Option::unwrap_or_default)
            .map_err(|error| format!("its YAML is not valid: {error}")),
    };
    Ok((front_matter?, closing.split_once('\n').map_or("", |(_, body)| body)))
}

impl FrontMatter {
    /// The values under `keys` that are not blank.
    pub fn get_list(&self, keys: &[&str]) -> impl Iterator<Item = &str> {
        let values = keys.iter().filter_map(|key| self.0.get(*key)).flatten();
        values.map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn get_text(&self, keys: &[&str]) -> Option<&str> {
        keys.iter()
            .filter_map(|key| self.0.get(*key)?.first())
            .map(|value| value.trim())
            .find(|value| !value.is_empty())
    }

    pub fn get_date(&self, keys: &[&str]) -> Result<Option<DateTime<Utc>>, String> {
        self.get_text(keys).map(super::date::parse).transpose()
    }

    pub fn get_flag(&self, key: &str) -> Result<Option<bool>, String> {
        match self.get_text(&[key]).map(str::to_lowercase).as_deref() {
            None => Ok(None),
            Some("true" | "yes" | "on" | "1") => Ok(Some(true)),
            Some("false" | "no" | "off" | "0") => Ok(Some(false)),
            Some(other) => Err(format!("`{key}` is `{other}`; write true or false")),
        }
    }
}

fn parse_toml(text: &str) -> Result<FrontMatter, toml::de::Error> {
    fn flatten_to_strings(value: toml::Value) -> Vec<String> {
        match value {
            toml::Value::String(text) => vec![text],
            toml::Value::Integer(number) => vec![number.to_string()],
            toml::Value::Float(number) => vec![number.to_string()],
            toml::Value::Boolean(flag) => vec![flag.to_string()],
            toml::Value::Datetime(date) => vec![date.to_string()],
            toml::Value::Array(values) => values.into_iter().flat_map(flatten_to_strings).collect(),
            toml::Value::Table(mut table) => {
                table.remove("name").map(flatten_to_strings).unwrap_or_default()
            }
        }
    }
    let table = text.parse::<toml::Table>()?.into_iter();
    Ok(FrontMatter(
        table.map(|(key, value)| (normalize_key(&key), flatten_to_strings(value))).collect(),
    ))
}

fn normalize_key(key: &str) -> String {
    key.trim().to_lowercase().replace('-', "_")
}

/// YAML infers a value's type, and would turn `title: 1.10` into 1.1. Deserializing the known keys
/// as strings preserves the source text.
impl<'de> Deserialize<'de> for FrontMatter {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for FrontMatter {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("lines of `key: value`")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        fn flatten_to_strings(value: serde_json::Value) -> Vec<String> {
            match value {
                serde_json::Value::Null => Vec::new(),
                serde_json::Value::String(text) => vec![text],
                serde_json::Value::Array(values) => {
                    values.into_iter().flat_map(flatten_to_strings).collect()
                }
                serde_json::Value::Object(mut map) => {
                    map.remove("name").map(flatten_to_strings).unwrap_or_default()
                }
                other => vec![other.to_string()],
            }
        }
        while let Some(key) = map.next_key::<String>()? {
            let key = normalize_key(&key);
            let is_key_in = |keys: &str| keys.split(' ').any(|known| known == key);
            if is_key_in(SCALAR_KEYS) {
                self.0.insert(key, Vec::from_iter(map.next_value::<Option<String>>()?));
            } else if is_key_in(LIST_KEYS) {
                self.0.insert(key, flatten_to_strings(map.next_value()?));
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(self)
    }
}
