//! The names of the built-in checks.

/// An image that has no text alternative and is not decorative.
pub const MISSING_ALT_TEXT: &str = "missing_alt_text";
/// A heading more than one level below the one before. The title counts as level 1.
pub const SKIPPED_HEADING_LEVEL: &str = "skipped_heading_level";
/// A link to a path or an anchor that the site lacks.
pub const BROKEN_INTERNAL_LINK: &str = "broken_internal_link";
/// A link with no text, or with one such as "click here".
pub const VAGUE_LINK_TEXT: &str = "vague_link_text";
/// A blank title, or a blank field that the rules require.
pub const EMPTY_REQUIRED_FIELD: &str = "empty_required_field";
/// A word or phrase that the rules ban.
pub const BANNED_WORD: &str = "banned_word";
/// A title for search engines that is missing or outside the allowed length.
pub const SEO_TITLE: &str = "seo_title";
/// A description that is missing or outside the allowed length.
pub const SEO_DESCRIPTION: &str = "seo_description";

/// From `check_links`: a link to another site that says the page is gone.
pub const BROKEN_OUTSIDE_LINK: &str = "broken_outside_link";
/// From `find_stale_pages`: a page that has not been updated for long.
pub const STALE_CONTENT: &str = "stale_content";
/// A page that the server is slow to render.
pub const SLOW_PAGE: &str = "slow_page";
/// A page whose HTML and images exceed the size threshold.
pub const HEAVY_PAGE: &str = "heavy_page";
/// An image that exceeds the size threshold.
pub const LARGE_IMAGE: &str = "large_image";
/// A page that is never cached.
pub const UNCACHED_PAGE: &str = "uncached_page";
/// A Core Web Vital that is not good.
pub const WEB_VITALS: &str = "web_vitals";

/// Those of `measure_pages`.
pub const PERFORMANCE: [&str; 5] = [SLOW_PAGE, HEAVY_PAGE, LARGE_IMAGE, UNCACHED_PAGE, WEB_VITALS];

/// Those of `audit_site`.
pub const BUILT_IN: [&str; 8] = [
    MISSING_ALT_TEXT,
    SKIPPED_HEADING_LEVEL,
    BROKEN_INTERNAL_LINK,
    VAGUE_LINK_TEXT,
    EMPTY_REQUIRED_FIELD,
    BANNED_WORD,
    SEO_TITLE,
    SEO_DESCRIPTION,
];
