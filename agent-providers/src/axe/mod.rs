//! The axe-core accessibility check, in Chromium.

mod browser;
mod network;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use site_agent_core::cms::{PageCheck, Verdict};
use site_agent_core::{HostError, SiteId};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use crate::outbound::Outbound;
use browser::Browser;
use network::Network;

const PAGE_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_SELECTOR_BYTES: usize = 200;

/// Takes axe's options, and returns the rule id, help text and selector of each violation.
const RUN_AXE_SCRIPT: &str = "async (options) => {
    const { violations } = await axe.run(document, {
        ...options, iframes: false, preload: false, resultTypes: ['violations'], reporter: 'v1',
    });
    return violations.flatMap((rule) => rule.nodes.map((node) =>
        [rule.id, rule.help, node.target.flat().join(' ')]));
}";

type SiteUrlLookup = dyn Fn(SiteId) -> BoxFuture<'static, Result<Url, HostError>> + Send + Sync;

/// Runs axe-core on served pages: contrast, landmarks, labels and the rest. It needs Chromium or
/// Chrome, on Linux or macOS.
///
/// The browser has no network of its own. Pages, styles and scripts reach it through an
/// [`Outbound`], so a site on a private address needs one that allows it.
///
/// ```no_run
/// use std::sync::Arc;
/// use site_agent_core::cms::Rules;
/// use site_agent_providers::{Axe, outbound::Outbound};
///
/// let script = std::fs::read_to_string("node_modules/axe-core/axe.min.js")?;
/// let axe = Axe::new(script, Outbound::new(), |site| async move {
///     Ok(format!("https://{site}.example.org").parse()?)
/// });
/// let rules = Rules::default().page_check(Arc::new(axe));
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use]
pub struct Axe {
    script: String,
    outbound: Outbound,
    get_site_url: Box<SiteUrlLookup>,
    program: Option<PathBuf>,
    options: Value,
    max_pages: usize,
    audit_timeout: Duration,
    /// One browser at a time, since each takes hundreds of megabytes.
    browser_semaphore: Semaphore,
}

impl Axe {
    /// `script` is the text of `axe.min.js`, and `get_site_url` returns a site's base URL.
    pub fn new<F>(
        script: impl Into<String>,
        outbound: Outbound,
        get_site_url: impl Fn(SiteId) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Url, HostError>> + Send + 'static,
    {
        Self {
            script: script.into(),
            outbound,
            get_site_url: Box::new(move |site| Box::pin(get_site_url(site))),
            program: None,
            options: json!({}),
            max_pages: 25,
            audit_timeout: Duration::from_secs(60),
            browser_semaphore: Semaphore::new(1),
        }
    }

    /// Names the browser's program. The default is the first of `chromium`, `chromium-browser`,
    /// `google-chrome` and `chrome` on `PATH`.
    pub fn browser(self, program: impl Into<PathBuf>) -> Self {
        Self { program: Some(program.into()), ..self }
    }

    /// Sets the options of `axe.run`, such as `{"runOnly": ["wcag2aa"]}`.
    pub fn options(self, options: Value) -> Self {
        Self { options, ..self }
    }

    /// Sets the page limit and the timeout of an audit: 25 pages and 60 seconds by default. Keep
    /// `audit_timeout` well under `Limits::tool_time`.
    pub fn limits(self, max_pages: usize, audit_timeout: Duration) -> Self {
        Self { max_pages, audit_timeout, ..self }
    }

    async fn check_page(&self, browser: &mut Browser, url: &Url) -> Result<Verdict, HostError> {
        let page = browser.open_page(url).await?;
        browser.evaluate_script(&page, &format!("{};\nvoid 0", self.script)).await?;
        let violations = browser
            .evaluate_script(&page, &format!("({RUN_AXE_SCRIPT})({})", self.options))
            .await?;
        let violations: Vec<[String; 3]> = serde_json::from_value(violations)?;
        let to_finding = |[rule, advice, selector]: [String; 3]| {
            let selector = &selector[..selector.floor_char_boundary(MAX_SELECTOR_BYTES)];
            (format!("{rule} {selector}"), format!("{advice}: {selector}"))
        };
        Ok(Verdict::Checked(violations.into_iter().map(to_finding).collect()))
    }
}

#[async_trait]
impl PageCheck for Axe {
    fn name(&self) -> &str {
        "axe"
    }

    fn max_pages(&self) -> usize {
        self.max_pages
    }

    async fn check(&self, site: &SiteId, paths: &[&str]) -> Result<Vec<Verdict>, HostError> {
        let mut verdicts = vec![Verdict::NotChecked; paths.len()];
        if paths.is_empty() {
            return Ok(verdicts);
        }
        let deadline = Instant::now() + self.audit_timeout.min(Duration::from_secs(86_400));
        let base_url = (self.get_site_url)(site.clone()).await?;
        let _permit =
            timeout_at(deadline, self.browser_semaphore.acquire()).await.map_err(|_| {
                format!("the browser was busy with another audit for {:?}", self.audit_timeout)
            })??;
        let network = Arc::new(Network::new(self.outbound.clone(), base_url.origin()));
        let mut browser = Browser::start(self.program.as_deref(), network)?;
        let mut first_failure = None;
        let check_all_pages = async {
            for (path, verdict) in paths.iter().zip(&mut verdicts) {
                let mut url = base_url.clone();
                url.set_path(&[base_url.path().trim_end_matches('/'), path].concat());
                let checked = timeout(PAGE_TIMEOUT, self.check_page(&mut browser, &url)).await;
                match checked.unwrap_or_else(|_| {
                    Err(format!("the page check timed out after {PAGE_TIMEOUT:?}").into())
                }) {
                    Ok(checked) => *verdict = checked,
                    Err(error) => drop(first_failure.get_or_insert(format!("{path}: {error}"))),
                }
            }
        };
        let _ = timeout_at(deadline, check_all_pages).await;
        browser.close().await;
        if verdicts.iter().all(|verdict| *verdict == Verdict::NotChecked) {
            let reason = first_failure
                .unwrap_or_else(|| format!("the audit timed out after {:?}", self.audit_timeout));
            return Err(format!("no page could be checked ({reason})").into());
        }
        Ok(verdicts)
    }
}

impl fmt::Debug for Axe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Axe").field("browser", &self.program).finish_non_exhaustive()
    }
}
