//! Rules of `Authoring::apply`: a plan is saved as a draft, idempotently and atomically, and only
//! if its base revision is current.

use futures_util::future::join;
use serde_json::json;
use site_agent_core::{Host, HostError};
use site_agent_tools::authoring::{
    Authoring, BlockPage, BlockType, Field, Plan, Shape, TypeChange,
};
use site_agent_tools::cms::{Entity, Filter, Publishing, Receipt, Status, View, WriteError};

use super::drafts::ensure_stale;
use super::{CheckResult, Rule, Subject, Violation, ensure, generate_unique_word, rules};

pub(super) fn list_rules<H: Host + Authoring>() -> Vec<Rule<H>> {
    rules![
        apply_saves_a_draft,
        apply_is_idempotent,
        apply_rejects_a_stale_plan,
        apply_saves_nothing_of_a_rejected_plan,
    ]
}

pub(super) fn list_live_rules<H: Host + Authoring + Publishing>() -> Vec<Rule<H>> {
    rules![apply_leaves_published_content_unchanged]
}

/// A page of one module, and that module's type, as they were just saved.
struct SavedPage {
    entity: Entity,
    page: BlockPage,
    block_type: BlockType,
}

fn build_type_change(before: Option<&BlockType>, after: BlockType) -> TypeChange {
    TypeChange { id: after.id.clone(), before: before.cloned(), after: Some(after) }
}

fn with_new_label(block_type: &BlockType) -> BlockType {
    BlockType { label: generate_unique_word(), ..block_type.clone() }
}

impl SavedPage {
    /// A plan that changes the page, and these types.
    fn plan_page_edit(&self, block_types: impl IntoIterator<Item = TypeChange>) -> Plan {
        let mut plan = self.plan_type_changes(block_types);
        let mut page = self.page.clone();
        page.seo.description = generate_unique_word();
        plan.base = Some(self.entity.clone());
        plan.page = Some(page);
        plan
    }

    /// A plan that changes only the label of the page's block type.
    fn plan_relabel(&self) -> Plan {
        let change = build_type_change(Some(&self.block_type), with_new_label(&self.block_type));
        self.plan_type_changes([change])
    }

    /// A plan that changes only types.
    fn plan_type_changes(&self, block_types: impl IntoIterator<Item = TypeChange>) -> Plan {
        let mut plan = Plan::new(&self.page.owner);
        plan.block_types.extend(block_types);
        plan
    }
}

impl<H: Host + Authoring> Subject<H> {
    /// A new page, with a new block type.
    async fn create_plan(&self) -> CheckResult<(Plan, BlockPage, BlockType)> {
        let owner = self.host.owners(self.site()).await?.into_iter().next();
        let owner = owner.ok_or_else(|| Violation("`owners` returned no owner".into()))?.id;
        let contract = self.host.contract(self.site()).await?;
        let mut kinds = contract.field_kinds.into_iter();
        let text_kind =
            kinds.find(|(_, shape)| matches!(shape, Shape::Line | Shape::Text | Shape::Markdown));
        let (field_kind, _) = text_kind.ok_or_else(|| {
            Violation("`contract().field_kinds` has no kind that accepts text".into())
        })?;
        let block_type = BlockType {
            id: generate_unique_word(),
            label: generate_unique_word(),
            owner: Some(owner.clone()),
            fields: vec![Field { name: "words".into(), kind: field_kind, ..Field::default() }],
            html: Some("<div>{{words}}</div>".into()),
            css: None,
        };
        let content = json!({"words": generate_unique_word()});
        let module = json!({"id": "m1", "type": block_type.id, "content": content});
        let column = json!({"id": "c1", "span": contract.grid_columns, "modules": [module]});
        let page: BlockPage = serde_json::from_value(json!({
            "owner": owner,
            "path": format!("/{}", generate_unique_word()),
            "title": generate_unique_word(),
            "type": contract.page_types.first(),
            "layout": {"sections": [{"id": "s1", "rows": [{"id": "r1", "columns": [column]}]}]},
            "seo": {"title": generate_unique_word(), "description": generate_unique_word()},
        }))
        .map_err(HostError::from)?;
        let mut plan = Plan::new(owner);
        plan.page = Some(page.clone());
        plan.block_types = vec![build_type_change(None, block_type.clone())];
        Ok((plan, page, block_type))
    }

    async fn save_new_page(&self) -> CheckResult<SavedPage> {
        let (plan, page, block_type) = self.create_plan().await?;
        let receipt = self.apply(&plan).await??;
        Ok(SavedPage { entity: self.get_latest(&receipt.entity().id).await?, page, block_type })
    }

    async fn apply(&self, plan: &Plan) -> CheckResult<Result<Receipt, WriteError>> {
        Ok(self.host.apply(&self.build_agent_write().await?, plan).await)
    }

    async fn get_block_page(&self, entity: &Entity) -> CheckResult<Option<BlockPage>> {
        Ok(self.host.block_page(self.site(), entity).await?)
    }

    /// Returns the palette's block type with the id of `block_type`.
    async fn find_block_type(&self, block_type: &BlockType) -> CheckResult<Option<BlockType>> {
        let palette =
            self.host.palette(self.site(), block_type.owner.as_deref().unwrap_or_default());
        Ok(palette.await?.into_iter().find(|stored| stored.id == block_type.id))
    }
}

