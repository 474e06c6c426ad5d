//! `create_entity`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::arguments::non_empty;
use super::edit::set_value;
use super::idempotency::{self, WriteOutput};
use crate::cms::content::Content;
use crate::cms::diff::build_diff_preview;
use crate::cms::entity::{Entity, Status, field, site_path};
use crate::cms::paging::truncate_text;
use crate::cms::values::encode::Encoder;
use crate::cms::values::node::get_field;
use crate::cms::values::path::Path;
use crate::cms::values::validate::validate_entity;
use crate::cms::write::{Drafts, NewEntity, Write};
use crate::context::Context;
use crate::effect::Effect;
use crate::error::ToolError;
use crate::host::SiteFacts;
use crate::preview::Preview;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

/// Write a new page or post as a draft.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CreateArgs {
    pub title: String,
    /// Markdown, unless its kind differs. Blocks go in `fields`
    pub body: Option<String>,
    pub description: Option<String>,
    pub path: Option<String>,
    pub kind: Option<String>,
    pub locale: Option<String>,
    /// The kind's other values, by name. See get_content_types
    pub fields: Option<Map<String, Value>>,
}

impl CreateArgs {
    pub(super) fn list_targets(&self) -> Vec<String> {
        non_empty(&self.path).map(site_path).into_iter().collect()
    }
}

/// A validated entity that is not saved yet.
pub(super) struct PlannedCreation {
    /// What the host receives.
    pub new_entity: NewEntity,
    /// The same values with their content type, and with no id or revision.
    pub entity: Entity,
}

pub(super) fn build_tool<H: Drafts>() -> AnyTool<H> {
    Tool::draft("create_entity", create_entity::<H>)
        .action(action::DRAFT_CONTENT)
        .needs_each(permission::CREATE, CreateArgs::list_targets)
        .preview(preview_create::<H>)
        .label(|args| format!("Drafting “{}”", truncate_text(&args.title)))
        .idempotent()
        .into()
}

/// Validates `args` against the content type that they name.
pub(super) async fn plan_creation<H: Content>(
    cx: &Context<H>,
    args: &CreateArgs,
) -> Result<PlannedCreation, ToolError> {
    let NewEntity { path, locale, .. } =
        resolve_path_and_locale(cx.facts(), &args.path, &args.locale)?;
    let schema = cx.host().schema(cx.site()).await?;
    let kind = match (schema.list_types().first(), non_empty(&args.kind)) {
        (Some(_), Some(kind)) => Some(schema.resolve_type(kind)?.name.clone()),
        (Some(default_type), None) => Some(default_type.name.clone()),
        (None, kind) => kind.map(str::to_owned),
    };
    let mut entity =
        Entity::new("", path.as_deref().unwrap_or(""), args.title.trim(), Status::Draft, "");
    entity.kind = kind.clone().unwrap_or(entity.kind);
    entity.locale.clone_from(&locale);
    entity.attach_schema(&schema);
    if get_field(&entity, field::TITLE).is_some_and(|title| title.is_read_only) {
        // The argument is required, and the host derives the real title.
        entity.title.clear();
    } else if entity.title.is_empty() {
        return Err("`title` is empty. Give the page a title.".into());
    }
    let description =
        non_empty(&args.description).map(|text| (field::DESCRIPTION, Value::from(text)));
    let body = args.body.as_deref().filter(|text| !text.is_empty());
    let values = body.map(|text| (field::BODY, Value::from(text))).into_iter().chain(description);
    let mut values = Vec::from_iter(values);
    let fields = args.fields.iter().flatten().filter(|(_, value)| !value.is_null());
    values.extend(fields.map(|(name, value)| (name.as_str(), value.clone())));
    if entity.content_type.is_none() {
        // A host with no schema stores only these two.
        let has_description = values.iter().any(|(name, _)| *name == field::DESCRIPTION);
        let names = [field::BODY].into_iter().chain(has_description.then_some(field::DESCRIPTION));
        entity.fields.extend(names.map(|name| (name.to_owned(), String::new())));
    }
    let mut encoder = Encoder::new(&format!("{path:?}{}", args.title));
    for (name, value) in values {
        let is_set = Path::parse(&entity, name)
            .is_ok_and(|path| path.resolve().is_ok_and(|target| !target.node.is_empty()));
        if is_set && !(name == field::TITLE && value == entity.title) {
            return Err(format!("Nothing saved: `{name}` is given twice.").into());
        }
        set_value(&mut entity, name, &value, &mut encoder)
            .map_err(|reason| format!("Nothing saved. {reason}"))?;
    }
    validate_entity(cx, None, &mut entity).await?;
    let title = entity.title.clone();
    let new_entity = NewEntity { title, path, kind, locale, fields: entity.fields.clone() };
    Ok(PlannedCreation { new_entity, entity })
}

