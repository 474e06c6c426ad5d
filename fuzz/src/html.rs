//! Assertions on rendered HTML, tokenized as a browser would.

use cssparser::{ParseError, Parser};
use html5gum::{DefaultEmitter, Token, Tokenizer};
use url::Url;

pub const BASE_URL: &str = "https://example.org/admin/";

const ALLOWED_ELEMENTS: &str = "a abbr address article aside b blockquote br caption cite code dd del \
    details div dl dt em figcaption figure footer h1 h2 h3 h4 h5 h6 header hr i img li mark meta ol \
    p pre q section small span strong style sub summary sup table tbody td th thead time title tr ul";
const ALLOWED_ATTRIBUTES: &str = "alt charset class colspan data-background datetime height href id lang \
    loading open role rowspan scope src start style title width";

/// The URLs of a page's links and images.
#[derive(Default)]
pub struct PageUrls {
    pub links: Vec<Url>,
    pub images: Vec<Url>,
}

/// Panics if `html` can run code, or has styles that load anything.
pub fn assert_inert(html: &str) -> PageUrls {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let base_url = Url::parse(BASE_URL).unwrap();
    let mut urls = PageUrls::default();
    let mut in_style = false;
    let is_one_of = |known: &str, name: &str| known.split(' ').any(|known| known == name);
    for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
        match token {
            Token::StartTag(tag) => {
                let name = String::from_utf8_lossy(&tag.name);
                assert!(is_one_of(ALLOWED_ELEMENTS, &name), "<{name}> in {html:?}");
                in_style = name == "style";
                for (key, value) in &tag.attributes {
                    let key = String::from_utf8_lossy(key);
                    let value = String::from_utf8_lossy(value);
                    let is_allowed =
                        is_one_of(ALLOWED_ATTRIBUTES, &key) || key.starts_with("aria-");
                    assert!(is_allowed, "{key} in {html:?}");
                    match &*key {
                        "href" => urls.links.extend(base_url.join(&value)),
                        "src" => urls.images.extend(base_url.join(&value)),
                        "style" => assert_loads_nothing(&mut Parser::new(&value), html),
                        _ => {}
                    }
                }
            }
            Token::String(css) if in_style => {
                assert_loads_nothing(&mut Parser::new(&String::from_utf8_lossy(&css)), html);
            }
            Token::EndTag(_) => in_style = false,
            _ => {}
        }
    }
    for url in urls.links.iter().chain(&urls.images) {
        assert!(is_one_of("http https mailto tel", url.scheme()), "{url} in {html:?}");
    }
    urls
}

impl PageUrls {
    /// Panics if an image comes from another site.
    pub fn assert_same_site_images(&self) {
        for url in &self.images {
            assert_eq!(url.host_str(), Some("example.org"), "{url}");
        }
    }
}

fn assert_loads_nothing(css: &mut Parser<'_>, html: &str) {
    use cssparser::Token::*;
    while let Ok(token) = css.next().cloned() {
        let loads_resource = match &token {
            UnquotedUrl(_) | BadUrl(_) => true,
            AtKeyword(name) | Function(name) => {
                let name = name.to_ascii_lowercase();
                ["url", "src", "image", "import", "font-face"]
                    .iter()
                    .any(|keyword| name.contains(keyword))
            }
            _ => false,
        };
        assert!(!loads_resource, "{token:?} in {html:?}");
        if matches!(token, Function(_) | ParenthesisBlock | SquareBracketBlock | CurlyBracketBlock)
        {
            let _ = css.parse_nested_block(|inner| {
                assert_loads_nothing(inner, html);
                Ok::<_, ParseError<()>>(())
            });
        }
    }
}
