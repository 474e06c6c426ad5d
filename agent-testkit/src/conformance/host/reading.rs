//! Rules of `Content`: its methods agree with each other, and the checks can read all its text.

use std::collections::BTreeMap;

use site_agent_core::Host;
use site_agent_tools::cms::schema::{Collection, FieldType};
use site_agent_tools::cms::segments::PlaceholderKind;
use site_agent_tools::cms::{Content, Entity, Filter, PageRequest, View};

use super::hidden_text::find_unreadable_values;
use super::loading::SAMPLE_SIZE;
use super::values::{list_collections, list_nodes, read_text};
use super::{CheckResult, Rule, Subject, Violation, ensure, ensure_no_problems, rules};

const VIEWS: [View; 2] = [View::Published, View::Latest];

pub(super) fn list_rules<H: Host + Content>() -> Vec<Rule<H>> {
    rules![
        get_each_returns_the_same_values_as_get,
        schema_describes_existing_entities,
        list_page_returns_each_entity_once,
        terms_are_found_by_id_and_name,
    ]
}

async fn get_each_returns_the_same_values_as_get<H: Host + Content>(
    subject: &Subject<H>,
) -> CheckResult {
    for view in VIEWS {
        let sample = subject.load_sample(view).await?;
        let ids = Vec::from_iter(sample.iter().map(|entity| entity.id.as_str()));
        let batch = subject.host.get_each(subject.site(), view, &ids).await?;
        for expected in &sample {
            let id = &expected.id;
            let matches = Vec::from_iter(batch.iter().filter(|entity| entity.id == *id));
            let [actual] = matches[..] else {
                let count = matches.len();
                return Err(Violation(format!("`get_each` returns `{id}` {count} times")));
            };
            let names = expected.fields.keys().map(String::as_str).chain(["title"]);
            let mut different =
                Vec::from_iter(names.filter(|name| expected.text(name) != actual.text(name)));
            different.extend((expected.kind != actual.kind).then_some("kind"));
            different.extend((expected.format != actual.format).then_some("format"));
            ensure(
                different.is_empty(),
                format!("`get_each` and `get` differ on {different:?} of `{id}` in {view:?}"),
            )?;
        }
    }
    Ok(())
}

async fn schema_describes_existing_entities<H: Host + Content>(
    subject: &Subject<H>,
) -> CheckResult {
    let schema = subject.host.schema(subject.site()).await?;
    // One example for each schema path.
    let mut problems = BTreeMap::new();
    for view in VIEWS {
        for entity in subject.load_sample(view).await? {
            let Entity { id, kind, .. } = &entity;
            if !schema.list_types().is_empty() && schema.get_type(kind).is_none() {
                problems
                    .insert(kind.clone(), format!("is the kind of `{id}`, but not in `schema`"));
                continue;
            }
            for (path, reason) in find_unreadable_values(&schema, &entity) {
                problems.entry(path).or_insert(format!("of `{id}` {reason}"));
            }
        }
    }
    problems.retain(|path, _| !subject.options.is_opaque(path));
    ensure_no_problems(problems.iter().map(|(path, reason)| format!("`{path}` {reason}")).collect())
        .map_err(|Violation(problems)| {
            Violation(format!("{problems}. Correct the schema, or pass the path to `opaque`"))
        })
}

/// Compares words, since rendering changes punctuation, whitespace and the order of fields.
pub(super) async fn segments_contain_the_visible_text<H: Host + Content>(
    subject: &Subject<H>,
    visible_text: String,
) -> CheckResult {
    let mut page = subject.get_entity(View::Published, &subject.fixture.page).await?;
    page.attach_schema(&subject.host.schema(subject.site()).await?);
    let segments = page
        .extract_segments()
        .map_err(|error| Violation(format!("the fixture's page has no segments: {error}")))?;
    let mut texts = Vec::new();
    for segment in &segments {
        texts.push(segment.plain_text());
        let placeholders = segment.placeholders().iter();
        let code = placeholders.filter(|placeholder| placeholder.kind == PlaceholderKind::Code);
        texts.extend(code.map(|placeholder| placeholder.source.clone()));
    }
    let text = texts.join(" ").to_lowercase();
    let words = visible_text.split(|character: char| !character.is_alphanumeric());
    let missing = Vec::from_iter(words.filter(|word| !text.contains(&word.to_lowercase())));
    ensure(
        missing.is_empty(),
        format!("no segment of `{}` has the visible words: {:.300}", page.id, missing.join(" ")),
    )
}

