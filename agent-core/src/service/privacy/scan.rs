//! Scans all of a site's records of one kind.

use crate::domain::error::Error;
use crate::repository::stored_record::StoredRecord;
use crate::service::context::SiteContext;

/// Reads every record of kind `T`, because no index covers every field that can name a person.
pub(crate) async fn scan_records<T: StoredRecord>(
    site: &SiteContext,
    predicate: impl Fn(&T) -> bool,
) -> Result<Vec<(T, u64)>, Error> {
    site.engine.repository.list_all_where(&site.id, None, predicate).await
}
