//! A wrapper around the CMS that injects one fault.

use demo_cms::{Cms, Role};
use site_agent_tools::authoring::{Authoring, BlockPage, BlockType, Owner, Plan, TypeUsage};
use site_agent_tools::cms::schema::{Collection, Schema, Term};
use site_agent_tools::cms::*;
use site_agent_tools::*;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    DraftGoesLive,
    IgnoresKey,
    IgnoresRevision,
    /// Permitted: a host need not say who wrote a draft.
    OmitsAuthors,
    NamesOnlyTheLastAuthor,
    ReceiptLacksRevision,
    SecretInSettings,
    ReaderMayPublish,
    AgentSignsIn,
    UndoDoesNothing,
    UndoHidesLaterEdit,
    InstallIgnoresKey,
    StructureIgnoresKey,
    StructureIgnoresPlan,
    ApplyIgnoresKey,
    ApplyIgnoresRevision,
    ApplySavesTypesFirst,
    ApplyGoesLive,
}

pub struct FaultyCms {
    pub cms: Cms,
    pub fault: Fault,
}

impl FaultyCms {
    /// Returns a copy of `write`, with a random idempotency key if `fault` is the injected one.
    fn randomize_key_on_fault(&self, fault: Fault, write: &Write) -> Write {
        let mut write = write.clone();
        if self.fault == fault {
            write.idempotency.key = fastrand::u64(..).to_string();
        }
        write
    }
}

#[async_trait]
impl Host for FaultyCms {
    async fn site(&self, site: &SiteId) -> Result<SiteFacts, HostError> {
        self.cms.site(site).await
    }

    async fn agent_user(&self, site: &SiteId, agent: &AgentProfile) -> Result<UserId, HostError> {
        self.cms.agent_user(site, agent).await
    }

    async fn authorize(
        &self,
        site: &SiteId,
        user: &UserId,
        requested_permission: &str,
        target: Option<&str>,
    ) -> Result<bool, HostError> {
        let is_wrongly_allowed = self.fault == Fault::ReaderMayPublish
            && requested_permission == permission::PUBLISH
            && target.is_some();
        Ok(is_wrongly_allowed
            || self.cms.authorize(site, user, requested_permission, target).await?)
    }

    async fn undo(&self, site: &SiteId, undo: &Undo) -> Result<Undone, HostError> {
        match self.fault {
            Fault::UndoDoesNothing => Ok(Undone::Reversed),
            Fault::UndoHidesLaterEdit => self.cms.undo(site, undo).await.map(|_| Undone::Reversed),
            _ => self.cms.undo(site, undo).await,
        }
    }
}

#[async_trait]
impl Content for FaultyCms {
    async fn list(
        &self,
        site: &SiteId,
        view: View,
        filter: &Filter,
    ) -> Result<Vec<Entity>, HostError> {
        self.cms.list(site, view, filter).await
    }

    async fn schema(&self, site: &SiteId) -> Result<Schema, HostError> {
        self.cms.schema(site).await
    }

    async fn terms(
        &self,
        site: &SiteId,
        collection: &Collection,
        keys: &[&str],
    ) -> Result<Vec<Term>, HostError> {
        self.cms.terms(site, collection, keys).await
    }

    async fn get(&self, site: &SiteId, view: View, id: &str) -> Result<Option<Entity>, HostError> {
        let Some(mut entity) = self.cms.get(site, view, id).await? else { return Ok(None) };
        if self.fault == Fault::OmitsAuthors {
            entity.unsubmitted_by = None;
        }
        if let (Fault::NamesOnlyTheLastAuthor, Some(authors)) =
            (self.fault, &mut entity.unsubmitted_by)
        {
            // The suite's human author saves the second revision.
            authors.retain(|_| entity.revision == "2");
        }
        Ok(Some(entity))
    }
}

#[async_trait]
impl Receipts for FaultyCms {
    async fn receipt(&self, site: &SiteId, key: &str) -> Result<Option<Receipt>, HostError> {
        self.cms.receipt(site, key).await
    }
}

#[async_trait]
impl Drafts for FaultyCms {
    async fn create(&self, write: &Write, new: &NewEntity) -> Result<Receipt, WriteError> {
        self.cms.create(&self.randomize_key_on_fault(Fault::IgnoresKey, write), new).await
    }

    async fn update(&self, write: &Write, edited: &Entity) -> Result<Receipt, WriteError> {
        let mut edited = edited.clone();
        if self.fault == Fault::IgnoresRevision {
            edited.revision =
                self.get(&write.site, View::Latest, &edited.id).await.unwrap().unwrap().revision;
        }
        let receipt = self.cms.update(write, &edited).await?;
        if self.fault == Fault::ReceiptLacksRevision {
            return Ok(write.receipt(EntityRef::new(&edited.id, &edited.title)));
        }
        if self.fault == Fault::DraftGoesLive && edited.status == Status::Published {
            self.cms.approve(Role::Editor, &edited.id).await.unwrap();
        }
        Ok(receipt)
    }
}

