//! Resolves internal links to their page and anchor.

use std::collections::{BTreeSet, HashMap, HashSet};

use icu_normalizer::DecomposingNormalizerBorrowed;
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use super::anchors::{AnchorStatus, Anchors, decode_anchor, parse_anchor};
use super::check;
use super::collector::FindingCollector;
use super::documents::visit_documents;
use super::host::{Checks, LinkTarget};
use super::rules::Rules;
use crate::cms::access;
use crate::cms::document::Document;
use crate::cms::entity::{Entity, site_path};
use crate::cms::schema::reference::{Collection, Reference};
use crate::context::Context;
use crate::error::ToolError;
use crate::host::SiteFacts;
use crate::permission;

/// A longer redirect chain is treated as a loop.
const MAX_REDIRECTS: usize = 10;
/// The most ids in one call of `Content::terms`.
const MEDIA_BATCH_SIZE: usize = 100;

/// A link to somewhere on the site.
struct InternalLink {
    source_path: String,
    href: String,
    target: Target,
    anchor: Option<String>,
}

enum Target {
    /// The candidate paths. A relative link on `/a/b` has two, since many sites serve that page as
    /// `/a/b/`.
    Paths(Vec<String>),
    Reference(Reference),
}

/// Where a path leads, after redirects.
enum Destination<'a> {
    NotFound,
    Unchecked,
    Entity(&'a str),
}

pub(in crate::cms) struct LinkChecker<'a> {
    root: Url,
    /// The id of the published entity at each path.
    entities: HashMap<String, &'a str>,
    entity_ids: HashSet<&'a str>,
    /// The linked media items that exist.
    media_ids: HashSet<String>,
    template_anchors: HashSet<String>,
    anchors: HashMap<String, Anchors>,
    other_targets: HashMap<String, LinkTarget>,
    links: Vec<InternalLink>,
    /// The keys of the links that could not be checked.
    undecided_links: BTreeSet<String>,
}

impl<'a> LinkChecker<'a> {
    pub(in crate::cms) fn new(
        facts: &SiteFacts,
        site: &'a [Entity],
        rules: &'a Rules,
    ) -> Result<Self, ToolError> {
        let root = facts.url.as_deref().unwrap_or("https://site.invalid");
        Ok(Self {
            root: Url::parse(root).map_err(|error| format!("the site's URL `{root}`: {error}"))?,
            entities: site
                .iter()
                .map(|entity| (site_path(&escape_entity_path(&entity.path)), &*entity.id))
                .collect(),
            entity_ids: site.iter().map(|entity| &*entity.id).collect(),
            media_ids: HashSet::new(),
            template_anchors: rules.anchors.iter().map(|anchor| decode_anchor(anchor)).collect(),
            anchors: HashMap::new(),
            other_targets: HashMap::new(),
            links: Vec::new(),
            undecided_links: BTreeSet::new(),
        })
    }

    pub(in crate::cms) fn collect(&mut self, entity: &Entity, document: &Document) {
        self.anchors.insert(entity.id.clone(), Anchors::new(entity, document));
        let path = escape_entity_path(&entity.path);
        let bases = [path.clone(), format!("{}/", path.trim_end_matches('/'))];
        let bases: Vec<_> = bases.iter().filter_map(|path| self.root.join(path).ok()).collect();
        for href in list_targets(document) {
            let target = if is_template(href) {
                // It is not yet a URL.
                if self.resolve_internal_url(&self.root, href).is_some() {
                    self.undecided_links.insert(href.to_owned());
                }
                continue;
            } else if let Some(reference) = Reference::from_target(href) {
                Target::Reference(reference)
            } else {
                let urls = bases.iter().map_while(|base| self.resolve_internal_url(base, href));
                let mut paths: Vec<_> = urls.map(|url| site_path(url.path())).collect();
                paths.dedup();
                if paths.is_empty() {
                    continue;
                }
                Target::Paths(paths)
            };
            let anchor = href.split_once('#').and_then(|(_, fragment)| parse_anchor(fragment));
            let source_path = entity.path.clone();
            self.links.push(InternalLink { source_path, href: href.to_owned(), target, anchor });
        }
    }