/// Validates `path` and the locale `tag`, and returns an otherwise empty entity with them.
pub(super) fn resolve_path_and_locale(
    facts: &SiteFacts,
    path: &Option<String>,
    tag: &Option<String>,
) -> Result<NewEntity, ToolError> {
    let path = non_empty(path).map(site_path);
    // A host that decoded such a path again would save somewhere that was not authorized.
    let is_reserved = |c: char| c.is_control() || matches!(c, '%' | '?' | '#' | ':');
    if path.as_ref().is_some_and(|path| path.contains(is_reserved)) {
        return Err("`path` must be plain, like /news/open-day. It can be left out.".into());
    }
    let locale = non_empty(tag).map(|tag| resolve_locale(facts, tag)).transpose()?.flatten();
    Ok(NewEntity { path, locale, ..NewEntity::default() })
}

/// Resolves `tag` to one of the site's locales, or `None` for its default. `en` and `en-US` both
/// match `en-GB`.
fn resolve_locale(facts: &SiteFacts, tag: &str) -> Result<Option<String>, String> {
    let language = |tag: &str| tag.split(['-', '_']).next().map(str::to_lowercase);
    let locales = &facts.locales;
    let exact = locales.iter().position(|known| known.eq_ignore_ascii_case(&tag.replace('_', "-")));
    match exact.or(locales.iter().position(|known| language(known) == language(tag))) {
        None if !locales.is_empty() => {
            Err(format!("The site has no locale `{tag}`. Use one of: {}.", locales.join(", ")))
        }
        None | Some(0) => Ok(None),
        Some(index) => Ok(Some(locales[index].clone())),
    }
}

/// A preview of each value of a new entity, and of where it will be.
pub(super) async fn build_creation_preview<H: Content>(
    cx: &Context<H>,
    title: String,
    PlannedCreation { new_entity, entity }: &PlannedCreation,
) -> Result<Preview, ToolError> {
    let subject = format!("new:{}", new_entity.path.as_ref().unwrap_or(&title));
    let preview = build_diff_preview(cx, title, None, entity).await?;
    let type_label = entity.content_type.as_ref().map(|content_type| &content_type.label);
    let properties = [
        ("Type", type_label.or(new_entity.kind.as_ref())),
        ("Path", new_entity.path.as_ref()),
        ("Locale", new_entity.locale.as_ref()),
    ];
    let properties =
        properties.into_iter().filter_map(|(label, text)| Some((label, text?.as_str())));
    let preview = preview.details(Value::Null).subject(subject);
    Ok(properties.fold(preview, |preview, (label, text)| preview.change(label, (), text)))
}

async fn preview_create<H: Drafts>(cx: Context<H>, args: CreateArgs) -> Result<Preview, ToolError> {
    let planned = plan_creation(&cx, &args).await?;
    let title = format!("Create the draft “{}”", truncate_text(&args.title));
    build_creation_preview(&cx, title, &planned).await
}

async fn create_entity<H: Drafts>(
    cx: Context<H>,
    args: CreateArgs,
) -> Result<WriteOutput, ToolError> {
    let write = Write::of(&cx)?;
    let attempt = async {
        let planned = plan_creation(&cx, &args).await?;
        cx.host().create(&write, &planned.new_entity).await.map_err(idempotency::map_write_error)
    };
    let receipt = idempotency::run_idempotent(&cx, &write, attempt).await?;
    Ok(idempotency::complete_write(&cx, receipt, Status::Draft, Effect::Drafted))
}