async fn list_page_returns_each_entity_once<H: Host + Content>(
    subject: &Subject<H>,
) -> CheckResult {
    for view in VIEWS {
        let entities = subject.list_entities(view).await?;
        for filter in list_filters(&entities) {
            let counts = count_paged_entities(subject, view, &filter, entities.len()).await?;
            for Entity { id, .. } in entities.iter().filter(|entity| filter.matches(entity)) {
                let count = counts.get(id).unwrap_or(&0);
                ensure(
                    *count == 1,
                    format!("`list_page` returns `{id}` {count} times in {view:?} for {filter:?}"),
                )?;
            }
            let extra = counts.keys().find(|id| entities.iter().all(|entity| entity.id != **id));
            if let Some(id) = extra {
                return Err(Violation(format!(
                    "`list_page` returns `{id}` in {view:?}, and `list` does not"
                )));
            }
        }
        for (filter, id) in list_term_filters(subject, view).await? {
            let counts = count_paged_entities(subject, view, &filter, entities.len()).await?;
            ensure(counts.contains_key(&id), format!("`list_page` omits `{id}` for {filter:?}"))?;
        }
    }
    Ok(())
}

/// Returns the empty filter, and one for each kind, locale and status of `entities`.
fn list_filters(entities: &[Entity]) -> Vec<Filter> {
    let mut filters = vec![Filter::default()];
    for entity in entities {
        let [mut by_kind, mut by_locale, mut by_status] = <[Filter; 3]>::default();
        by_kind.kind = Some(entity.kind.clone());
        by_locale.locale = entity.locale.as_deref().map(str::to_uppercase);
        by_status.statuses = vec![entity.status];
        for filter in [by_kind, by_locale, by_status] {
            if !filters.contains(&filter) {
                filters.push(filter);
            }
        }
    }
    filters
}

/// Returns a filter for each schema path that has a term, with the id of an entity that matches.
async fn list_term_filters<H: Host + Content>(
    subject: &Subject<H>,
    view: View,
) -> CheckResult<Vec<(Filter, String)>> {
    let schema = subject.host.schema(subject.site()).await?;
    let mut filters = BTreeMap::new();
    for entity in subject.load_sample(view).await? {
        for node in list_nodes(&schema, &entity) {
            let term_id = read_text(&node.value);
            if let Some(field) = node.field
                && let FieldType::Term(Collection::Taxonomy(taxonomy)) = &field.field_type
                && !term_id.is_empty()
            {
                let mut filter = Filter::default();
                filter.term = Some((taxonomy.clone(), term_id));
                filters.insert(node.schema_path, (filter, entity.id.clone()));
            }
        }
    }
    Ok(filters.into_values().collect())
}

/// Reads every page, and returns how often each id occurs.
async fn count_paged_entities<H: Host + Content>(
    subject: &Subject<H>,
    view: View,
    filter: &Filter,
    entity_count: usize,
) -> CheckResult<BTreeMap<String, usize>> {
    let max_page_count = entity_count + 10;
    let mut request = PageRequest::new((entity_count / 10).max(2), None);
    let mut counts = BTreeMap::new();
    for _ in 0..max_page_count {
        let page = subject.host.list_page(subject.site(), view, filter, &request).await?;
        for entity in page.entities {
            *counts.entry(entity.id).or_default() += 1;
        }
        request.cursor = page.next_cursor;
        if request.cursor.is_none() {
            return Ok(counts);
        }
    }
    Err(Violation(format!(
        "`list_page` still returns a `next_cursor` after {max_page_count} pages, for \
         {entity_count} entities"
    )))
}

async fn terms_are_found_by_id_and_name<H: Host + Content>(subject: &Subject<H>) -> CheckResult {
    let site = subject.site();
    for collection in list_collections(&subject.host.schema(site).await?) {
        let mut terms = subject.host.terms(site, &collection, &[]).await?;
        ensure(
            !terms.is_empty(),
            format!("`terms` with no keys returns no member of `{collection}`; add one"),
        )?;
        terms.truncate(SAMPLE_SIZE);
        for term in &terms {
            let lowercase_name = term.name.to_lowercase();
            // The uppercase of `ß` is `SS`, which is another name.
            let uppercase_name =
                Some(term.name.to_uppercase()).filter(|name| name.to_lowercase() == lowercase_name);
            let keys = [&term.id, &term.name, &lowercase_name];
            for key in keys.into_iter().chain(&uppercase_name) {
                ensure(
                    subject.host.terms(site, &collection, &[key]).await?.contains(term),
                    format!("`terms` does not find `{}` of `{collection}` by `{key}`", term.name),
                )?;
            }
        }
        let ids = Vec::from_iter(terms.iter().map(|term| term.id.as_str()));
        let found = subject.host.terms(site, &collection, &ids).await?;
        ensure(
            terms.iter().all(|term| found.contains(term)),
            format!("`terms` does not return every member of `{collection}` for the keys {ids:?}"),
        )?;
    }
    Ok(())
}