    /// Returns the external URLs that `document` links to, without their fragments.
    pub(in crate::cms) fn list_external_urls(&self, document: &Document) -> Vec<String> {
        let hrefs = list_targets(document).into_iter().filter(|href| !is_template(href));
        let urls = hrefs.filter_map(|href| self.root.join(href).ok());
        let urls = urls.filter(|url| is_http(url) && !self.is_internal(url));
        urls.map(|url| url[..Position::AfterQuery].to_owned()).collect()
    }

    /// Adds the broken links to `collector`, and the undecided ones to its gaps.
    pub(in crate::cms) async fn verify<H: Checks>(
        mut self,
        cx: &Context<H>,
        collector: &mut FindingCollector,
    ) -> Result<(), ToolError> {
        self.load_link_targets(cx).await?;
        self.load_media_ids(cx).await?;
        self.load_anchors(cx).await?;
        for link in &self.links {
            let destinations = self.resolve_destinations(&link.target);
            let statuses = destinations.iter().filter_map(|destination| {
                self.get_anchor_status(destination, link.anchor.as_deref())
            });
            let problem = match statuses.max() {
                None => "leads nowhere",
                Some(AnchorStatus::Missing) => "names an anchor that the page lacks",
                Some(AnchorStatus::Undecided) => {
                    self.undecided_links.insert(link.href.clone());
                    continue;
                }
                Some(AnchorStatus::Present) => continue,
            };
            let message = format!("The link to {} {problem}", link.href);
            collector.add(check::BROKEN_INTERNAL_LINK, &link.source_path, &link.href, message);
        }
        collector.gaps.undecided_links = self.undecided_links;
        Ok(())
    }

    fn resolve_internal_url(&self, base: &Url, href: &str) -> Option<Url> {
        base.join(href).ok().filter(|url| self.is_internal(url))
    }

    fn is_internal(&self, url: &Url) -> bool {
        let rest = url.path().strip_prefix(self.root.path().trim_end_matches('/'));
        let is_below_root = rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        let is_same_host = url.host() == self.root.host() && url.port() == self.root.port();
        is_http(url) && is_same_host && is_below_root
    }

    /// The path that a redirect leads to, unless it leaves the site.
    fn resolve_redirect(&self, location: &str) -> Option<String> {
        self.resolve_internal_url(&self.root, location).map(|url| site_path(url.path()))
    }

    /// Loads the targets of the paths that are not entities, with one host call per redirect hop.
    async fn load_link_targets<H: Checks>(&mut self, cx: &Context<H>) -> Result<(), ToolError> {
        let paths = self.links.iter().flat_map(|link| match &link.target {
            Target::Paths(paths) => &paths[..],
            Target::Reference(_) => &[],
        });
        let mut pending_paths: BTreeSet<_> = paths.cloned().collect();
        for _ in 0..=MAX_REDIRECTS {
            pending_paths.retain(|path| {
                !self.entities.contains_key(path) && !self.other_targets.contains_key(path)
            });
            if pending_paths.is_empty() {
                break;
            }
            let paths: Vec<_> = pending_paths.iter().map(String::as_str).collect();
            let targets = cx.host().link_targets(cx.site(), &paths).await?;
            if targets.len() != paths.len() {
                return Err(format!("`Checks::link_targets` returned {} targets for {} paths; expected one per path", targets.len(), paths.len()).into());
            }
            let next = paths.iter().zip(&targets).filter_map(|(path, target)| match target {
                LinkTarget::Redirect(location) => self.resolve_redirect(location),
                LinkTarget::Nowhere => decompose_path(path),
                LinkTarget::Exists => None,
            });
            let next = next.collect();
            self.other_targets
                .extend(std::mem::replace(&mut pending_paths, next).into_iter().zip(targets));
        }
        Ok(())
    }

    async fn load_media_ids<H: Checks>(&mut self, cx: &Context<H>) -> Result<(), ToolError> {
        let ids = self.links.iter().filter_map(|link| match &link.target {
            Target::Reference(Reference::Term(_, id)) => Some(id.as_str()),
            _ => None,
        });
        let ids = Vec::from_iter(ids.collect::<BTreeSet<_>>());
        for batch in ids.chunks(MEDIA_BATCH_SIZE) {
            let terms = cx.host().terms(cx.site(), &Collection::Media, batch).await?;
            self.media_ids.extend(terms.into_iter().map(|term| term.id));
        }
        Ok(())
    }

