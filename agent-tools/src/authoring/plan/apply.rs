//! Applies operations to a state, and validates the result.

use std::collections::{BTreeMap, BTreeSet};

use super::TypeChange;
use super::planner::Planner;
use super::state::State;
use crate::authoring::operation::{self, CreatePage, Operation};
use crate::authoring::page::{BlockPage, Seo};
use crate::authoring::value;
use crate::cms::entity::slug;
use crate::cms::schema::scalar;
use crate::cms::tools::arguments::non_empty;
use crate::cms::tools::setup::compute_fingerprint;
use crate::cms::validation::{ValidationErrors, format_list, quote_input};
use crate::error::ToolError;

const MAX_TITLE_CHARS: usize = 200;
const MAX_PATH_BYTES: usize = 200;

/// The result of applying operations to a [`State`].
pub(in crate::authoring) struct PlanResult {
    pub state: State,
    pub block_types: Vec<TypeChange>,
    /// The ids of newly referenced images, each with its location in the arguments. The host must
    /// have them.
    pub referenced_media: BTreeMap<String, String>,
    /// A digest of all inputs that determine the result.
    pub revision: String,
}

impl State {
    /// Applies `operations` in order to a copy.
    pub(in crate::authoring) fn apply_operations(
        &self,
        operations: &[Operation],
    ) -> Result<PlanResult, ToolError> {
        let mut planner = Planner {
            state: self.clone(),
            aliases: BTreeMap::new(),
            invalid_types: BTreeSet::new(),
            referenced_media: BTreeMap::new(),
            errors: ValidationErrors::default(),
        };
        for (index, operation) in operations.iter().enumerate() {
            planner.apply_operation(operation, &operation::format_location(index));
        }
        planner.check_member_gate(self.page.as_ref());
        planner.check_markup_size();
        if let (Some(kit), Some(page), Some(_)) = (&self.kit, &planner.state.page, &self.page)
            && page.theme_kit.as_ref() != Some(&kit.version)
        {
            let location = "on the newest kit, the page's theme";
            page.theme.check_contrast(&page.theme, &kit.theme, location, &mut planner.errors);
        }
        let Planner { mut state, referenced_media, errors, .. } = planner;
        errors.finish()?;

        if let Some(page) = &mut state.page {
            page.theme_kit = state.kit.as_ref().map(|kit| kit.version.clone());
        }
        let ids: BTreeSet<_> = self.palette.keys().chain(state.palette.keys()).collect();
        let changed = ids.into_iter().filter(|&id| self.palette.get(id) != state.palette.get(id));
        let block_types = Vec::from_iter(changed.map(|id| TypeChange {
            id: id.clone(),
            before: self.palette.get(id).cloned(),
            after: state.palette.get(id).cloned(),
        }));
        let revision =
            compute_fingerprint(&(&self.page, &state.page, &block_types, state.list_used_types()))?;
        Ok(PlanResult { state, block_types, referenced_media, revision })
    }
}

/// Normalizes a slug to a path: `Spring Fair` and `/spring-fair/` both become `/spring-fair`.
pub(in crate::authoring) fn normalize_path(requested: &str) -> Result<String, String> {
    let segments: Vec<_> = requested.split('/').map(slug).filter(|part| !part.is_empty()).collect();
    let path = format!("/{}", segments.join("/"));
    if (segments.is_empty() && requested.trim() != "/")
        || path.len() > MAX_PATH_BYTES
        || requested.contains("://")
    {
        return Err(format!(
            "give a slug such as `spring-fair`, of up to {MAX_PATH_BYTES} characters"
        ));
    }
    Ok(path)
}

pub(in crate::authoring) fn normalize_title(requested: &str) -> Result<String, String> {
    normalize_public_line(requested, MAX_TITLE_CHARS)
}

/// Normalizes a line that is public even on a members-only page, so it may hold no member token.
fn normalize_public_line(requested: &str, maximum: usize) -> Result<String, String> {
    match value::normalize_line(requested, maximum)? {
        line if line.is_empty() => Err("it is empty".into()),
        line if value::find_member_tokens(&line).next().is_some() => {
            Err("member data cannot be used here, since this text is public".into())
        }
        line => Ok(line),
    }
}

