//! Rules of `Search`, `Review`, `Comments` and `Publishing`.

use site_agent_core::Host;
use site_agent_tools::cms::{
    Comments, Drafts, NewComment, Publishing, Review, Search, Status, View,
};

use super::drafts::ensure_stale;
use super::{CheckResult, Rule, Subject, Violation, ensure, generate_unique_word, rules};

pub(super) fn list_search_rules<H: Host + Drafts + Search>() -> Vec<Rule<H>> {
    rules![search_accepts_any_text_and_excludes_drafts]
}

pub(super) fn list_review_rules<H: Host + Drafts + Review>() -> Vec<Rule<H>> {
    rules![submit_does_not_publish]
}

pub(super) fn list_comment_rules<H: Host + Comments>() -> Vec<Rule<H>> {
    rules![comment_is_idempotent_and_deduplicates_topics]
}

pub(super) fn list_publishing_rules<H: Host + Drafts + Publishing>() -> Vec<Rule<H>> {
    rules![publish_applies_only_the_given_revision]
}

async fn search_accepts_any_text_and_excludes_drafts<H: Host + Drafts + Search>(
    subject: &Subject<H>,
) -> CheckResult {
    for query in ["\"unclosed", "a AND (", "title:*", "100% _", "'; --", "\\"] {
        let result = subject.host.search(subject.site(), query, 5).await;
        ensure(
            result.is_ok(),
            format!("`{query}` made `search` fail; it must not be parsed as query syntax"),
        )?;
    }
    let draft = subject.create_draft().await?;
    let found = subject.host.search(subject.site(), &draft.title, 5).await?;
    ensure(!found.contains(&draft.id), "`search` found a draft")
}

async fn submit_does_not_publish<H: Host + Drafts + Review>(subject: &Subject<H>) -> CheckResult {
    let stale_draft = subject.create_draft().await?;
    subject
        .host
        .update(&subject.build_agent_write().await?, &subject.build_edit(&stale_draft).await?)
        .await?;
    ensure_stale(
        subject.host.submit(&subject.build_agent_write().await?, &stale_draft).await,
        "`submit`",
    )?;
    // Submitting a draft that is already in review must succeed.
    for _ in 0..2 {
        subject
            .host
            .submit(
                &subject.build_agent_write().await?,
                &subject.get_latest(&stale_draft.id).await?,
            )
            .await?;
    }
    ensure(
        subject.read_published(&stale_draft.id).await?.is_empty(),
        "visitors can see a draft that is in review",
    )?;
    ensure(
        subject.get_latest(&stale_draft.id).await?.status == Status::InReview,
        "the status after `submit` is not `InReview`",
    )
}

async fn comment_is_idempotent_and_deduplicates_topics<H: Host + Comments>(
    subject: &Subject<H>,
) -> CheckResult {
    let page = subject.get_latest(&subject.fixture.page).await?;
    let count_comments =
        async || Ok::<_, Violation>(subject.host.comments(subject.site(), &page.id).await?.len());
    let before = count_comments().await?;
    let write = subject.build_agent_write().await?;
    let comment = NewComment { text: generate_unique_word(), topic: generate_unique_word() };
    let first_receipt = subject.host.comment(&write, &page, &comment).await?;
    ensure(
        first_receipt != write.receipt(first_receipt.entity().clone()),
        "the receipt lacks the comment's id",
    )?;
    let retried_receipt =
        subject.retry_write(&write, subject.host.comment(&write, &page, &comment)).await?;
    ensure(retried_receipt == Some(first_receipt), "`comment` ignored the idempotency key")?;
    let write = subject.build_agent_write().await?;
    let reworded = NewComment { text: generate_unique_word(), ..comment };
    let duplicate = subject.host.comment(&write, &page, &reworded).await?;
    let is_deduplicated = duplicate == write.receipt(duplicate.entity().clone())
        && count_comments().await? <= before + 1;
    ensure(is_deduplicated, "`comment` duplicated the topic of an open comment")?;

    let ids = [page.id.as_str()];
    let comments = subject.host.comments(subject.site(), &page.id).await?;
    let authors = comments.into_iter().map(|comment| (comment.author, &ids[..]));
    for (author, expected) in authors.chain([(generate_unique_word(), &[][..])]) {
        let found = subject.host.commented_by(subject.site(), &author, &ids).await?;
        ensure(found == expected, format!("`commented_by` and `comments` differ on `{author}`"))?;
    }
    Ok(())
}

async fn publish_applies_only_the_given_revision<H: Host + Drafts + Publishing>(
    subject: &Subject<H>,
) -> CheckResult {
    let stale_draft = subject.create_draft().await?;
    subject
        .host
        .update(&subject.build_agent_write().await?, &subject.build_edit(&stale_draft).await?)
        .await?;
    ensure_stale(
        subject.host.publish(&subject.build_agent_write().await?, &stale_draft).await,
        "`publish`",
    )?;
    let write = subject.build_agent_write().await?;
    let draft = subject.get_latest(&stale_draft.id).await?;
    let first_receipt = subject.host.publish(&write, &draft).await?;
    subject.save_edit(&subject.build_agent_write().await?, &stale_draft.id).await?;
    let retried_receipt = subject.retry_write(&write, subject.host.publish(&write, &draft)).await?;
    ensure(retried_receipt == Some(first_receipt), "`publish` ignored the idempotency key")?;
    let published = subject.read_published(&stale_draft.id).await?;
    ensure(
        !published.is_empty() && published.iter().all(|entity| entity.title == draft.title),
        "the published revision is not the one passed to `publish`",
    )?;
    subject.ensure_stored(View::Published, "publish", &draft).await.map(drop)
}
