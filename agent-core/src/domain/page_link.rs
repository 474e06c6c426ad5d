//! The URL to which a finding's target links.

use site_agent_tools::SiteFacts;
use url::{Url, form_urlencoded};

const MAX_LINK_BYTES: usize = 2_000;

/// Returns the URL of the edit screen of the page at `target`, or else of the page, or `None` if
/// `target` is not a path. The URL is absolute if the site has one.
pub(crate) fn build_page_link(facts: &SiteFacts, target: &str) -> Option<String> {
    // A browser would resolve these to another host, or to a path outside the edit screen.
    let has_dot_segment = target.split('/').any(|segment| matches!(segment, "." | ".."));
    if !target.starts_with('/') || target.starts_with("//") || has_dot_segment {
        return None;
    }
    let path = String::from_iter(form_urlencoded::byte_serialize(target.as_bytes()));
    let path = path.replace('+', "%20").replace("%2F", "/");
    let link = match &facts.edit_url {
        Some(template) => template.replace("{path}", &path),
        // A host's paths may already be percent-encoded.
        None => path.replace("%25", "%"),
    };
    Some(resolve_site_url(facts, &link).unwrap_or(link)).filter(|link| link.len() <= MAX_LINK_BYTES)
}

/// Resolves `link` against the site's URL. Returns `None` if the result would not be absolute.
pub(crate) fn resolve_site_url(facts: &SiteFacts, link: &str) -> Option<String> {
    let site_url = facts.url.as_deref().and_then(|url| Url::parse(url).ok());
    Url::options().base_url(site_url.as_ref()).parse(link).ok().map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn build_page_link_encodes_target_for_edit_url_and_page() {
        let facts = SiteFacts::new("A").url("https://a.example");
        let with_editor = facts.clone().edit_url("/edit?path={path}&tab=1");
        for (target, expected_path, expected_parameter) in [
            ("/", "/", "/"),
            ("/c# & d?/é", "/c%23%20%26%20d%3F/%C3%A9", "/c%23%20%26%20d%3F/%C3%A9"),
            ("/caf%C3%A9", "/caf%C3%A9", "/caf%25C3%25A9"),
            (r"/\a>)+", "/%5Ca%3E%29%2B", "/%5Ca%3E%29%2B"),
        ] {
            let expected = format!("https://a.example{expected_path}");
            assert_eq!(build_page_link(&facts, target), Some(expected));
            let expected = format!("https://a.example/edit?path={expected_parameter}&tab=1");
            assert_eq!(build_page_link(&with_editor, target), Some(expected));
        }
        assert_eq!(build_page_link(&SiteFacts::new("A"), "/a").as_deref(), Some("/a"));
    }

    #[test]
    fn build_page_link_returns_none_unless_target_is_plain_path() {
        let facts = SiteFacts::new("A").url("https://a.example").edit_url("/edit{path}");
        let long_path = "/a".repeat(MAX_LINK_BYTES);
        for target in ["", "order 7", "https://b.example", "//b.example", "/../out", &long_path] {
            assert_eq!(build_page_link(&facts, target), None, "{target}");
        }
    }
}
