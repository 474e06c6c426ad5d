//! A JSON tree that keeps each value's source range, so that an edit leaves the rest identical.

use std::ops::Range;

use serde_json::value::RawValue;

use super::error::SegmentError;
use super::limits::MAX_DEPTH;
use crate::raw_properties::Properties;

pub(in crate::cms) struct Json<'a> {
    /// The value's JSON text.
    pub source: &'a str,
    pub range: Range<usize>,
    /// An object's properties, in order.
    pub properties: Vec<(String, Json<'a>)>,
    /// An array's items.
    pub items: Vec<Json<'a>>,
}

impl<'a> Json<'a> {
    pub(in crate::cms) fn parse(document: &'a str) -> Result<Self, SegmentError> {
        Self::parse_value(document, deserialize(document)?, 0)
    }

    fn parse_value(
        document: &'a str,
        value: &'a RawValue,
        depth: usize,
    ) -> Result<Self, SegmentError> {
        if depth > MAX_DEPTH {
            return Err(SegmentError::TooDeep);
        }
        let source = value.get();
        // A borrowed `RawValue` is a subslice of the document.
        let start = source.as_ptr().addr() - document.as_ptr().addr();
        let range = start..start + source.len();
        let mut json = Self { source, range, properties: Vec::new(), items: Vec::new() };
        if source.starts_with('{') {
            for (key, value) in deserialize::<Properties<'a>>(source)?.0 {
                json.properties.push((key, Self::parse_value(document, value, depth + 1)?));
            }
        } else if source.starts_with('[') {
            for value in deserialize::<Vec<&RawValue>>(source)? {
                json.items.push(Self::parse_value(document, value, depth + 1)?);
            }
        }
        Ok(json)
    }

    pub(in crate::cms) fn get(&self, key: &str) -> Option<&Self> {
        self.properties.iter().rfind(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// Returns the items of the array at `key`, or none.
    pub(in crate::cms) fn get_items(&self, key: &str) -> &[Self] {
        self.get(key).map_or(&[], |array| &array.items)
    }

    pub(in crate::cms) fn get_string(&self, key: &str) -> Option<String> {
        self.get(key)?.decode_string()
    }

    pub(in crate::cms) fn decode_string(&self) -> Option<String> {
        self.source.starts_with('"').then(|| serde_json::from_str(self.source).ok())?
    }

    /// Returns the edit that sets `key` of this object to the JSON text `value`.
    pub(in crate::cms) fn set_property(&self, key: &str, value: String) -> (Range<usize>, String) {
        if let Some(current) = self.get(key) {
            return (current.range.clone(), value);
        }
        let separator = if self.properties.is_empty() { "" } else { "," };
        let end = self.range.end - 1;
        (end..end, format!("{separator}{}:{value}", encode_string(key)))
    }
}

fn deserialize<'a, T: serde::Deserialize<'a>>(source: &'a str) -> Result<T, SegmentError> {
    serde_json::from_str(source)
        .map_err(|error| SegmentError::InvalidDocument(format!("not JSON: {error}")))
}

pub(in crate::cms) fn encode_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Returns the JSON text of an object, from its keys and the JSON text of their values.
pub(in crate::cms) fn encode_object<K: AsRef<str>>(
    properties: impl IntoIterator<Item = (K, String)>,
) -> String {
    let encode = |(key, value): (K, String)| format!("{}:{value}", encode_string(key.as_ref()));
    format!("{{{}}}", Vec::from_iter(properties.into_iter().map(encode)).join(","))
}

/// Returns the JSON text of an array, from the JSON text of its items.
pub(in crate::cms) fn encode_array(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(","))
}
