//! Selects and fetches a few pages of one site. It follows only URLs that the site itself provides.

use std::collections::HashSet;

use url::Url;

use super::html::{self, Page};
use crate::authoring::host::ThemeKits;
use crate::cms::paging::truncate_text;
use crate::context::Context;
use crate::error::ToolError;
use crate::fetch::{Fetch, Fetched};

const MAX_REQUESTS: usize = 20;
const MAX_REDIRECTS: usize = 5;
const MAX_BODY_BYTES: usize = 1 << 20;
const MAX_OTHER_PAGES: usize = 3;
const MAX_STYLESHEETS: usize = 6;
const MAX_SKIPPED: usize = 8;

/// Keywords in the URL or link text of a brand page, the most relevant first.
const TOPICS: [&str; 6] = ["brand", "style", "logo", "press", "media", "about"];

pub(super) struct CrawlResult {
    /// The start page, followed by the other pages.
    pub pages: Vec<(Url, Page)>,
    pub stylesheets: Vec<String>,
    pub skipped: Vec<String>,
}

struct Crawler<'a> {
    fetch: &'a dyn Fetch,
    hosts: &'a [String],
    request_count: usize,
    skipped: Vec<String>,
}

/// Parses `text` as an HTTP or HTTPS URL on one of `hosts`.
pub(super) fn parse_allowed_url(text: &str, hosts: &[String]) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().is_none()
    });
    let url = url.ok_or("it is not a plain https:// address")?;
    match url.host_str().unwrap_or_default() {
        host if hosts.iter().any(|allowed| allowed == host) => Ok(url),
        host => Err(format!("an admin has not listed `{}` for this agent", truncate_text(host))),
    }
}

pub(super) async fn crawl_site<H: ThemeKits>(
    cx: &Context<H>,
    fetch: &dyn Fetch,
    start: &str,
) -> Result<CrawlResult, ToolError> {
    let mut crawler =
        Crawler { fetch, hosts: cx.web_hosts(), request_count: 0, skipped: Vec::new() };
    let (home, mut page) = crawler.fetch_page(start, None).await.map_err(|reason| {
        format!("The site was not read: {reason}. Say so, and do not guess at its brand.")
    })?;

    let mut candidates = std::mem::take(&mut page.links);
    let mut discovered_urls = crawler.fetch_sitemap_urls(&home, page.sitemap.as_ref()).await;
    let domain = home.host_str().unwrap_or_default();
    match cx.host().search_domain(domain, "brand guidelines logo colours").await {
        Ok(hits) => discovered_urls.extend(hits),
        Err(error) => crawler.record_skipped("the search", &error.to_string()),
    }
    let discovered_urls = discovered_urls.iter().filter_map(|url| Url::parse(url).ok());
    candidates.extend(discovered_urls.map(|url| html::Link {
        url,
        text: String::new(),
        in_navigation: false,
    }));

    let mut pages = vec![(home.clone(), page)];
    for url in select_brand_pages(candidates, &home) {
        match crawler.fetch_page(url.as_str(), Some(&home)).await {
            Ok((url, _)) if pages.iter().any(|(visited, _)| *visited == url) => {}
            Ok(page) => pages.push(page),
            Err(reason) => crawler.record_skipped(url.as_str(), &reason),
        }
    }

    let mut seen = HashSet::new();
    let stylesheet_urls = pages.iter().flat_map(|(_, page)| &page.stylesheets);
    let stylesheet_urls: Vec<_> =
        stylesheet_urls.filter(|url| !html::is_font_service(url) && seen.insert(*url)).collect();
    let mut stylesheets = Vec::new();
    let mut attempt_count = 0;
    for url in stylesheet_urls {
        let previous_request_count = crawler.request_count;
        stylesheets.extend(crawler.fetch_text(url, None).await);
        attempt_count += usize::from(crawler.request_count > previous_request_count);
        if attempt_count == MAX_STYLESHEETS {
            break;
        }
    }
    Ok(CrawlResult { pages, stylesheets, skipped: crawler.skipped })
}

/// Returns the same-origin pages that are most likely to describe the brand.
fn select_brand_pages(links: Vec<html::Link>, home: &Url) -> Vec<Url> {
    let ranked = links.into_iter().filter_map(|html::Link { mut url, text, in_navigation }| {
        url.set_fragment(None);
        let words = format!("{} {text}", url.path()).to_lowercase();
        let topic = TOPICS.iter().position(|topic| words.contains(topic));
        let rank = topic.or(in_navigation.then_some(TOPICS.len()))?;
        let extension =
            url.path().rsplit('/').next()?.rsplit_once('.').map(|(_, extension)| extension);
        let is_page =
            extension.is_none_or(|extension| matches!(extension, "html" | "htm" | "php" | "aspx"));
        let is_plain = is_page && url.query().is_none();
        (is_plain && url.origin() == home.origin() && url != *home).then_some((rank, url))
    });
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort_by_key(|(rank, url)| (*rank, url.path().matches('/').count()));
    let mut seen = HashSet::new();
    let urls = ranked.into_iter().map(|(_, url)| url).filter(|url| seen.insert(url.clone()));
    urls.take(MAX_OTHER_PAGES).collect()
}

