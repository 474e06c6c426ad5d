//! A host in memory with two owners, `inn` and `spa`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::json;
use site_agent_tools::authoring::*;
use site_agent_tools::cms::{
    Content, Entity, Filter, Receipt, Receipts, Status, View, Write, WriteError,
};
use site_agent_tools::{
    EntityRef, Fetch, Fetched, HostError, Image, SiteId, ThreadId, async_trait,
};

#[derive(Default, Clone, Debug, PartialEq)]
pub struct Data {
    /// Every revision, oldest first.
    pub revisions: Vec<(Entity, BlockPage)>,
    pub types: BTreeMap<String, BlockType>,
    pub kits: Vec<ThemeKit>,
    /// By id, the threads that have staged it. One in the library has none.
    pub media: BTreeMap<String, BTreeSet<ThreadId>>,
    pub receipts: HashMap<String, Receipt>,
    pub lose_next_reply: bool,
    pub can_capture: bool,
    pub search_hits: Vec<String>,
    pub web: HashMap<String, Fetched>,
    pub requests: Vec<String>,
}

#[derive(Clone)]
pub struct Fake(Arc<Mutex<Data>>);

impl Fake {
    pub fn new() -> Self {
        let fields = json!([
            {"name": "heading", "kind": "line", "required": true, "max": 40},
            {"name": "body", "kind": "markdown"},
            {"name": "link", "kind": "link"},
            {"name": "photo", "kind": "image"},
            {"name": "tint", "kind": "color"},
            {"name": "price", "kind": "number"},
            {"name": "wide", "kind": "toggle"},
            {"name": "size", "kind": "choice", "options": ["Small", "Large"]},
            {"name": "items", "kind": "list", "max": 3, "fields": [{"name": "label", "kind": "line"}]},
        ]);
        let types = json!({
            "card": {"id": "card", "label": "Card", "fields": fields},
            "menu": {"id": "menu", "owner": "spa", "fields": [{"name": "text", "kind": "line"}]},
        });
        let data = Data {
            types: serde_json::from_value(types).unwrap(),
            media: [("lobby".into(), BTreeSet::new())].into(),
            ..Data::default()
        };
        let fake = Self(Arc::new(Mutex::new(data)));
        fake.add_kit("#aa0000");
        fake
    }

    pub fn data(&self) -> MutexGuard<'_, Data> {
        self.0.lock().unwrap()
    }

    pub fn add_kit(&self, primary: &str) {
        let mut data = self.data();
        let colors = json!({"primary": primary, "text": "#111111", "background": "#ffffff"});
        let kit =
            json!({"version": (data.kits.len() + 1).to_string(), "theme": {"colors": colors}});
        data.kits.push(serde_json::from_value(kit).unwrap());
    }

    /// The revision that was saved last.
    pub fn last(&self) -> BlockPage {
        self.data().revisions.last().unwrap().1.clone()
    }

    pub fn publish_last(&self) {
        self.data().revisions.last_mut().unwrap().0.status = Status::Published;
    }

    fn list_newest(&self, view: View) -> Vec<(Entity, BlockPage)> {
        let mut revisions = self.data().revisions.clone();
        revisions.retain(|(entity, _)| view == View::Latest || entity.status == Status::Published);
        let by_id = BTreeMap::from_iter(
            revisions.into_iter().map(|revision| (revision.0.id.clone(), revision)),
        );
        by_id.into_values().collect()
    }

    fn write_idempotent(
        &self,
        write: &Write,
        change: impl FnOnce(&mut Data) -> EntityRef,
    ) -> Result<Receipt, WriteError> {
        let mut data = self.data();
        let key = &write.idempotency.key;
        if !data.receipts.contains_key(key) {
            let receipt = write.receipt(change(&mut data));
            data.receipts.insert(key.clone(), receipt);
        }
        if std::mem::take(&mut data.lose_next_reply) {
            return Err(WriteError::Unknown("the connection was lost".into()));
        }
        Ok(data.receipts[key].clone())
    }
}

#[async_trait]
impl Content for Fake {
    async fn list(&self, _: &SiteId, view: View, _: &Filter) -> Result<Vec<Entity>, HostError> {
        Ok(self.list_newest(view).into_iter().map(|(entity, _)| entity).collect())
    }

    async fn get(&self, site: &SiteId, view: View, id: &str) -> Result<Option<Entity>, HostError> {
        let all = self.list(site, view, &Filter::default()).await?;
        Ok(all.into_iter().find(|entity| entity.id == id || entity.path == id))
    }
}

#[async_trait]
impl Receipts for Fake {
    async fn receipt(&self, _: &SiteId, key: &str) -> Result<Option<Receipt>, HostError> {
        Ok(self.data().receipts.get(key).cloned())
    }
}

#[async_trait]
impl Authoring for Fake {
    async fn contract(&self, _: &SiteId) -> Result<Contract, HostError> {
        let mut contract = Contract::default();
        contract.member_tokens = vec!["first_name".into()];
        Ok(contract)
    }

    async fn owners(&self, _: &SiteId) -> Result<Vec<Owner>, HostError> {
        Ok(["inn", "spa"].map(|id| Owner { id: id.into(), name: format!("The {id}") }).into())
    }

    // Returns the types of all owners, to test that the tools filter them.
    async fn palette(&self, _: &SiteId, _: &str) -> Result<Vec<BlockType>, HostError> {
        Ok(self.data().types.values().cloned().collect())
    }

