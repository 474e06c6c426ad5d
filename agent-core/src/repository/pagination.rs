//! Paginated and exhaustive listing of records.

use std::sync::Arc;

use site_agent_tools::SiteId;

use crate::domain::error::Error;
use crate::domain::page::{Page, Paging};
use crate::domain::store_error::StoreError;
use crate::repository::Repository;
use crate::repository::stored_record::{StoredRecord, decode_or_log};
use crate::store::{Query, Tag};
use crate::util::id::is_valid_id;

/// The maximum number of additional full-size pages that are read to fill one filtered page.
const MAX_PAGE_READS: usize = 50;

impl Repository {
    pub(crate) async fn list_page<T: StoredRecord>(
        &self,
        site: &SiteId,
        tag: Option<Tag>,
        paging: &Paging,
    ) -> Result<Page<T>, Error> {
        let Page { items, next } = self.list_page_with_revisions(site, tag, paging).await?;
        Ok(Page { items: drop_revisions(items), next })
    }

    /// Returns a page of the values that match `predicate`. A page that has a successor is short
    /// only if about 10,000 records were scanned without filling it.
    pub(crate) async fn list_page_where<T: StoredRecord>(
        &self,
        site: &SiteId,
        tag: Option<Tag>,
        paging: &Paging,
        predicate: impl Fn(&T) -> bool,
    ) -> Result<Page<T>, Error> {
        let limit = paging.get_page_size()?;
        let mut next_paging = paging.clone();
        let mut items = Vec::<T>::new();
        for _ in 0..=MAX_PAGE_READS {
            let page = self.list_page(site, tag.clone(), &next_paging).await?;
            items.extend(page.items.into_iter().filter(&predicate));
            if items.len() > limit {
                items.truncate(limit);
                return Ok(Page { next: items.last().map(|last| last.id().to_string()), items });
            }
            next_paging = Paging { cursor: page.next, ..Paging::max_page() };
            if next_paging.cursor.is_none() || items.len() == limit {
                break;
            }
        }
        Ok(Page { items, next: next_paging.cursor })
    }

    /// Like [`list_page`](Self::list_page), and pairs each value with its revision.
    pub(crate) async fn list_page_with_revisions<T: StoredRecord>(
        &self,
        site: &SiteId,
        tag: Option<Tag>,
        paging: &Paging,
    ) -> Result<Page<(T, u64)>, Error> {
        let limit = paging.get_page_size()?;
        if paging.cursor.as_deref().is_some_and(|cursor| !is_valid_id(cursor)) {
            return Err(Error::invalid("cursor", "did not come from an earlier page"));
        }
        if let Some(Tag::Agent(id) | Tag::Parent(id) | Tag::Owner(id)) = &tag
            && !is_valid_id(id)
        {
            return Ok(Page { items: Vec::new(), next: None });
        }
        let before = paging.cursor.as_deref().map(Arc::from);
        let query = Query { site: site.clone(), kind: T::KIND, tag, before, limit: limit + 1 };
        let mut records = self.store.list(&query).await?;
        let has_more = records.len() > limit;
        records.truncate(limit);
        let next = records.last().filter(|_| has_more).map(|record| record.key.id.to_string());
        let items = records.iter().map(|record| Ok((T::from_record(record)?, record.revision)));
        Ok(Page { items: items.collect::<Result<_, StoreError>>()?, next })
    }

    /// Returns every value with `tag`, newest first. Use it only for lists of bounded size.
    pub(crate) async fn list_all<T: StoredRecord>(
        &self,
        site: &SiteId,
        tag: Option<Tag>,
    ) -> Result<Vec<T>, Error> {
        self.list_all_where(site, tag, |_| true).await.map(drop_revisions)
    }

    /// Returns every value with `tag` that matches `predicate`, newest first, with its revision.
    pub(crate) async fn list_all_where<T: StoredRecord>(
        &self,
        site: &SiteId,
        tag: Option<Tag>,
        predicate: impl Fn(&T) -> bool,
    ) -> Result<Vec<(T, u64)>, Error> {
        let mut items = Vec::new();
        let mut paging = Paging::max_page();
        loop {
            let page = self.list_page_with_revisions(site, tag.clone(), &paging).await?;
            items.extend(page.items.into_iter().filter(|(value, _)| predicate(value)));
            paging.cursor = page.next;
            if paging.cursor.is_none() {
                return Ok(items);
            }
        }
    }

    /// Returns every value with `tag` that matches `predicate`. Logs and skips corrupt records, so
    /// that they do not block the caller.
    pub(crate) async fn list_all_decodable<T: StoredRecord>(
        &self,
        site: &SiteId,
        tag: Option<Tag>,
        predicate: impl Fn(&T) -> bool,
    ) -> Result<Vec<T>, StoreError> {
        let site = site.clone();
        let limit = Paging::MAX_PAGE_SIZE;
        let mut items = Vec::new();
        let mut query = Query { site, kind: T::KIND, tag, before: None, limit };
        loop {
            let records = self.store.list(&query).await?;
            items.extend(records.iter().filter_map(decode_or_log).filter(&predicate));
            let Some(last) = records.get(limit - 1) else { return Ok(items) };
            query.before = Some(last.key.id.clone());
        }
    }
}

pub(crate) fn drop_revisions<T>(items: Vec<(T, u64)>) -> Vec<T> {
    items.into_iter().map(|(value, _)| value).collect()
}
