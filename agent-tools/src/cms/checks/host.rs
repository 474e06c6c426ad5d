//! The trait that a host implements to have its pages checked.

use async_trait::async_trait;

use super::rules::Rules;
use crate::cms::content::Content;
use crate::cms::entity::Entity;
use crate::host::HostError;
use crate::id::SiteId;

/// Provides the site's routes and rules to the checks.
#[async_trait]
pub trait Checks: Content {
    /// Resolves each of `paths`, none of which is a published entity's. They are normalized by
    /// [`site_path`](crate::cms::site_path), and one that leads nowhere is then asked for in
    /// Unicode NFD, as some file systems store names. Return one target per path, in order.
    async fn link_targets(
        &self,
        site: &SiteId,
        paths: &[&str],
    ) -> Result<Vec<LinkTarget>, HostError>;

    /// Renders each of `pages`, which can be drafts, as the HTML that visitors would get. Return
    /// one value per page, in order, and `None` for a revision that you cannot render.
    ///
    /// The link check then takes a page's anchors from that HTML, and its links from the `main`
    /// element if it has one. The run trusts those links as it does the page, so omit visitors'
    /// comments. The default renders none, so the check reads the fields.
    async fn render_pages(
        &self,
        _site: &SiteId,
        pages: &[Entity],
    ) -> Result<Vec<Option<String>>, HostError> {
        Ok(vec![None; pages.len()])
    }

    /// What to check for.
    async fn rules(&self, _site: &SiteId) -> Result<Rules, HostError> {
        Ok(Rules::default())
    }
}

/// What a visitor gets at a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LinkTarget {
    /// "Not found".
    Nowhere,
    /// A file, a feed, or any page that is not an entity.
    Exists,
    /// A redirect to this path or URL.
    Redirect(String),
}