impl Crawler<'_> {
    fn record_skipped(&mut self, resource: &str, reason: &str) {
        if self.skipped.len() < MAX_SKIPPED {
            self.skipped.push(truncate_text(&format!("{resource}: {reason}")).into_owned());
        }
    }

    /// Follows redirects among the listed hosts or, given `origin_url`, within its origin.
    async fn fetch_url(
        &mut self,
        url: &str,
        origin_url: Option<&Url>,
    ) -> Result<(Url, Fetched), String> {
        let mut url = parse_allowed_url(url, self.hosts)?;
        for _ in 0..=MAX_REDIRECTS {
            if origin_url.is_some_and(|origin_url| origin_url.origin() != url.origin()) {
                return Err("it leads off the site".into());
            }
            if self.request_count == MAX_REQUESTS {
                return Err(format!("the limit of {MAX_REQUESTS} requests is reached"));
            }
            self.request_count += 1;
            let response = self
                .fetch
                .get(url.as_str(), MAX_BODY_BYTES)
                .await
                .map_err(|error| error.to_string())?;
            let is_redirect = matches!(response.status, 301..=303 | 307 | 308);
            let Some(location) = response.header("location").filter(|_| is_redirect) else {
                if response.body.len() >= MAX_BODY_BYTES {
                    self.record_skipped(url.as_str(), "all but its first MiB");
                }
                return Ok((url, response));
            };
            url = self.resolve_redirect(&url, location)?;
        }
        Err(format!("it redirects more than {MAX_REDIRECTS} times"))
    }

    fn resolve_redirect(&self, from: &Url, location: &str) -> Result<Url, String> {
        let next = from.join(location).map_err(|_| "it redirects to no sound address")?;
        if from.scheme() == "https" && next.scheme() == "http" {
            return Err("it redirects from https to http".into());
        }
        parse_allowed_url(next.as_str(), self.hosts)
            .map_err(|reason| format!("it redirects, and {reason}"))
    }

    async fn fetch_page(
        &mut self,
        url: &str,
        origin_url: Option<&Url>,
    ) -> Result<(Url, Page), String> {
        let mut next = url.to_owned();
        for _ in 0..=MAX_REDIRECTS {
            let (url, response) = self.fetch_url(&next, origin_url).await?;
            let page = Page::parse(&String::from_utf8_lossy(&response.body), &url);
            let content_type =
                response.header("content-type").unwrap_or("text/html").to_ascii_lowercase();
            if is_challenge(&response) || page.is_challenge() {
                return Err("it answers with a challenge that only a browser can pass".into());
            } else if response.status != 200 {
                return Err(format!("it answers with the status {}", response.status));
            } else if !content_type.contains("html") {
                return Err("it is not a web page".into());
            }
            match page.refresh.as_ref().filter(|target| **target != url) {
                Some(target) => next = self.resolve_redirect(&url, target.as_str())?.into(),
                None => return Ok((url, page)),
            }
        }
        Err(format!("it redirects more than {MAX_REDIRECTS} times"))
    }

    async fn fetch_text(&mut self, url: &Url, origin_url: Option<&Url>) -> Option<String> {
        let reason = match self.fetch_url(url.as_str(), origin_url).await {
            Ok((_, response)) if response.status == 200 => {
                let text = String::from_utf8_lossy(&response.body);
                return Some(text.trim_start_matches('\u{feff}').to_owned());
            }
            Ok((_, response)) => format!("it answers with the status {}", response.status),
            Err(reason) => reason,
        };
        self.record_skipped(url.as_str(), &reason);
        None
    }

    /// Returns the URLs in the sitemap that the page or `robots.txt` names. For a sitemap index,
    /// only one sitemap is fetched.
    async fn fetch_sitemap_urls(&mut self, home: &Url, linked: Option<&Url>) -> Vec<String> {
        let mut next = linked.cloned();
        if next.is_none()
            && let Ok(robots) = home.join("/robots.txt")
            && let Some(robots) = self.fetch_text(&robots, Some(home)).await
        {
            let mut lines = robots.lines().filter_map(|line| line.split_once(':'));
            let line = lines.find(|(key, _)| key.trim().eq_ignore_ascii_case("sitemap"));
            next = line.and_then(|(_, url)| home.join(url.trim()).ok());
        }
        for _ in 0..2 {
            let Some(url) = next.take() else { break };
            let xml = self.fetch_text(&url, Some(home)).await.unwrap_or_default();
            let urls = html::parse_sitemap_urls(&xml);
            if !xml.contains("<sitemapindex") {
                return urls;
            }
            let page_sitemap = urls.iter().find(|url| url.contains("page")).or(urls.first());
            next = page_sitemap.and_then(|url| Url::parse(url).ok());
        }
        Vec::new()
    }
}

/// Cloudflare and AWS WAF each mark a challenge with a header.
fn is_challenge(response: &Fetched) -> bool {
    response.header("cf-mitigated").is_some_and(|value| value.eq_ignore_ascii_case("challenge"))
        || response.header("x-amzn-waf-action").is_some()
}
