//! The condition that an entity links or refers to a URL, an entity or a term.

use url::Url;

use crate::cms::access;
use crate::cms::content::{Content, View};
use crate::cms::entity::{Entity, site_path};
use crate::cms::paging::truncate_text;
use crate::cms::schema::FieldType;
use crate::cms::schema::reference::{Collection, Reference};
use crate::cms::values::node::{Node, parse_fields};
use crate::context::Context;
use crate::error::ToolError;
use crate::permission::{READ, READ_DRAFTS};

/// Every spelling of one target.
#[derive(Default)]
pub(super) struct LinkCondition {
    reference: Option<Reference>,
    urls: Vec<Url>,
    /// The site's URL. It is set if `urls` has any.
    root: Option<Url>,
}

impl LinkCondition {
    pub(super) fn from_reference(reference: Reference) -> Self {
        Self { reference: Some(reference), ..Self::default() }
    }

    /// `target` is a path, a URL, an entity's id, or `entity:ID`. Only a plain id must exist, so
    /// that broken links can be found. An entity that the run may not read is treated as absent.
    pub(super) async fn resolve<H: Content>(
        cx: &Context<H>,
        target: &str,
    ) -> Result<Self, ToolError> {
        let root = cx.facts().url.as_deref().unwrap_or("https://site.invalid");
        let root = Url::parse(root).map_err(|error| format!("the site's URL `{root}`: {error}"))?;
        let mut reference = Reference::from_target(target);
        let is_url = target.starts_with('/') || (reference.is_none() && Url::parse(target).is_ok());
        let url = root.join(target).ok().filter(|_| is_url);
        let keys = match (&reference, &url) {
            (Some(Reference::Entity(id)), _) => vec![id.clone()],
            (Some(Reference::Term(..)), _) => Vec::new(),
            (None, Some(url)) if is_same_site(url, &root) => list_path_spellings(url),
            // An id can have the syntax of a URL, as `post:12` does.
            (None, _) => vec![target.to_owned()],
        };
        let mut urls = Vec::from_iter(url);
        for entity in load_readable_revisions(cx, &keys).await? {
            urls.extend(root.join(&entity.path));
            reference = Some(Reference::Entity(entity.id));
        }
        if reference.is_none() && urls.is_empty() {
            return Err(format!(
                "Nothing that you may read has the id `{}`. Give `links_to` an id, a path such as /news, or a URL with its scheme.",
                truncate_text(target)
            )
            .into());
        }
        Ok(Self { reference, urls, root: Some(root) })
    }

    pub(super) fn matches(&self, entity: &Entity) -> bool {
        // A relative link on `/a/b` has two bases, since many sites serve that page as `/a/b/`.
        let paths = [entity.path.clone(), format!("{}/", entity.path.trim_end_matches('/'))];
        let bases = paths.iter().filter_map(|path| self.root.as_ref()?.join(path).ok());
        let bases = Vec::from_iter(bases);
        let mut is_match = false;
        for field in parse_fields(entity) {
            field.visit(&mut |location| {
                is_match = is_match || self.matches_node(location.node, &bases);
            });
        }
        is_match
    }

    fn matches_node(&self, node: &Node<'_>, bases: &[Url]) -> bool {
        if let Some(reference) = node.get_reference() {
            return self.reference == Some(reference);
        }
        // Plain text has no links, and no link refers to a term of a taxonomy.
        if !matches!(node.get_type(), Some(FieldType::RichText(_) | FieldType::Link))
            || matches!(self.reference, Some(Reference::Term(Collection::Taxonomy(_), _)))
        {
            return false;
        }
        let Ok(segments) = node.read_segments() else {
            // The links of a value that cannot be parsed are still in its source.
            return node
                .get_text()
                .split(|character: char| character.is_whitespace() || "\"'()<>".contains(character))
                .any(|token| token.contains(['/', ':']) && self.matches_target(token, bases));
        };
        let placeholders = segments.iter().flat_map(|segment| segment.placeholders());
        placeholders
            .filter_map(|placeholder| placeholder.target.as_deref())
            .any(|target| self.matches_target(target.trim(), bases))
    }

    fn matches_target(&self, target: &str, bases: &[Url]) -> bool {
        if let Some(reference) = Reference::from_target(target) {
            return self.reference == Some(reference);
        }
        // A link within a page is not a link to that page.
        if target.is_empty() || target.starts_with('#') {
            return false;
        }
        let mut urls = bases.iter().filter_map(|base| base.join(target).ok());
        urls.any(|url| self.urls.iter().any(|expected| is_same_target(&url, expected)))
    }
}

/// Returns the forms in which a host may store the path of `url`. There are none if `url` has a
/// query or a fragment, since it then names something other than the whole entity.
fn list_path_spellings(url: &Url) -> Vec<String> {
    if url.query().is_some() || url.fragment().is_some() {
        return Vec::new();
    }
    let path = site_path(url.path());
    vec![path.clone(), format!("{path}/"), url.path().to_owned()]
}

/// Returns the revisions that the run may read of the first entity that one of `keys` names. A
/// draft may have another path than the published revision.
async fn load_readable_revisions<H: Content>(
    cx: &Context<H>,
    keys: &[String],
) -> Result<Vec<Entity>, ToolError> {
    let mut revisions: Vec<Entity> = Vec::new();
    for key in keys {
        for view in [View::Published, View::Latest] {
            let key = revisions.first().map_or(key, |published| &published.id);
            if let Some(entity) = cx.host().get(cx.site(), view, key).await?
                && access::has_permission(cx, READ, &entity.id).await?
                && (entity.is_published()
                    || access::has_permission(cx, READ_DRAFTS, &entity.id).await?)
            {
                revisions.push(entity);
            }
        }
        if !revisions.is_empty() {
            break;
        }
    }
    Ok(revisions)
}

/// A query or a fragment is compared only if `expected` has one.
fn is_same_target(actual: &Url, expected: &Url) -> bool {
    let is_same_resource = if expected.cannot_be_a_base() {
        actual.scheme() == expected.scheme() && actual.path().eq_ignore_ascii_case(expected.path())
    } else {
        is_same_site(actual, expected) && site_path(actual.path()) == site_path(expected.path())
    };
    is_same_resource
        && expected.query().is_none_or(|query| actual.query() == Some(query))
        && expected.fragment().is_none_or(|fragment| actual.fragment() == Some(fragment))
}

/// Ignores the difference between `http` and `https`, and a leading `www.`.
fn is_same_site(left: &Url, right: &Url) -> bool {
    fn get_origin(url: &Url) -> (&str, Option<&str>, Option<u16>) {
        let scheme = if url.scheme() == "http" { "https" } else { url.scheme() };
        (scheme, url.host_str().map(|host| host.trim_start_matches("www.")), url.port())
    }
    get_origin(left) == get_origin(right)
}
