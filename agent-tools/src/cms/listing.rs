//! Reads a host's list of entities a page at a time.

use std::collections::HashSet;
use std::task::Poll;

use super::content::{Content, Filter, PageRequest, View};
use super::entity::Entity;
use crate::host::HostError;
use crate::id::SiteId;

/// The number of summaries to request from the host at once.
const PAGE_SIZE: usize = 500;

/// An iterator over the pages of [`Content::list_page`]. It checks no permissions.
pub(super) struct Listing<'a, H> {
    host: &'a H,
    site: &'a SiteId,
    view: View,
    filter: Filter,
    /// `None` after the last page.
    next_request: Option<PageRequest>,
    seen_cursors: HashSet<String>,
}

impl<'a, H: Content> Listing<'a, H> {
    pub(super) fn new(host: &'a H, site: &'a SiteId, view: View, filter: Filter) -> Self {
        let next_request = Some(PageRequest::new(PAGE_SIZE, None));
        Self { host, site, view, filter, next_request, seen_cursors: HashSet::new() }
    }

    /// Returns the entities of the next page that are in the view and match the filter, which may
    /// be none, or `None` after the last page.
    pub(super) async fn load_next_page(&mut self) -> Result<Option<Vec<Entity>>, HostError> {
        let Some(request) = self.next_request.take() else { return Ok(None) };
        let mut page = self.host.list_page(self.site, self.view, &self.filter, &request).await?;
        if let Some(cursor) = page.next_cursor {
            if !self.seen_cursors.insert(cursor.clone()) {
                return Err("`Content::list_page` returned the same `next_cursor` twice".into());
            }
            self.next_request = Some(PageRequest::new(PAGE_SIZE, Some(cursor)));
            yield_now().await;
        }
        page.entities.retain(|entity| self.includes(entity));
        Ok(Some(page.entities))
    }

    pub(super) fn includes(&self, entity: &Entity) -> bool {
        (self.view == View::Latest || entity.is_published()) && self.filter.matches(entity)
    }
}

/// An in-memory host never yields, which would starve timeouts and other runs.
pub(super) async fn yield_now() {
    let mut has_yielded = false;
    std::future::poll_fn(|cx| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
