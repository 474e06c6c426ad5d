//! `get_content_types`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::arguments::non_empty;
use crate::cms::content::Content;
use crate::cms::schema::describe::{collect_taxonomies, describe_fields};
use crate::cms::segments::json::{encode_array, encode_object, encode_string};
use crate::cms::values::references::load_terms;
use crate::context::Context;
use crate::error::ToolError;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

const MAX_LISTED_TERMS: usize = 50;

/// The fields, block types and terms of each kind of page.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Args {
    kind: Option<String>,
}

pub(super) fn build_tool<H: Content>() -> AnyTool<H> {
    Tool::read("get_content_types", get_content_types::<H>)
        .action(action::READ_CONTENT)
        .permission(permission::READ)
        .label(|_| "Reading the content types".into())
        .vouches()
        .into()
}

async fn get_content_types<H: Content>(
    cx: Context<H>,
    args: Args,
) -> Result<Box<RawValue>, ToolError> {
    let schema = cx.host().schema(cx.site()).await?;
    let kind = non_empty(&args.kind);
    let content_types = match kind {
        _ if schema.list_types().is_empty() => {
            let note = "The site declares none. A page has a title, a body and other text fields.";
            return Ok(RawValue::from_string(encode_object([("note", encode_string(note))]))?);
        }
        Some(kind) => std::slice::from_ref(schema.resolve_type(kind)?),
        None => schema.list_types(),
    };
    let mut taxonomies = Vec::new();
    let kinds = encode_object(content_types.iter().map(|content_type| {
        collect_taxonomies(&content_type.fields, &mut taxonomies);
        (&content_type.name, describe_fields(&content_type.fields))
    }));
    let mut term_lists = Vec::new();
    for taxonomy in taxonomies {
        let terms = load_terms(&cx, taxonomy, &[]).await?;
        let names = terms.iter().take(MAX_LISTED_TERMS).map(|term| term.name.as_str());
        let names = names.chain((terms.len() > MAX_LISTED_TERMS).then_some("(and more)"));
        term_lists.push((taxonomy.to_string(), encode_array(names.map(encode_string))));
    }
    let names = encode_array(content_types.iter().map(|known| encode_string(&known.name)));
    let terms = (!term_lists.is_empty()).then(|| ("terms", encode_object(term_lists)));
    let build_note = |text| ("note", encode_string(text));
    let outputs = [
        Some(encode_object([("kinds", kinds.clone())].into_iter().chain(terms))),
        Some(encode_object([("kinds", kinds), build_note("The terms do not fit.")])),
        kind.is_none()
            .then(|| encode_object([("kinds", names), build_note("Ask for one `kind`.")])),
    ];
    let limit = cx.result_limit();
    let output = outputs.into_iter().flatten().find(|output| output.len() <= limit);
    let output =
        output.ok_or(format!("The content type does not fit in a result of {limit} bytes."))?;
    Ok(RawValue::from_string(output)?)
}
