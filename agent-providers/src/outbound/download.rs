//! A buffered HTTP response, and decoding of its text.

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode};
use url::Url;

/// An HTTP response with any status.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Download {
    /// The final URL, after redirects.
    pub url: Url,
    /// The status.
    pub status: StatusCode,
    /// The headers.
    pub headers: HeaderMap,
    /// The whole body.
    pub body: Bytes,
}

impl Download {
    /// The `Content-Type` without its parameters, in lower case. It is empty if there is none.
    pub fn media_type(&self) -> String {
        self.content_type().split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
    }

    /// The body as text, in the encoding that a byte-order mark, the `Content-Type` or an early
    /// `<meta>` names, and otherwise in UTF-8.
    pub fn text(&self) -> String {
        let prefix = String::from_utf8_lossy(&self.body[..self.body.len().min(1024)]);
        let find_meta_charset = || {
            let lowercase_prefix = prefix.to_ascii_lowercase();
            // A `<meta>` that is readable as ASCII cannot be in UTF-16, even if it declares that.
            lowercase_prefix
                .split("<meta")
                .skip(1)
                .find_map(parse_charset)
                .map(|encoding| encoding.output_encoding())
        };
        let encoding =
            parse_charset(&self.content_type().to_ascii_lowercase()).or_else(find_meta_charset);
        encoding.unwrap_or(encoding_rs::UTF_8).decode(&self.body).0.into_owned()
    }

    pub(crate) fn is_html(&self) -> bool {
        matches!(&*self.media_type(), "text/html" | "application/xhtml+xml")
    }

    fn content_type(&self) -> &str {
        self.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }
}

fn parse_charset(text: &str) -> Option<&'static encoding_rs::Encoding> {
    let label = text.split_once("charset")?.1.trim_start_matches([' ', '=', '"', '\'']);
    encoding_rs::Encoding::for_label(label.split([' ', ';', '"', '\'', '>', '/']).next()?.as_ref())
}