async fn apply_saves_a_draft<H: Host + Authoring>(subject: &Subject<H>) -> CheckResult {
    let SavedPage { entity, page, block_type } = subject.save_new_page().await?;
    let is_hidden =
        entity.status != Status::Published && subject.read_published(&entity.id).await?.is_empty();
    ensure(is_hidden, "visitors can see what `apply` saved")?;
    let usage = subject.host.block_usage(subject.site(), &block_type.id).await?;
    let is_used = usage.drafts == [page.path.as_str()] && usage.published.is_empty();
    ensure(is_used, format!("`block_usage` gives {usage:?} for a type that one draft holds"))?;
    ensure(
        subject.get_block_page(&entity).await? == Some(page),
        "`block_page` differs from what was saved",
    )?;
    ensure(
        subject.find_block_type(&block_type).await? == Some(block_type),
        "`palette` differs from what was saved",
    )
}

async fn apply_is_idempotent<H: Host + Authoring>(subject: &Subject<H>) -> CheckResult {
    let write = subject.build_agent_write().await?;
    let (plan, page, _) = subject.create_plan().await?;
    let (first_result, racing_result) =
        join(subject.host.apply(&write, &plan), subject.host.apply(&write, &plan)).await;
    let retried_receipt = subject.retry_write(&write, subject.host.apply(&write, &plan)).await?;
    let stored = subject.host.receipt(subject.site(), &write.idempotency.key).await?;
    let entities = subject.host.list(subject.site(), View::Latest, &Filter::default()).await?;
    let is_idempotent = entities.iter().filter(|entity| entity.title == page.title).count() == 1
        && stored.is_some()
        && retried_receipt == stored
        && [first_result, racing_result]
            .into_iter()
            .flatten()
            .all(|receipt| Some(receipt) == stored);
    ensure(is_idempotent, "`apply` ignored the idempotency key of a new page")?;

    let saved_page = subject.save_new_page().await?;
    let write = subject.build_agent_write().await?;
    let plan = saved_page.plan_page_edit([]);
    let first_receipt = subject.host.apply(&write, &plan).await?;
    let saved = subject.get_latest(&saved_page.entity.id).await?;
    let retried_receipt = subject.retry_write(&write, subject.host.apply(&write, &plan)).await?;
    let is_idempotent =
        retried_receipt == Some(first_receipt) && subject.get_latest(&saved.id).await? == saved;
    ensure(is_idempotent, "`apply` ignored the idempotency key of an edit")
}

async fn apply_rejects_a_stale_plan<H: Host + Authoring>(subject: &Subject<H>) -> CheckResult {
    let saved_page = subject.save_new_page().await?;
    let plans = [saved_page.plan_page_edit([]), saved_page.plan_page_edit([])];
    let (first_result, second_result) =
        join(subject.apply(&plans[0]), subject.apply(&plans[1])).await;
    ensure(
        first_result?.is_ok() != second_result?.is_ok(),
        "`apply` ignored the revision: of two edits at once, one must win",
    )?;
    ensure_stale(subject.apply(&saved_page.plan_page_edit([])).await?, "`apply`")?;

    subject.apply(&saved_page.plan_relabel()).await??;
    ensure_stale(subject.apply(&saved_page.plan_relabel()).await?, "`apply`, for a block type,")
}

/// Whether a host saves types or the page first, one of these two plans fails on its second write.
async fn apply_saves_nothing_of_a_rejected_plan<H: Host + Authoring>(
    subject: &Subject<H>,
) -> CheckResult {
    let saved_page = subject.save_new_page().await?;
    let stale_type = with_new_label(&saved_page.block_type);
    let stale_change = build_type_change(Some(&stale_type), with_new_label(&stale_type));
    if subject.apply(&saved_page.plan_page_edit([stale_change])).await?.is_err() {
        let is_unchanged = subject.get_latest(&saved_page.entity.id).await? == saved_page.entity;
        ensure(is_unchanged, "`apply` saved the page of a plan that it refused")?;
    }

    let saved_page = subject.save_new_page().await?;
    subject.apply(&saved_page.plan_page_edit([])).await??;
    let added = BlockType { id: generate_unique_word(), ..saved_page.block_type.clone() };
    let is_refused = subject
        .apply(&saved_page.plan_page_edit([build_type_change(None, added.clone())]))
        .await?
        .is_err();
    ensure(
        !is_refused || subject.find_block_type(&added).await?.is_none(),
        "`apply` saved a block type of a plan that it refused",
    )
}

async fn apply_leaves_published_content_unchanged<H: Host + Authoring + Publishing>(
    subject: &Subject<H>,
) -> CheckResult {
    let mut saved_page = subject.save_new_page().await?;
    subject.host.publish(&subject.build_admin_write().await?, &saved_page.entity).await?;
    saved_page.entity = subject.get_latest(&saved_page.entity.id).await?;
    let before = subject.read_published(&saved_page.entity.id).await?;
    subject.apply(&saved_page.plan_page_edit([])).await??;
    let is_unchanged = subject.read_published(&saved_page.entity.id).await? == before
        && subject.get_block_page(&saved_page.entity).await?.as_ref() == Some(&saved_page.page);
    ensure(is_unchanged, "`apply` changed the published page")?;

    let plan = saved_page.plan_relabel();
    let is_refused = matches!(subject.apply(&plan).await?, Err(WriteError::Stale));
    ensure(is_refused, "`apply` did not refuse, as stale, a change to a type that is published")
}