impl Planner {
    fn apply_operation(&mut self, operation: &Operation, location: &str) {
        match operation {
            Operation::CreatePage(create) => self.create_page(create, location),
            Operation::CreateBlockSchema(create) => self.create_type(create, location),
            Operation::UpdateBlockSchema(update) => self.update_type(update, location),
            Operation::DeleteBlockSchema(delete) => {
                self.delete_type(delete.block_type.trim(), location)
            }
            _ => match self.state.page.take() {
                Some(mut page) => {
                    self.edit_page(&mut page, operation, location);
                    self.state.page = Some(page);
                }
                None => {
                    self.errors.add(location, "give `page`, or put create_page before this step")
                }
            },
        }
    }

    fn create_page(&mut self, create: &CreatePage, location: &str) {
        let mut check = |name, result| {
            self.errors.check(format_args!("{location}.{name}"), result).unwrap_or_default()
        };
        let page = BlockPage {
            owner: self.state.owner.clone(),
            path: check("slug", normalize_path(&create.slug)),
            title: check("title", normalize_title(&create.title)),
            kind: check(
                "type",
                self.state.contract.resolve_page_type(non_empty(&create.kind)).map(Into::into),
            ),
            member_auth_required: create.member_auth_required.unwrap_or_default(),
            ..BlockPage::default()
        };
        self.state.page = Some(page);
    }

    fn edit_page(&mut self, page: &mut BlockPage, operation: &Operation, location: &str) {
        match operation {
            Operation::PatchPage(patch) => {
                page.member_auth_required = patch.member_auth_required;
            }
            Operation::ReplaceLayout(replace) => {
                page.layout =
                    self.plan_layout(&page.layout, &replace.layout, &format!("{location}.layout"));
            }
            Operation::UpdateBlockContent(update) => {
                let id = update.module.trim();
                let Some(module) = page.layout.modules_mut().find(|module| module.id == id) else {
                    let ids = format_list(page.layout.modules().map(|module| &module.id));
                    let message =
                        format!("the page has no module {}. It has {ids}", quote_input(id));
                    return self.errors.add(format_args!("{location}.module"), message);
                };
                self.update_module_content(module, &update.content, location);
            }
            Operation::PatchTheme(patch) => {
                let kit = self.state.kit.clone().unwrap_or_default().theme;
                let contract = &self.state.contract;
                let location = format!("{location}.theme");
                page.theme.apply_patch(&patch.theme, &kit, contract, &location, &mut self.errors);
            }
            Operation::ReplaceSeo(replace) => {
                page.seo = self.normalize_seo(&replace.seo, &format!("{location}.seo"));
            }
            _ => {}
        }
    }

    fn normalize_seo(&mut self, requested: &Seo, location: &str) -> Seo {
        let max_title_chars = self.state.contract.seo_title;
        let max_description_chars = self.state.contract.seo_description;
        let mut check_line = |name, text: Option<&str>, maximum| {
            self.errors
                .check(format_args!("{location}.{name}"), normalize_public_line(text?, maximum))
        };
        let mut seo = Seo {
            title: check_line("title", Some(&requested.title), max_title_chars).unwrap_or_default(),
            description: check_line(
                "description",
                Some(&requested.description),
                max_description_chars,
            )
            .unwrap_or_default(),
            social_title: check_line(
                "social_title",
                non_empty(&requested.social_title),
                max_title_chars,
            ),
            social_description: check_line(
                "social_description",
                non_empty(&requested.social_description),
                max_description_chars,
            ),
            social_image: non_empty(&requested.social_image).map(str::to_owned),
            canonical_url: None,
            noindex: requested.noindex,
        };
        if let Some(url) = non_empty(&requested.canonical_url) {
            let is_web = |url: &String| url.starts_with('/') || url.starts_with("http");
            let url = scalar::validate_link(url).ok().filter(is_web);
            let url = url.ok_or_else(|| "give a /path or an https:// address, or none".to_owned());
            seo.canonical_url = self.errors.check(format_args!("{location}.canonical_url"), url);
        }
        if let Some(id) = &seo.social_image {
            self.referenced_media.insert(id.clone(), format!("{location}.social_image"));
        }
        seo
    }
}
