//! Reads the entities that match a `Filter` and that a run may read, in batches.

use super::conditions::StatusCondition;
use crate::cms::access;
use crate::cms::content::{Content, Filter, View};
use crate::cms::entity::{Entity, Status};
use crate::cms::listing::{Listing, yield_now};
use crate::cms::paging::format_count;
use crate::context::Context;
use crate::error::ToolError;
use crate::permission::{READ, READ_DRAFTS};

/// The maximum number of entities whose fields are in memory at once.
const BATCH_SIZE: usize = 100;

pub(super) struct Scan<'a, H> {
    cx: &'a Context<H>,
    /// The passes that have not ended, the current one last.
    passes: Vec<Pass<'a, H>>,
    /// The authorized summaries of the current page that are not yet in a batch.
    pending: std::vec::IntoIter<Entity>,
    loads_fields: bool,
}

/// One listing of the site.
struct Pass<'a, H> {
    view: View,
    listing: Listing<'a, H>,
    /// If set, the pass has only the entities for which `content.read_drafts` has this decision.
    drafts_decision: Option<bool>,
}

impl<'a, H: Content> Scan<'a, H> {
    /// A scan that yields summaries, or whole entities with their types if `loads_fields`.
    pub(super) fn new(
        cx: &'a Context<H>,
        status: StatusCondition,
        filter: &Filter,
        loads_fields: bool,
    ) -> Self {
        let build_pass = |view, statuses: &[Status], drafts_decision| {
            let filter = Filter { statuses: statuses.into(), ..filter.clone() };
            Pass {
                view,
                listing: Listing::new(cx.host(), cx.site(), view, filter),
                drafts_decision,
            }
        };
        let build_latest_pass = |statuses| build_pass(View::Latest, statuses, Some(true));
        let passes = match status {
            StatusCondition::Published => vec![build_pass(View::Published, &[], None)],
            StatusCondition::Draft => vec![build_latest_pass(&[Status::Draft, Status::InReview])],
            StatusCondition::InReview => vec![build_latest_pass(&[Status::InReview])],
            // Without `content.read_drafts`, the published revision is the newest. It needs a pass
            // of its own, since it may match `filter` where the draft does not.
            StatusCondition::Latest => {
                vec![build_pass(View::Published, &[], Some(false)), build_latest_pass(&[])]
            }
        };
        Self { cx, passes, pending: Vec::new().into_iter(), loads_fields }
    }

    /// Returns the next batch, which may be empty, or `None` after the last.
    pub(super) async fn load_next_batch(&mut self) -> Result<Option<Vec<Entity>>, ToolError> {
        while let Some(pass) = self.passes.last_mut() {
            if self.pending.len() > 0 {
                if !self.loads_fields {
                    return Ok(Some(self.pending.by_ref().collect()));
                }
                let summaries = Vec::from_iter(self.pending.by_ref().take(BATCH_SIZE));
                return pass.load_fields(self.cx, &summaries).await.map(Some);
            }
            match pass.listing.load_next_page().await? {
                Some(page) => self.pending = pass.filter_readable(self.cx, page).await?.into_iter(),
                None => drop(self.passes.pop()),
            }
        }
        Ok(None)
    }
}

impl<H: Content> Pass<'_, H> {
    async fn filter_readable(
        &self,
        cx: &Context<H>,
        entities: Vec<Entity>,
    ) -> Result<Vec<Entity>, ToolError> {
        let mut entities =
            access::filter_permitted(cx, READ, entities, |entity| &entity.id).await?;
        if let Some(expected) = self.drafts_decision
            && !entities.is_empty()
        {
            let mut decisions = cx.allowed(READ_DRAFTS, &list_ids(&entities)).await?.into_iter();
            entities.retain(|_| decisions.next() == Some(expected));
        }
        Ok(entities)
    }

    async fn load_fields(
        &self,
        cx: &Context<H>,
        summaries: &[Entity],
    ) -> Result<Vec<Entity>, ToolError> {
        yield_now().await;
        let mut entities = access::load_entities(cx, self.view, &list_ids(summaries)).await?;
        // An entity that was not examined would make the total wrong.
        if entities.len() < summaries.len() {
            let pages = format_count(summaries.len() - entities.len(), "listed page");
            return Err(format!("{pages} could not be loaded. Call again.").into());
        }
        // An entity may have changed since it was listed.
        entities.retain(|entity| self.listing.includes(entity));
        Ok(entities)
    }
}

fn list_ids(entities: &[Entity]) -> Vec<&str> {
    entities.iter().map(|entity| entity.id.as_str()).collect()
}
