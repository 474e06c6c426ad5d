//! Which published pages a check looks at, and what it then reports.

use std::collections::{BTreeMap, HashMap};

use super::arguments::non_empty;
use crate::cms::access;
use crate::cms::content::{Content, Filter, View};
use crate::cms::entity::{Entity, site_path};
use crate::cms::listing::Listing;
use crate::context::Context;
use crate::effect::Coverage;
use crate::error::ToolError;
use crate::permission;

/// Lists all published entities, whether or not the run may read them, since links may resolve to
/// any.
pub(super) async fn list_published<H: Content>(cx: &Context<H>) -> Result<Vec<Entity>, ToolError> {
    let mut listing = Listing::new(cx.host(), cx.site(), View::Published, Filter::default());
    let mut site = Vec::new();
    while let Some(entities) = listing.load_next_page().await? {
        site.extend(entities);
    }
    Ok(site)
}

pub(super) struct Scope<'a> {
    pub pages: Vec<&'a Entity>,
    is_whole_site: bool,
}

impl<'a> Scope<'a> {
    /// Selects the entities of `site` that the run may read, restricted to `section` and `paths`.
    pub(super) async fn resolve<H>(
        cx: &Context<H>,
        site: &'a [Entity],
        section: &Option<String>,
        paths: &Option<Vec<String>>,
    ) -> Result<Self, ToolError> {
        let all = site.iter().collect();
        let mut pages =
            access::filter_permitted(cx, permission::READ, all, |entity| &entity.id).await?;
        let filter = Filter::from_section(non_empty(section));
        let paths = paths.as_deref().unwrap_or(&[]);
        let is_whole_site =
            pages.len() == site.len() && paths.is_empty() && filter.section.is_none();
        if !paths.is_empty() {
            pages = select_by_paths(&pages, paths)?;
        }
        pages.retain(|entity| filter.matches(entity));
        if let (Some(section), []) = (&filter.section, &*pages) {
            return Err(format!(
                "No published page is under `{section}`. Leave `section` out to check the whole site."
            )
            .into());
        }
        Ok(Self { pages, is_whole_site })
    }

    pub(super) fn get_coverage(&self) -> Coverage {
        if self.is_whole_site { Coverage::Everything } else { build_coverage(&self.pages) }
    }
}

pub(super) fn build_coverage(pages: &[&Entity]) -> Coverage {
    Coverage::Only(pages.iter().map(|entity| entity.path.clone()).collect())
}

/// Returns the distinct entities of `readable` that `paths` name.
fn select_by_paths<'a>(
    readable: &[&'a Entity],
    paths: &[String],
) -> Result<Vec<&'a Entity>, ToolError> {
    let entities_by_key = readable
        .iter()
        .flat_map(|&entity| [(site_path(&entity.path), entity), (entity.id.clone(), entity)]);
    let entities_by_key: HashMap<_, _> = entities_by_key.collect();
    let mut selected = BTreeMap::new();
    for path in paths {
        let entity = entities_by_key
            .get(path)
            .or(entities_by_key.get(&site_path(path)))
            .ok_or_else(|| {
                format!(
                    "No published page is at `{path}`. Leave `paths` out to check the whole site."
                )
            })?;
        selected.insert(&entity.id, *entity);
    }
    Ok(selected.into_values().collect())
}
