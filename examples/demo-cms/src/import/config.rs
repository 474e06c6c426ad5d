//! The parts of Jekyll's `_config.yml` that decide which files are published, and at which paths.

use glob::Pattern;
use serde::Deserialize;

pub(super) const CONFIG_FILE: &str = "_config.yml";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SiteConfig {
    title: Option<String>,
    name: Option<String>,
    permalink: Option<String>,
    exclude: Option<Vec<String>>,
    /// A list of names, or a map from each name to its options.
    collections: serde_json::Value,
}

impl SiteConfig {
    pub fn parse(text: &str) -> Result<Self, String> {
        let config = serde_saphyr::from_str::<Option<Self>>(text);
        config
            .map(Option::unwrap_or_default)
            .map_err(|error| format!("its YAML is not valid: {error}"))
    }

    pub fn get_site_title(&self) -> Option<&str> {
        [&self.title, &self.name]
            .into_iter()
            .flatten()
            .map(|title| title.trim())
            .find(|title| !title.is_empty())
    }

    /// Whether an entry of `exclude` matches `file`, a relative path. A `*` also matches `/`.
    pub fn is_excluded(&self, file: &str) -> bool {
        let mut entries = self.exclude.iter().flatten().map(|entry| entry.trim_matches('/'));
        entries.any(|entry| {
            entry == file || Pattern::new(entry).is_ok_and(|pattern| pattern.matches(file))
        })
    }

    /// The configured permalink pattern of posts, such as `/news/:year/:title/`.
    pub fn get_post_permalink(&self) -> Option<&str> {
        let pattern = self.collections["posts"]["permalink"].as_str().or(self.permalink.as_deref());
        // A value without a placeholder names a built-in style.
        pattern.filter(|pattern| pattern.contains(':'))
    }
}
