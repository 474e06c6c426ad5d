//! The rule of `Host::undo`.

use site_agent_core::{Effect, Host, Undo, Undone};
use site_agent_tools::cms::Drafts;

use super::{CheckResult, Rule, Subject, Violation, ensure, generate_unique_word, rules};

pub(super) fn list_rules<H: Host + Drafts>() -> Vec<Rule<H>> {
    rules![undo_restores_a_draft_unless_it_changed_since]
}

async fn undo_restores_a_draft_unless_it_changed_since<H: Host + Drafts>(
    subject: &Subject<H>,
) -> CheckResult {
    let id = subject.create_draft().await?.id;
    let before = subject.get_latest(&id).await?;
    let undo = edit_and_build_undo(subject, &id).await?;
    // The second call simulates a retry after a crash.
    for _ in 0..2 {
        let undone = subject.host.undo(subject.site(), &undo).await?;
        ensure(undone == Undone::Reversed, format!("`undo` gave {undone:?}, not `Reversed`"))?;
    }
    let after = subject.get_latest(&id).await?;
    ensure(
        (after.title, after.fields) == (before.title, before.fields),
        "the text is not back after `undo`: the title or fields differ",
    )?;

    let undo = edit_and_build_undo(subject, &id).await?;
    subject.save_edit(&subject.build_admin_write().await?, &id).await?;
    let later_edit = subject.get_latest(&id).await?;
    let undone = subject.host.undo(subject.site(), &undo).await?;
    ensure(subject.get_latest(&id).await? == later_edit, "`undo` destroyed a later edit")?;
    ensure(undone == Undone::ChangedSince, format!("`undo` gave {undone:?}, not `ChangedSince`"))
}

/// Edits a draft in a run of its own.
async fn edit_and_build_undo<H: Host + Drafts>(
    subject: &Subject<H>,
    id: &str,
) -> CheckResult<Undo> {
    let write = subject.build_agent_write().await?;
    let generator = subject.get_generator().await?;
    let draft = subject.get_latest(id).await?;
    let receipt = subject.host.update(&write, &generator.change_most_fields(&draft)?).await?;
    let effects = vec![Effect::Drafted(receipt.entity().clone())];
    let undo = Undo::new(subject.fixture.admin.clone(), write.run, generate_unique_word(), effects);
    undo.ok_or_else(|| Violation("the receipt names no entity".into()))
}
