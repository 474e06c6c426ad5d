//! Extracts brand data and links from another site's page.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};
use url::Url;

const MAX_LINKS: usize = 500;
const MAX_STYLESHEETS: usize = 100;
/// Each relative URL repeats the page's `<base>`, which could be most of the page.
const MAX_URL_BYTES: usize = 2_000;
const MAX_LOGO_URL_BYTES: usize = 500;

/// The titles of well-known bot challenge pages.
const CHALLENGE_TITLES: [&str; 7] = [
    "just a moment",
    "attention required",
    "checking your browser",
    "access denied",
    "pardon our interruption",
    "are you a robot",
    "verify you are human",
];

pub(super) struct Link {
    pub url: Url,
    pub text: String,
    pub in_navigation: bool,
}

#[derive(Default)]
pub(super) struct Page {
    pub title: String,
    pub description: String,
    pub theme_color: Option<String>,
    /// The best logo candidate and its rank. A lower rank is more reliable.
    pub logo: Option<(u8, Url)>,
    pub links: Vec<Link>,
    pub stylesheets: Vec<Url>,
    pub styles: Vec<String>,
    pub sitemap: Option<Url>,
    /// The target of an immediate meta refresh.
    pub refresh: Option<Url>,
}

fn tokenize(text: &str) -> impl Iterator<Item = Token> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(text, emitter).flatten()
}

fn get_attribute(tag: &StartTag<()>, name: &str) -> String {
    let value = tag.attributes.get(name.as_bytes());
    value.map(|value| String::from_utf8_lossy(value).trim().to_owned()).unwrap_or_default()
}

pub(super) fn is_font_service(url: &Url) -> bool {
    matches!(url.host_str(), Some("fonts.googleapis.com" | "fonts.bunny.net"))
}

/// The `<loc>`s of a sitemap.
pub(super) fn parse_sitemap_urls(xml: &str) -> Vec<String> {
    let xml = xml.replace("<![CDATA[", "").replace("]]>", "");
    let mut is_in_loc = false;
    let texts = tokenize(&xml).filter_map(|token| match token {
        Token::String(text) if is_in_loc => Some(String::from_utf8_lossy(&text).trim().to_owned()),
        token => {
            is_in_loc = matches!(token, Token::StartTag(tag) if tag.name.as_slice() == b"loc");
            None
        }
    });
    texts.collect()
}

impl Page {
    pub(super) fn parse(html: &str, url: &Url) -> Self {
        let mut page = Self::default();
        let mut base = url.clone();
        let mut current_tag = String::new();
        let mut navigation_depth = 0;
        let mut in_link = false;
        let mut in_noscript = false;
        for token in tokenize(html) {
            match token {
                Token::StartTag(tag) => {
                    current_tag = String::from_utf8_lossy(&tag.name).into_owned();
                    let href = || resolve_url(&base, &get_attribute(&tag, "href"));
                    match &*current_tag {
                        "base" => base = href().unwrap_or(base.clone()),
                        "nav" | "header" => navigation_depth += 1,
                        "noscript" => in_noscript = true,
                        "a" if page.links.len() < MAX_LINKS => {
                            let text = String::new();
                            let in_navigation = navigation_depth > 0;
                            let link = href().map(|url| Link { url, text, in_navigation });
                            in_link = link.is_some();
                            page.links.extend(link);
                        }
                        "img" => page.handle_image(&tag, &base, navigation_depth > 0),
                        "link" => page.handle_link(&tag, &base),
                        "meta" if !in_noscript => page.handle_meta(&tag, &base),
                        _ => {}
                    }
                }
                Token::EndTag(tag) => {
                    current_tag.clear();
                    match tag.name.as_slice() {
                        b"nav" | b"header" if navigation_depth > 0 => navigation_depth -= 1,
                        b"a" => in_link = false,
                        b"noscript" => in_noscript = false,
                        _ => {}
                    }
                }
                Token::String(text) => {
                    let text = String::from_utf8_lossy(&text);
                    match (&*current_tag, page.links.last_mut()) {
                        ("style", _) => page.styles.push(text.into_owned()),
                        ("title", _) if page.title.is_empty() => page.title = text.trim().into(),
                        (_, Some(link)) if in_link => link.text.push_str(&text),
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        page
    }

    pub(super) fn is_challenge(&self) -> bool {
        let title = self.title.to_lowercase();
        self.links.len() < 10 && CHALLENGE_TITLES.iter().any(|known| title.starts_with(known))
    }

    /// Returns the font families in the URLs of its font service stylesheets.
    pub(super) fn linked_fonts(&self) -> Vec<String> {
        let pairs =
            self.stylesheets.iter().filter(|url| is_font_service(url)).flat_map(Url::query_pairs);
        let lists: Vec<_> =
            pairs.filter(|(key, _)| key == "family").map(|(_, list)| list).collect();
        let families = lists.iter().flat_map(|list| list.split('|'));
        families.filter_map(|family| family.split(':').next()).map(str::to_owned).collect()
    }

    fn add_logo_candidate(&mut self, rank: u8, url: Option<Url>) {
        if let Some(url) = url.filter(|url| url.as_str().len() <= MAX_LOGO_URL_BYTES)
            && self.logo.as_ref().is_none_or(|(best_rank, _)| rank < *best_rank)
        {
            self.logo = Some((rank, url));
        }
    }

    fn handle_image(&mut self, tag: &StartTag<()>, base: &Url, in_header: bool) {
        let attribute_text =
            ["src", "alt", "class", "id"].map(|name| get_attribute(tag, name)).join(" ");
        let rank = match (attribute_text.to_lowercase().contains("logo"), in_header) {
            (true, true) => 0,
            (true, false) => 1,
            (false, true) => 2,
            (false, false) => return,
        };
        self.add_logo_candidate(rank, resolve_url(base, &get_attribute(tag, "src")));
    }

    fn handle_link(&mut self, tag: &StartTag<()>, base: &Url) {
        let url = resolve_url(base, &get_attribute(tag, "href"));
        match &*get_attribute(tag, "rel").to_lowercase() {
            "stylesheet" | "preload stylesheet" if get_attribute(tag, "media") != "print" => {
                self.stylesheets.extend(url.filter(|_| self.stylesheets.len() < MAX_STYLESHEETS));
            }
            "sitemap" => self.sitemap = url,
            "apple-touch-icon" => self.add_logo_candidate(3, url),
            "icon" | "shortcut icon" => self.add_logo_candidate(4, url),
            _ => {}
        }
    }

    fn handle_meta(&mut self, tag: &StartTag<()>, base: &Url) {
        let content = get_attribute(tag, "content");
        match &*get_attribute(tag, "name").to_lowercase() {
            "description" => self.description = content,
            "theme-color" => drop(self.theme_color.get_or_insert(content)),
            _ if get_attribute(tag, "http-equiv").eq_ignore_ascii_case("refresh") => {
                let (delay, target) = content.split_once([';', ',']).unwrap_or_default();
                let target = target.split_once('=').map_or(target, |(_, url)| url);
                if delay.trim().parse().is_ok_and(|seconds: u32| seconds <= 5) {
                    self.refresh = resolve_url(base, target.trim().trim_matches(['\'', '"']));
                }
            }
            _ => {}
        }
    }
}

fn resolve_url(base: &Url, text: &str) -> Option<Url> {
    let url = base.join(text).ok().filter(|_| !text.is_empty())?;
    (matches!(url.scheme(), "http" | "https") && url.as_str().len() <= MAX_URL_BYTES).then_some(url)
}