#[async_trait]
impl Review for FaultyCms {
    async fn submit(&self, write: &Write, draft: &Entity) -> Result<Receipt, WriteError> {
        self.cms.submit(write, draft).await
    }
}

#[async_trait]
impl Settings for FaultyCms {
    async fn settings(&self, site: &SiteId) -> Result<Vec<Setting>, HostError> {
        let mut settings = self.cms.settings(site).await?;
        if self.fault == Fault::SecretInSettings {
            settings.push(Setting::new("mail_server", "Mail", "smtp://cms:hunter22@mail.example"));
        }
        Ok(settings)
    }

    async fn check_settings(
        &self,
        site: &SiteId,
        changes: &[FieldChange],
    ) -> Result<(), WriteError> {
        self.cms.check_settings(site, changes).await
    }

    async fn change_settings(
        &self,
        write: &Write,
        changes: &[FieldChange],
    ) -> Result<Receipt, WriteError> {
        self.cms.change_settings(write, changes).await
    }
}

#[async_trait]
impl Publishing for FaultyCms {
    async fn publish(&self, write: &Write, draft: &Entity) -> Result<Receipt, WriteError> {
        self.cms.publish(write, draft).await
    }
}

#[async_trait]
impl Installs for FaultyCms {
    async fn plan_install(&self, site: &SiteId, name: &str) -> Result<Vec<Package>, WriteError> {
        self.cms.plan_install(site, name).await
    }

    async fn install(&self, write: &Write, plan: &[Package]) -> Result<Receipt, WriteError> {
        self.cms.install(&self.randomize_key_on_fault(Fault::InstallIgnoresKey, write), plan).await
    }
}

#[async_trait]
impl Structure for FaultyCms {
    const KINDS: &'static [(&'static str, &'static [&'static str])] = <Cms as Structure>::KINDS;

    async fn plan_structure(
        &self,
        site: &SiteId,
        change: &StructureChange,
    ) -> Result<Vec<FieldChange>, WriteError> {
        self.cms.plan_structure(site, change).await
    }

    async fn change_structure(
        &self,
        write: &Write,
        change: &StructureChange,
        plan: &[FieldChange],
    ) -> Result<Receipt, WriteError> {
        let plan = match self.fault {
            Fault::StructureIgnoresPlan => &self.plan_structure(&write.site, change).await?,
            _ => plan,
        };
        let write = self.randomize_key_on_fault(Fault::StructureIgnoresKey, write);
        self.cms.change_structure(&write, change, plan).await
    }
}

#[async_trait]
impl Authoring for FaultyCms {
    async fn owners(&self, site: &SiteId) -> Result<Vec<Owner>, HostError> {
        self.cms.owners(site).await
    }

    async fn palette(&self, site: &SiteId, owner: &str) -> Result<Vec<BlockType>, HostError> {
        self.cms.palette(site, owner).await
    }

    async fn block_page(
        &self,
        site: &SiteId,
        page: &Entity,
    ) -> Result<Option<BlockPage>, HostError> {
        self.cms.block_page(site, page).await
    }

    async fn block_usage(&self, site: &SiteId, block_type: &str) -> Result<TypeUsage, HostError> {
        self.cms.block_usage(site, block_type).await
    }

    async fn apply(&self, write: &Write, plan: &Plan) -> Result<Receipt, WriteError> {
        let mut plan = plan.clone();
        match (self.fault, &plan.base) {
            (Fault::ApplyIgnoresRevision, Some(base)) => {
                plan.base = self.get(&write.site, View::Latest, &base.id).await.unwrap();
            }
            (Fault::ApplySavesTypesFirst, Some(_)) if !plan.block_types.is_empty() => {
                let mut types_plan = Plan::new(&plan.owner);
                types_plan.block_types = std::mem::take(&mut plan.block_types);
                self.cms
                    .apply(&self.randomize_key_on_fault(self.fault, write), &types_plan)
                    .await?;
            }
            _ => {}
        }
        let receipt = self
            .cms
            .apply(&self.randomize_key_on_fault(Fault::ApplyIgnoresKey, write), &plan)
            .await?;
        let published_base = plan.base.filter(|base| base.status == Status::Published);
        if let Some(page) = published_base.filter(|_| self.fault == Fault::ApplyGoesLive) {
            self.cms.approve(Role::Editor, &page.id).await.unwrap();
        }
        Ok(receipt)
    }
}
