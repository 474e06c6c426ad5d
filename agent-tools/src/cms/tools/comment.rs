//! `add_comment`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::non_empty;
use super::idempotency;
use crate::cms::access;
use crate::cms::content::View;
use crate::cms::entity::Entity;
use crate::cms::paging::{format_count, truncate_text};
use crate::cms::write::{Comments, NewComment, Receipt, Write};
use crate::context::Context;
use crate::effect::Effect;
use crate::error::ToolError;
use crate::preview::Preview;
use crate::tool::{AnyTool, Tool};
use crate::{action, permission};

const MAX_COMMENTS: usize = 50;

/// Leave notes for editors on pages.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Args {
    comments: Vec<CommentArgs>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CommentArgs {
    id: String,
    text: String,
    /// One word. A page gets each topic once
    topic: Option<String>,
}

#[derive(Serialize)]
struct CommentResult {
    saved: usize,
    #[serde(skip_serializing_if = "is_zero")]
    already_there: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

pub(super) fn build_tool<H: Comments>() -> AnyTool<H> {
    Tool::draft("add_comment", add_comments::<H>)
        .action(action::COMMENT)
        .needs_each(permission::COMMENT, |args| {
            args.comments.iter().map(|comment| comment.id.clone()).collect()
        })
        .preview(preview_comments::<H>)
        .label(|args| format!("Leaving {}", format_count(args.comments.len(), "comment")))
        .idempotent()
        .into()
}

impl Args {
    fn validate_comments(&self) -> Result<&[CommentArgs], ToolError> {
        match self.comments.len() {
            1..=MAX_COMMENTS => Ok(&self.comments),
            _ => Err(format!("Give 1 to {MAX_COMMENTS} comments in one call.").into()),
        }
    }
}

impl CommentArgs {
    async fn resolve<H: Comments>(
        &self,
        cx: &Context<H>,
    ) -> Result<(Entity, NewComment), ToolError> {
        let text = self.text.trim();
        if text.is_empty() {
            return Err("The comment's `text` is empty.".into());
        }
        let topic = non_empty(&self.topic).unwrap_or(text).to_lowercase();
        let entity = access::load_entity(cx, permission::COMMENT, View::Latest, &self.id).await?;
        Ok((entity, NewComment { text: text.to_owned(), topic }))
    }
}

async fn preview_comments<H: Comments>(cx: Context<H>, args: Args) -> Result<Preview, ToolError> {
    let comments = args.validate_comments()?;
    let mut preview =
        Preview::new(format!("Leave {}", format_count(comments.len(), "comment"))).kind("text");
    for comment_args in comments {
        let (entity, comment) = comment_args.resolve(&cx).await?;
        preview = preview.change(entity.path, (), comment.text);
    }
    Ok(preview)
}

async fn add_comments<H: Comments>(cx: Context<H>, args: Args) -> Result<CommentResult, ToolError> {
    let mut result = CommentResult { saved: 0, already_there: 0, error: None };
    for (index, comment_args) in args.validate_comments()?.iter().enumerate() {
        match save_comment(&cx, index, comment_args).await {
            Ok(Receipt { entity, comment: Some(comment), .. }) => {
                result.saved += 1;
                cx.report(Effect::Commented { entity, comment });
            }
            Ok(_) => result.already_there += 1,
            Err(error) if index == 0 || error.is_outcome_unknown() => return Err(error),
            // Returning an error would imply that nothing was changed.
            Err(error) => {
                let number = index + 1;
                let reason = truncate_text(error.message());
                let error = format!("Comment {number} and those after it were not saved. {reason}");
                cx.report(Effect::NotDone(error.clone()));
                return Ok(CommentResult { error: Some(error), ..result });
            }
        }
    }
    cx.vouch();
    Ok(result)
}

/// Each comment has its own idempotency key, so a retry resumes after the last saved one.
async fn save_comment<H: Comments>(
    cx: &Context<H>,
    index: usize,
    comment_args: &CommentArgs,
) -> Result<Receipt, ToolError> {
    let mut write = Write::of(cx)?;
    if index > 0 {
        write.idempotency.key += &format!("#{index}");
    }
    let attempt = async {
        let (entity, comment) = comment_args.resolve(cx).await?;
        cx.host().comment(&write, &entity, &comment).await.map_err(idempotency::map_write_error)
    };
    idempotency::run_idempotent(cx, &write, attempt).await
}