    /// Loads the anchors of linked pages outside the audit, if the run may read them.
    async fn load_anchors<H: Checks>(&mut self, cx: &Context<H>) -> Result<(), ToolError> {
        let links = self.links.iter().filter(|link| link.anchor.is_some());
        let destinations = links.flat_map(|link| self.resolve_destinations(&link.target));
        let unread = destinations.filter_map(|destination| match destination {
            Destination::Entity(id) if !self.anchors.contains_key(id) => Some(id),
            _ => None,
        });
        let unread = Vec::from_iter(unread.collect::<BTreeSet<_>>());
        let ids = access::filter_permitted(cx, permission::READ, unread, |id| id).await?;
        let store_anchors = |entity: &Entity, document: &Document| {
            self.anchors.insert(entity.id.clone(), Anchors::new(entity, document));
        };
        visit_documents(cx, &ids, store_anchors).await.map(drop)
    }

    fn resolve_destinations(&self, target: &Target) -> Vec<Destination<'a>> {
        let destination = match target {
            Target::Paths(paths) => {
                return paths.iter().map(|path| self.resolve_path(path)).collect();
            }
            Target::Reference(Reference::Entity(id)) => {
                self.entity_ids.get(id.as_str()).map(|&id| Destination::Entity(id))
            }
            Target::Reference(Reference::Term(_, id)) => {
                self.media_ids.contains(id).then_some(Destination::Unchecked)
            }
        };
        Vec::from_iter(destination)
    }

    fn resolve_path(&self, path: &str) -> Destination<'a> {
        let mut path = path.to_owned();
        for _ in 0..=MAX_REDIRECTS {
            if let Some(id) = self.entities.get(&path) {
                return Destination::Entity(id);
            }
            path = match self.other_targets.get(&path) {
                None => break,
                Some(LinkTarget::Nowhere) => match decompose_path(&path) {
                    Some(decomposed) => decomposed,
                    None => break,
                },
                Some(LinkTarget::Exists) => return Destination::Unchecked,
                Some(LinkTarget::Redirect(location)) => match self.resolve_redirect(location) {
                    Some(next) => next,
                    None => return Destination::Unchecked,
                },
            };
        }
        Destination::NotFound
    }

    /// Returns `None` if `destination` does not exist.
    fn get_anchor_status(
        &self,
        destination: &Destination<'_>,
        anchor: Option<&str>,
    ) -> Option<AnchorStatus> {
        match (destination, anchor) {
            (Destination::NotFound, _) => None,
            (Destination::Entity(id), Some(anchor)) if !self.template_anchors.contains(anchor) => {
                // The run may not read a page that has no entry.
                let anchors = self.anchors.get(*id);
                Some(anchors.map_or(AnchorStatus::Undecided, |anchors| anchors.get_status(anchor)))
            }
            _ => Some(AnchorStatus::Present),
        }
    }
}

/// Returns `path` in Unicode NFD, if that differs.
fn decompose_path(path: &str) -> Option<String> {
    let decomposed = DecomposingNormalizerBorrowed::new_nfd().normalize(path);
    (decomposed != path).then(|| decomposed.into_owned())
}

fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

fn is_template(href: &str) -> bool {
    ["{{", "{%", "%7B%7B", "%7B%"].iter().any(|delimiter| href.contains(delimiter))
        // A JSX expression.
        || href.starts_with('{')
}

/// Escapes `#` and `?` in an entity's path, where they never start a fragment or a query.
fn escape_entity_path(path: &str) -> String {
    path.replace('#', "%23").replace('?', "%3F")
}

/// Returns the targets of the page's links, and of its references to entities and media.
fn list_targets(document: &Document) -> Vec<&str> {
    let mut hrefs = Vec::from_iter(document.links.iter().map(|link| &*link.href));
    let is_reference = |target: &&str| Reference::from_target(target).is_some();
    if let Some(served) = &document.served {
        // A finding's key is the URL as the field has it, however the renderer encodes it.
        let decode = |href| percent_decode_str(href).decode_utf8_lossy();
        let source_hrefs: HashMap<_, _> = hrefs.iter().map(|&href| (decode(href), href)).collect();
        // A renderer can drop a link whose reference is broken.
        hrefs.retain(is_reference);
        hrefs.extend(
            served
                .get_main_links()
                .iter()
                .map(|link| source_hrefs.get(&decode(&link.href)).copied().unwrap_or(&link.href)),
        );
    }
    hrefs.extend(document.images.iter().map(|image| &*image.src).filter(is_reference));
    hrefs
}
