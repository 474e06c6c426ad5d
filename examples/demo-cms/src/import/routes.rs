//! The other URL paths at which generators serve a page.

use std::collections::BTreeSet;

use chrono::{DateTime, NaiveDate, Utc};

use super::date;
use super::front_matter::FrontMatter;
use super::source::{SourcePage, get_stem, split_path};
use crate::cms::paths::{convert_file_path, escape_path, normalize_path};

/// The common dated permalink, and Jekyll's default.
const DEFAULT_PERMALINKS: [&str; 2] =
    ["/:year/:month/:day/:title", "/:categories/:year/:month/:day/:title"];

/// The values for the placeholders of a permalink pattern.
pub(super) struct PostPermalink {
    /// The days in the front matter and in the file's name. Generators differ on which they use.
    days: Vec<NaiveDate>,
    slug: String,
    categories: String,
}

impl PostPermalink {
    /// Returns `None` if there is no date or `slug` is empty.
    pub fn new(
        front_matter: &FrontMatter,
        file_date: Option<DateTime<Utc>>,
        slug: &str,
    ) -> Option<Self> {
        let declared_day = front_matter.get_text(&["date"]).and_then(date::parse_local_day);
        let days =
            Vec::from_iter(declared_day.into_iter().chain(file_date.map(|date| date.date_naive())));
        let categories = Vec::from_iter(front_matter.get_list(&["category", "categories"]));
        (!days.is_empty() && !slug.is_empty()).then(|| Self {
            days,
            slug: escape_path(slug),
            categories: escape_path(&categories.join("/").to_lowercase()),
        })
    }

    fn expand_pattern(&self, pattern: &str, day: NaiveDate) -> String {
        let placeholders = [
            (":year", "%Y"),
            (":month", "%m"),
            (":day", "%d"),
            (":i_month", "%-m"),
            (":i_day", "%-d"),
        ];
        let dated = placeholders.iter().fold(pattern.to_owned(), |path, (placeholder, format)| {
            path.replace(placeholder, &day.format(format).to_string())
        });
        dated
            .replace(":output_ext", "")
            .replace(":slug", ":title")
            .replace(":categories", &self.categories)
            .replace(":title", &self.slug)
    }
}

/// Returns the paths other than its own that lead to `page`, in stored form. `post_permalink` is
/// the pattern in the site's configuration.
pub(super) fn list_generated_paths(
    page: &SourcePage,
    post_permalink: Option<&str>,
) -> BTreeSet<String> {
    let (directory, name) = split_path(&page.file);
    let mut paths =
        vec![page.path.clone(), convert_file_path(&format!("{directory}/{}", get_stem(name)))];
    paths.extend(page.redirects.iter().cloned());
    // Jekyll serves the collection `_docs` at `/docs`, and `_posts` by date.
    let date = date::find_date_in_path(&page.file).filter(|_| page.path.contains("/_posts/"));
    paths.push(match date {
        Some(date) => page.path.replace("/_posts/", &date.format("/%Y/%m/%d/").to_string()),
        None => page.path.replace("/_", "/"),
    });
    if let Some(permalink) = &page.permalink {
        for pattern in DEFAULT_PERMALINKS.into_iter().chain(post_permalink) {
            for &day in &permalink.days {
                let path = permalink.expand_pattern(pattern, day);
                // Hugo converts paths to lowercase.
                paths.extend([path.to_lowercase(), path]);
            }
        }
    }
    let variants = paths.iter().flat_map(|path| {
        let base = strip_html_suffix(path).unwrap_or(path);
        ["", ".html", "/index.html"].map(|suffix| normalize_path(&format!("{base}{suffix}")))
    });
    variants.filter(|path| *path != page.path).collect()
}

/// Removes a final `/index.html` or `.html`, which web servers add to a request's path.
pub(super) fn strip_html_suffix(path: &str) -> Option<&str> {
    path.strip_suffix("/index.html").or(path.strip_suffix(".html"))
}
