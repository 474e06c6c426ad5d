//! The fake host as a CMS with no drafts, revisions or receipts.

use async_trait::async_trait;
use site_agent_core::permission::{CREATE, UPDATE};
use site_agent_core::{HostError, SiteId};
use site_agent_tools::cms::schema::Schema;
use site_agent_tools::cms::{
    Content, Entity, Filter, LiveWrites, Status, View, Write, WriteError, field, site_path,
};

use super::{FakeHost, FakePage};

impl FakeHost {
    /// A host for the tools of `cms::content()` and `cms::live_writes()`, in which an `author` also
    /// has `content.create` and `content.update`.
    ///
    /// Each published page is an entity with no revision, whose id is its path. A save is logged in
    /// [`writes`](Self::writes) as `create /faq` or `update /faq`.
    pub fn without_drafts() -> Self {
        let host = Self::new();
        host.0.lock().author_permissions = &[CREATE, UPDATE];
        host
    }

    /// Replaces every site's content types. There are none at first.
    pub fn set_schema(&self, schema: Schema) {
        self.0.lock().schema = schema;
    }
}

/// Returns `None` if `page` is not published.
fn to_entity(path: &str, page: &FakePage) -> Option<Entity> {
    let title = page.title.as_deref().unwrap_or(path);
    let mut entity = Entity::new(path, path, title, Status::Published, "");
    entity.kind = page.kind.clone().unwrap_or(entity.kind);
    entity.locale.clone_from(&page.locale);
    entity.fields.clone_from(&page.fields);
    Some(entity.field(field::BODY, page.published.as_ref()?))
}

#[async_trait]
impl Content for FakeHost {
    async fn list(&self, site: &SiteId, _: View, _: &Filter) -> Result<Vec<Entity>, HostError> {
        let mut state = self.0.lock();
        let pages = state.get_pages_mut(site).iter();
        Ok(pages.filter_map(|(path, page)| to_entity(path, page)).collect())
    }

    async fn get(&self, site: &SiteId, _: View, id: &str) -> Result<Option<Entity>, HostError> {
        let path = site_path(id);
        Ok(self.page(site.as_str(), &path).and_then(|page| to_entity(&path, &page)))
    }

    async fn schema(&self, _: &SiteId) -> Result<Schema, HostError> {
        Ok(self.0.lock().schema.clone())
    }
}

#[async_trait]
impl LiveWrites for FakeHost {
    async fn save_entity(
        &self,
        write: &Write,
        before: Option<&Entity>,
        after: &Entity,
    ) -> Result<Entity, WriteError> {
        let path = &after.path;
        let mut state = self.0.lock();
        let stored = state.get_pages_mut(&write.site).get(path);
        match before {
            Some(before) => {
                before.check_against(stored.and_then(|page| to_entity(path, page)).as_ref())?;
            }
            None if stored.is_some() => return Err(WriteError::Stale),
            None => {}
        }
        let verb = if before.is_some() { "update" } else { "create" };
        let mut saved = None;
        state.write_page(&write.site, &write.run, verb, path, |page| {
            page.fields.clone_from(&after.fields);
            page.published = Some(page.fields.remove(field::BODY).unwrap_or_default());
            page.title = Some(after.title.clone());
            page.kind = Some(after.kind.clone());
            page.locale.clone_from(&after.locale);
            page.author = Some(write.actor.clone());
            page.revision += 1;
            saved = to_entity(path, page);
        });
        Ok(saved.ok_or("the saved page is not published")?)
    }
}
