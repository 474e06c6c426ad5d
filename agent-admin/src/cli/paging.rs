//! Collects the items of a paginated list.

use site_agent_core::{Page, Paging};

use super::error::Error;

/// Returns up to `limit` items, and whether more exist.
pub(super) async fn collect_pages<
    T,
    F: Future<Output = Result<Page<T>, site_agent_core::Error>>,
>(
    limit: usize,
    fetch_page: impl Fn(Paging) -> F,
) -> Result<(Vec<T>, bool), Error> {
    let mut items = Vec::new();
    let mut cursor = None;
    loop {
        let page = fetch_page(Paging { cursor, limit: None }).await?;
        items.extend(page.items);
        cursor = page.next;
        if items.len() > limit || cursor.is_none() {
            let has_more = items.len() > limit;
            items.truncate(limit);
            return Ok((items, has_more));
        }
    }
}
