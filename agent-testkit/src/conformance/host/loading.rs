//! The reads that several sets of rules share.

use std::collections::BTreeMap;

use site_agent_core::Host;
use site_agent_tools::cms::{Content, Entity, Filter, NewEntity, Status, View};

use super::values::{Generator, find_differences, list_collections};
use super::{CheckResult, Subject, Violation, ensure_no_problems};

/// The most entities of one kind, or members of one collection, that a rule examines.
pub(super) const SAMPLE_SIZE: usize = 20;

impl<H: Host + Content> Subject<H> {
    pub(super) async fn get_latest(&self, id: &str) -> CheckResult<Entity> {
        self.get_entity(View::Latest, id).await
    }

    pub(super) async fn get_entity(&self, view: View, id: &str) -> CheckResult<Entity> {
        let entity = self.host.get(self.site(), view, id).await?;
        entity.ok_or_else(|| Violation(format!("`get` does not find `{id}`")))
    }

    pub(super) async fn list_entities(&self, view: View) -> CheckResult<Vec<Entity>> {
        Ok(self.host.list(self.site(), view, &Filter::default()).await?)
    }

    /// Reads the published view of `id` through `list`, `get` and `get_each`.
    pub(super) async fn read_published(&self, id: &str) -> CheckResult<Vec<Entity>> {
        let view = View::Published;
        let mut found = self.list_entities(view).await?;
        found.retain(|entity| entity.id == id);
        found.extend(self.host.get(self.site(), view, id).await?);
        found.extend(self.host.get_each(self.site(), view, &[id]).await?);
        Ok(found)
    }

    /// Loads, through `get`, the fixture's page and up to [`SAMPLE_SIZE`] entities of each kind,
    /// evenly spaced in the list. Published ones come first.
    pub(super) async fn load_sample(&self, view: View) -> CheckResult<Vec<Entity>> {
        let mut ids_by_kind = BTreeMap::<_, Vec<_>>::new();
        for entity in self.list_entities(view).await? {
            ids_by_kind.entry(entity.kind).or_default().push(entity.id);
        }
        let mut sample = vec![self.get_entity(view, &self.fixture.page).await?];
        for ids in ids_by_kind.into_values() {
            for id in ids.iter().step_by(ids.len().div_ceil(SAMPLE_SIZE)) {
                if *id != sample[0].id {
                    sample.push(self.get_entity(view, id).await?);
                }
            }
        }
        sample.sort_by_key(|entity| entity.status != Status::Published);
        Ok(sample)
    }

    /// Returns the generator. The first call loads the data that it uses.
    pub(super) async fn get_generator(&self) -> CheckResult<&Generator> {
        self.generator.get_or_try_init(|| self.load_generator()).await
    }

    async fn load_generator(&self) -> CheckResult<Generator> {
        let schema = self.host.schema(self.site()).await?;
        let mut term_ids = BTreeMap::new();
        for collection in list_collections(&schema) {
            let terms = self.host.terms(self.site(), &collection, &[]).await?;
            term_ids.insert(collection, terms.into_iter().map(|term| term.id).collect());
        }
        Ok(Generator {
            schema,
            zone: self.host.site(self.site()).await?.zone,
            term_ids,
            entities: self.load_sample(View::Latest).await?,
            sample_values: self.options.sample_values.clone(),
        })
    }

    /// Checks that `get` and `get_each` return the values of `expected`, which `method` reported
    /// as saved. Returns what `get` returned.
    pub(super) async fn ensure_stored(
        &self,
        view: View,
        method: &str,
        expected: &Entity,
    ) -> CheckResult<Entity> {
        let schema = &self.get_generator().await?.schema;
        let Entity { id, kind, .. } = expected;
        let context = format!("after `{method}` of the `{kind}` `{id}` succeeded");
        let build_missing = |reader| Violation(format!("{context}, `{reader}` does not find it"));
        let stored = self.host.get(self.site(), view, id).await?;
        let stored = stored.ok_or_else(|| build_missing("get"))?;
        let batched = self.host.get_each(self.site(), view, &[id]).await?.pop();
        let batched = batched.ok_or_else(|| build_missing("get_each"))?;
        for (reader, actual) in [("get", &stored), ("get_each", &batched)] {
            let mut differences = find_differences(schema, expected, actual);
            if actual.kind != *kind {
                differences = vec![format!("its kind is `{}`", actual.kind)];
            }
            ensure_no_problems(differences).map_err(|Violation(differences)| {
                Violation(format!("{context}, `{reader}` returns other values: {differences}"))
            })?;
        }
        Ok(stored)
    }

    /// Like [`ensure_stored`](Self::ensure_stored), for the entity `id` that was created from
    /// `new_entity`.
    pub(super) async fn ensure_created(
        &self,
        view: View,
        method: &str,
        id: &str,
        new_entity: NewEntity,
    ) -> CheckResult<Entity> {
        let mut expected = Entity::new(id, "", new_entity.title, Status::Draft, "");
        expected.fields = new_entity.fields;
        expected.kind = match new_entity.kind {
            Some(kind) => kind,
            None => self.get_entity(view, id).await?.kind,
        };
        self.ensure_stored(view, method, &expected).await
    }
}
