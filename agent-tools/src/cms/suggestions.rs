//! Suggested prompts, derived from a site's content.

use chrono::{DateTime, Months, Utc};

use super::content::{Content, Filter, View};
use super::entity::{Entity, Status};
use super::listing::Listing;
use crate::host::{Host, HostError};
use crate::id::{SiteId, UserId};
use crate::permission::{CREATE, READ, READ_DRAFTS};

/// Suggestions that follow from the content that `user` may see. Call it from
/// [`Host::suggestions`], and add the host's own.
///
/// # Errors
///
/// When the host fails.
pub async fn suggestions<H: Host + Content>(
    host: &H,
    site: &SiteId,
    user: &UserId,
    now: DateTime<Utc>,
) -> Result<Vec<String>, HostError> {
    let filter_permitted =
        async |entities: Vec<Entity>, permission| -> Result<Vec<Entity>, HostError> {
            let ids: Vec<_> = entities.iter().map(|entity| entity.id.as_str()).collect();
            let decisions = host.authorize_each(site, user, permission, &ids).await?;
            Ok(entities
                .into_iter()
                .zip(decisions)
                .filter_map(|(entity, is_allowed)| is_allowed.then_some(entity))
                .collect())
        };
    let mut has_pages = false;
    let mut oldest = None;
    let mut newest = None;
    let mut published = Listing::new(host, site, View::Published, Filter::default());
    while let Some(entities) = published.load_next_page().await? {
        for entity in filter_permitted(entities, READ).await? {
            has_pages = true;
            oldest = oldest.into_iter().chain(entity.updated).min();
            newest = newest.max(entity.updated);
        }
    }
    let mut has_reviews = false;
    let filter = Filter { statuses: vec![Status::InReview], ..Filter::default() };
    let mut in_review = Listing::new(host, site, View::Latest, filter);
    while !has_reviews && let Some(entities) = in_review.load_next_page().await? {
        let readable = filter_permitted(entities, READ).await?;
        has_reviews = !filter_permitted(readable, READ_DRAFTS).await?.is_empty();
    }
    let can_create = host.authorize(site, user, CREATE, None).await?;

    let months_ago = |months| now.checked_sub_months(Months::new(months));
    let candidates = [
        (can_create && !has_pages, "Draft a home page"),
        (has_reviews, "Which drafts are waiting for review?"),
        (has_pages, "Check the site for problems"),
        (oldest.is_some() && oldest < months_ago(12), "Which pages are out of date?"),
        (can_create && has_pages && newest < months_ago(1), "Draft a post about what is new"),
    ];
    Ok(candidates
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, text)| text.to_owned())
        .collect())
}