    async fn block_page(&self, _: &SiteId, page: &Entity) -> Result<Option<BlockPage>, HostError> {
        Ok(self
            .data()
            .revisions
            .iter()
            .find(|(entity, _)| entity == page)
            .map(|revision| revision.1.clone()))
    }

    async fn block_usage(&self, _: &SiteId, id: &str) -> Result<TypeUsage, HostError> {
        let paths = |view, status| {
            let mut pages = self.list_newest(view);
            pages.retain(|revision| {
                revision.0.status == status
                    && revision.1.layout.modules().any(|module| module.block_type == id)
            });
            pages.into_iter().map(|(entity, _)| entity.path).collect()
        };
        let published = paths(View::Published, Status::Published);
        Ok(TypeUsage { published, drafts: paths(View::Latest, Status::Draft) })
    }

    async fn theme_kit(
        &self,
        _: &SiteId,
        _: &str,
        version: Option<&str>,
    ) -> Result<Option<ThemeKit>, HostError> {
        Ok(self
            .data()
            .kits
            .iter()
            .rfind(|kit| version.is_none_or(|version| kit.version == version))
            .cloned())
    }

    async fn media(
        &self,
        _: &SiteId,
        owner: &str,
        query: Wanted<'_>,
    ) -> Result<Vec<Media>, HostError> {
        let mut media = self.data().media.clone();
        media.retain(|id, staged| match query {
            _ if owner != "inn" => false,
            Wanted::Ids(ids) => ids.contains(&&**id),
            Wanted::Matching(expected_error) => staged.is_empty() && id.contains(expected_error),
        });
        Ok(media.into_keys().map(build_media).collect())
    }

    async fn validate(&self, _: &SiteId, plan: &Plan) -> Result<Vec<String>, HostError> {
        let is_reserved = plan.page.as_ref().is_some_and(|page| page.path == "/admin");
        Ok(Vec::from_iter(is_reserved.then(|| "`/admin` is reserved.".into())))
    }

    async fn render(&self, _: &SiteId, scene: &Scene) -> Result<String, HostError> {
        let modules = scene.sections_html(Scene::module_html);
        Ok(format!("{}\n{}{modules}\n{}", json!(scene.theme), scene.styles(), scene.outline()))
    }

    async fn capture(&self, _: &SiteId, html: &str) -> Result<Option<Image>, HostError> {
        Ok(self.data().can_capture.then(|| Image::new("image/png", html.as_bytes())))
    }

    async fn apply(&self, write: &Write, plan: &Plan) -> Result<Receipt, WriteError> {
        self.write_idempotent(write, |data| {
            for change in &plan.block_types {
                data.types.remove(&change.id);
                data.types
                    .extend(change.after.clone().map(|block_type| (change.id.clone(), block_type)));
            }
            data.media.extend(plan.media.iter().map(|id| (id.clone(), BTreeSet::new())));
            let Some(page) = &plan.page else { return EntityRef::new(&plan.block_types[0].id, "") };
            let number = data.revisions.len() + 1;
            let id = plan.base.as_ref().map_or(number.to_string(), |base| base.id.clone());
            let entity = Entity::new(id, &page.path, &page.title, Status::Draft, number);
            // Through JSON, as a database would store it.
            data.revisions
                .push((entity.clone(), serde_json::from_str(&json!(page).to_string()).unwrap()));
            entity.to_ref()
        })
    }
}

fn build_media(id: String) -> Media {
    Media { url: format!("/media/{id}"), alt: format!("The \"{id}\""), id }
}

#[async_trait]
impl Inspiration for Fake {
    async fn stage(&self, _: &SiteId, staged: &Staged) -> Result<Media, HostError> {
        self.data().media.entry(staged.digest.clone()).or_insert([staged.thread.clone()].into());
        Ok(build_media(staged.digest.clone()))
    }

    async fn discard_staged(
        &self,
        _: &SiteId,
        thread: &ThreadId,
        keep: &[&str],
    ) -> Result<(), HostError> {
        self.data().media.retain(|id, threads| keep.contains(&&**id) || !threads.contains(thread));
        Ok(())
    }
}

#[async_trait]
impl ThemeKits for Fake {
    async fn approve_kit(
        &self,
        write: &Write,
        owner: &str,
        kit: &ThemeKit,
        _: Option<&str>,
    ) -> Result<Receipt, WriteError> {
        self.write_idempotent(write, |data| {
            let version = (data.kits.len() + 1).to_string();
            data.kits.push(ThemeKit { version: version.clone(), ..kit.clone() });
            EntityRef::new(owner, "Theme kit").revision(version)
        })
    }

    async fn search_domain(&self, _: &str, _: &str) -> Result<Vec<String>, HostError> {
        Ok(self.data().search_hits.clone())
    }
}

/// The web, in memory: no request leaves the process.
#[async_trait]
impl Fetch for Fake {
    async fn get(&self, url: &str, max_bytes: usize) -> Result<Fetched, HostError> {
        let mut data = self.data();
        data.requests.push(url.into());
        let not_found = Fetched { status: 404, ..Fetched::default() };
        let mut response = data.web.get(url).cloned().unwrap_or(not_found);
        response.body.truncate(max_bytes);
        Ok(response)
    }
}
