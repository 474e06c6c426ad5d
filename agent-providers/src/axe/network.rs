//! Serves the browser's intercepted requests through `Outbound`.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use site_agent_core::HostError;
use url::{Origin, Url};

use crate::outbound::Outbound;
use crate::outbound::download::Download;
use crate::outbound::error::FetchError;

const MAX_FILE_BYTES: usize = 5 << 20;
const MAX_CACHE_BYTES: usize = 32 << 20;
const MAX_REQUESTS_PER_PAGE: usize = 100;

pub(super) struct Network {
    outbound: Outbound,
    site_origin: Origin,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The prefetched page that the browser will request next.
    page: Option<Download>,
    /// Styles and scripts, which most pages share.
    cache: HashMap<Url, Download>,
    cache_bytes: usize,
    request_count: usize,
    has_missing_stylesheet: bool,
}

impl Network {
    pub(super) fn new(outbound: Outbound, site_origin: Origin) -> Self {
        Self { outbound, site_origin, state: Mutex::default() }
    }

    /// Downloads the page before the browser requests it, and returns its URL after redirects.
    pub(super) async fn prefetch_page(&self, url: &Url) -> Result<Url, HostError> {
        let check_origin = |url: &Url| {
            (url.origin() == self.site_origin)
                .ok_or_else(|| "the URL is outside the site's origin".into())
        };
        let mut page =
            self.outbound.download_with_check(url, MAX_FILE_BYTES, &check_origin).await?;
        if !page.status.is_success() || !page.is_html() {
            return Err(format!(
                "the response is not a successful HTML page (HTTP {})",
                page.status.as_u16()
            )
            .into());
        }
        page.url.set_fragment(None);
        let url = page.url.clone();
        let mut state = self.state.lock();
        state.page = Some(page);
        state.request_count = 0;
        state.has_missing_stylesheet = false;
        Ok(url)
    }

    /// Whether a stylesheet that visitors receive failed to load, which would invalidate contrast
    /// results.
    pub(super) fn has_missing_stylesheet(&self) -> bool {
        self.state.lock().has_missing_stylesheet
    }

    /// Returns the DevTools method and parameters that resolve a `Fetch.requestPaused` event.
    pub(super) async fn handle_paused_request(
        self: Arc<Self>,
        event: Value,
    ) -> (&'static str, Value) {
        let id = &event["requestId"];
        let Some(file) = self.load_resource(&event).await else {
            // `Aborted` keeps the current page; any other reason navigates to an error page.
            return ("Fetch.failRequest", json!({"requestId": id, "errorReason": "Aborted"}));
        };
        let forwarded_headers =
            ["content-type", "access-control-allow-origin", "content-security-policy"];
        let headers = forwarded_headers.into_iter().filter_map(|name| {
            Some(json!({"name": name, "value": file.headers.get(name)?.to_str().ok()?}))
        });
        let response = json!({
            "requestId": id,
            "responseCode": file.status.as_u16(),
            "responsePhrase": file.status.canonical_reason().unwrap_or("Unknown"),
            "responseHeaders": Value::from_iter(headers),
            "body": data_encoding::BASE64.encode(&file.body),
        });
        ("Fetch.fulfillRequest", response)
    }

    /// Blocks images, frames, beacons and cross-origin API calls: axe does not need them, and
    /// analytics would count them as a visit.
    async fn load_resource(&self, event: &Value) -> Option<Download> {
        let request = Some(&event["request"]).filter(|request| request["method"] == "GET")?;
        let url = Url::parse(request["url"].as_str()?).ok()?;
        let resource_type = event["resourceType"].as_str()?;
        match resource_type {
            "Document" => return self.state.lock().page.take_if(|page| page.url == url),
            "Stylesheet" | "Script" => {}
            "XHR" | "Fetch" if url.origin() == self.site_origin => {}
            _ => return None,
        }
        let is_within_limit = {
            let mut state = self.state.lock();
            if let Some(file) = state.cache.get(&url) {
                return Some(file.clone());
            }
            state.request_count += 1;
            state.request_count <= MAX_REQUESTS_PER_PAGE
        };
        let file = if is_within_limit {
            Some(self.outbound.download(&url, MAX_FILE_BYTES).await)
        } else {
            None
        };
        let is_reproducible = match &file {
            Some(Ok(file)) => !matches!(file.status.as_u16(), 429 | 500..),
            Some(Err(FetchError::Refused(_) | FetchError::NoSuchHost)) => true,
            _ => false,
        };
        let mut state = self.state.lock();
        state.has_missing_stylesheet |= resource_type == "Stylesheet" && !is_reproducible;
        let file = file?.ok()?;
        if is_reproducible && state.cache_bytes + file.body.len() <= MAX_CACHE_BYTES {
            state.cache_bytes += file.body.len();
            state.cache.insert(url, file.clone());
        }
        Some(file)
    }
}
