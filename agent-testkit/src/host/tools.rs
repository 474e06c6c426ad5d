//! The fake host's tools.

use schemars::JsonSchema;
use serde::Deserialize;
use site_agent_core::{
    AnyTool, Context, Coverage, Effect, EntityRef, Finding, Findings, Preview, Tool, ToolError,
};

use super::{FakeHost, FakePage};

type ToolContext = Context<FakeHost>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PathArguments {
    path: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DraftArguments {
    path: String,
    body: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CheckArguments {
    path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SubmitArguments {
    id: String,
    workstream: Option<String>,
}

impl FakeHost {
    /// Its tools. The writes honour their idempotency keys.
    ///
    /// | Tool | Arguments | Risk | Does |
    /// |---|---|---|---|
    /// | `read_page` | `path` | read | Returns the published text, and vouches for it |
    /// | `read_comments` | `path` | read | Returns visitors' comments, which make the run untrusted |
    /// | `check_pages` | `path`? | read | Finds published pages that say "lorem" |
    /// | `draft_page` | `path`, `body` | draft | Writes the page's draft; its proposal is tied to the page's revision |
    /// | `submit_page` | `id` | draft | Sends the draft to review |
    /// | `file_page` | `id`, `workstream` | draft | Adds it to a workstream; for the library only |
    /// | `publish_page` | `path` | live | Publishes the draft |
    pub fn tools() -> Vec<AnyTool<Self>> {
        fn configure_write<A>(tool: Tool<FakeHost, A>) -> Tool<FakeHost, A> {
            tool.idempotent().vouches()
        }
        vec![
            Tool::read("read_page", read_page)
                .needs("content.read", |args| &args.path)
                .vouches()
                .into(),
            Tool::read("read_comments", read_comments)
                .needs("content.read", |args| &args.path)
                .into(),
            Tool::read("check_pages", check_pages).permission("content.read").vouches().into(),
            configure_write(Tool::draft("draft_page", draft_page))
                .preview(preview_draft)
                .needs("content.draft", |args| &args.path)
                .into(),
            configure_write(Tool::draft("submit_page", submit_or_file_page))
                .needs("content.draft", |args| &args.id)
                .submits_drafts()
                .into(),
            configure_write(Tool::draft("file_page", submit_or_file_page))
                .needs("content.draft", |args| &args.id)
                .files_drafts()
                .into(),
            configure_write(Tool::new("publish_page", publish_page))
                .needs("content.publish", |args| &args.path)
                .into(),
        ]
    }
}

fn get_page(context: &ToolContext, path: &str) -> Result<FakePage, ToolError> {
    Ok(context
        .host()
        .page(context.site().as_str(), path)
        .ok_or_else(|| format!("there is no page at {path}"))?)
}

/// Applies `change` unless the write's idempotency key already has a receipt.
fn write_idempotently(
    context: &ToolContext,
    verb: &str,
    path: &str,
    change: impl FnOnce(&mut FakePage),
) -> Result<EntityRef, ToolError> {
    let key = context.idempotency().ok_or("the write has no idempotency key")?;
    let mut state = context.host().0.lock();
    match state.receipts.get(&key.key) {
        Some(digest) if *digest == key.digest => {}
        Some(_) => return Err("the idempotency key was used for another write".into()),
        None => {
            state.receipts.insert(key.key.clone(), key.digest.clone());
            state.write_page(context.site(), context.run(), verb, path, change);
        }
    }
    Ok(EntityRef::new(path, path).link(path))
}

async fn read_page(context: ToolContext, args: PathArguments) -> Result<String, ToolError> {
    Ok(get_page(&context, &args.path)?.published.ok_or("that page is not published")?)
}

async fn read_comments(
    context: ToolContext,
    args: PathArguments,
) -> Result<Vec<String>, ToolError> {
    Ok(get_page(&context, &args.path)?.comments)
}

async fn check_pages(
    context: ToolContext,
    args: CheckArguments,
) -> Result<Vec<Finding>, ToolError> {
    let pages = context.host().0.lock().get_pages_mut(context.site()).clone();
    let matching_pages = pages.into_iter().filter(|(path, page)| {
        args.path.as_ref().is_none_or(|expected| expected == path)
            && page.published.as_ref().is_some_and(|text| text.contains("lorem"))
    });
    let build_finding =
        |(target, _)| Finding { target, key: "lorem".into(), message: "Placeholder text".into() };
    let items: Vec<_> = matching_pages.map(build_finding).collect();
    let covered = args.path.map_or(Coverage::Everything, |path| Coverage::Only(vec![path]));
    context.report(Effect::Found(Findings {
        check: "placeholder_text".into(),
        covered,
        items: items.clone(),
    }));
    Ok(items)
}

async fn preview_draft(context: ToolContext, args: DraftArguments) -> Result<Preview, ToolError> {
    let FakePage { draft, published, revision, .. } =
        get_page(&context, &args.path).unwrap_or_default();
    let preview = Preview::new(format!("Draft {}", args.path)).kind("text").revision(revision);
    Ok(preview.change("body", draft.or(published), args.body).subject(args.path))
}

async fn draft_page(context: ToolContext, args: DraftArguments) -> Result<&'static str, ToolError> {
    context.report(Effect::Drafted(write_idempotently(&context, "draft", &args.path, |page| {
        page.draft = Some(args.body);
        page.author = Some(context.actor().clone());
        page.in_review = false;
        page.revision += 1;
    })?));
    Ok("drafted")
}

async fn submit_or_file_page(
    context: ToolContext,
    args: SubmitArguments,
) -> Result<&'static str, ToolError> {
    get_page(&context, &args.id)?;
    context.report(match args.workstream {
        None => Effect::Submitted(write_idempotently(&context, "submit", &args.id, |page| {
            page.in_review = true
        })?),
        Some(workstream) => {
            let entity = write_idempotently(&context, "file", &args.id, |page| {
                page.workstream = Some(workstream.clone())
            })?;
            Effect::AddedToWorkstream { entity, workstream }
        }
    });
    Ok("handed over")
}

async fn publish_page(
    context: ToolContext,
    args: PathArguments,
) -> Result<&'static str, ToolError> {
    get_page(&context, &args.path)?;
    context.report(Effect::Published(write_idempotently(
        &context,
        "publish",
        &args.path,
        |page| {
            page.published = page.draft.take().or(page.published.take());
            page.in_review = false;
        },
    )?));
    Ok("published")
}
