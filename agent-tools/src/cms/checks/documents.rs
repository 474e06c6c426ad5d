//! Loads and parses published pages in batches.

use super::host::Checks;
use crate::cms::document::Document;
use crate::cms::entity::Entity;
use crate::cms::listing::yield_now;
use crate::cms::{access, paging};
use crate::context::Context;
use crate::effect::Effect;
use crate::error::ToolError;

/// The maximum number of page bodies in memory at once.
const BATCH_SIZE: usize = 100;

/// Visits every one of the published `pages`, with its fields.
pub(in crate::cms) async fn visit_pages<H: Checks>(
    cx: &Context<H>,
    pages: &[&Entity],
    mut visit: impl FnMut(&Entity, &Document),
) -> Result<(), ToolError> {
    let ids: Vec<_> = pages.iter().map(|entity| entity.id.as_str()).collect();
    let mut unreadable_count = 0;
    let visit = |entity: &Entity, document: &Document| {
        unreadable_count += usize::from(!document.unreadable_fields.is_empty());
        visit(entity, document);
    };
    // A page that could not be loaded must not be reported as having no findings.
    let missing_count = ids.len().saturating_sub(visit_documents(cx, &ids, visit).await?);
    if missing_count > 0 {
        let pages = paging::format_count(missing_count, "listed page");
        return Err(format!("{pages} could not be loaded. Run the check again.").into());
    }
    if unreadable_count > 0 {
        let pages = paging::format_count(unreadable_count, "page");
        cx.report(Effect::NotDone(format!("A field of {pages} could not be parsed or checked.")));
    }
    Ok(())
}

/// Visits the published revisions of `ids`, and returns their count.
pub(super) async fn visit_documents<H: Checks>(
    cx: &Context<H>,
    ids: &[&str],
    mut visit: impl FnMut(&Entity, &Document),
) -> Result<usize, ToolError> {
    let mut visited_count = 0;
    for batch in ids.chunks(BATCH_SIZE) {
        let entities = access::load_published(cx, batch).await?;
        visit_entities(cx, &entities, &mut visit).await?;
        visited_count += entities.len();
        yield_now().await;
    }
    Ok(visited_count)
}

/// Visits each of `entities` with its document, which includes the page as the host serves it.
pub(in crate::cms) async fn visit_entities<H: Checks>(
    cx: &Context<H>,
    entities: &[Entity],
    mut visit: impl FnMut(&Entity, &Document),
) -> Result<(), ToolError> {
    let rendered_pages = cx.host().render_pages(cx.site(), entities).await?;
    if rendered_pages.len() != entities.len() {
        return Err(format!(
            "`Checks::render_pages` returned {} values for {} pages; expected one per page",
            rendered_pages.len(),
            entities.len()
        )
        .into());
    }
    for (entity, html) in entities.iter().zip(rendered_pages) {
        let mut document = Document::of(entity);
        document.served = html.map(|html| Box::new(Document::from_html(&html)));
        visit(entity, &document);
    }
    Ok(())
}
