//! The interface that a host implements to have its media, menus, forms and the like read.

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde_json::Value;

use super::content::{Content, Filter};
use crate::host::HostError;
use crate::id::SiteId;

/// Lists whatever the site has besides pages. Check no permissions here: the tools do.
#[async_trait]
pub trait Inventory: Content {
    /// The kinds that it lists.
    const KINDS: &'static [InventoryKind];

    /// Every item of `kind`, in any order. The tools apply the filter's period again, and do not
    /// use [`details`](InventoryItem::details).
    async fn items(
        &self,
        site: &SiteId,
        kind: &str,
        filter: &Filter,
    ) -> Result<Vec<InventoryItem>, HostError>;

    /// One item with its details. The default looks through [`items`](Self::items).
    async fn item(
        &self,
        site: &SiteId,
        kind: &str,
        id: &str,
    ) -> Result<Option<InventoryItem>, HostError> {
        let items = self.items(site, kind, &Filter::default()).await?;
        Ok(items.into_iter().find(|item| item.id == id))
    }
}

/// One kind of [`InventoryItem`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct InventoryKind {
    /// What the model calls it.
    pub name: &'static str,
    /// The host's permission to read it.
    pub permission: &'static str,
    pub(super) vouched: bool,
}

impl InventoryKind {
    /// A kind such as `media`. `permission` is authorized with `name` as the target, and then with
    /// `name/id` for each item.
    pub const fn new(name: &'static str, permission: &'static str) -> Self {
        Self { name, permission, vouched: false }
    }

    /// Declares that staff have approved all text of this kind, as in a live menu. Reading any
    /// other kind marks the run as untrusted.
    pub const fn vouched(self) -> Self {
        Self { vouched: true, ..self }
    }
}

/// An image, a menu, a form, a form's submission, or anything else that is not a page.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct InventoryItem {
    /// The host's id, unique within the kind.
    pub id: String,
    /// What people call it.
    pub title: String,
    /// What it is counted under, such as a submission's form or a file's type.
    pub group: Option<String>,
    /// The name of the person responsible for it.
    pub owner: Option<String>,
    /// When it last changed.
    pub updated: Option<DateTime<Utc>>,
    /// The rest of it, such as a menu's entries.
    pub details: Value,
}

impl InventoryItem {
    /// An item with nothing else set.
    pub fn new(id: impl ToString, title: impl Into<String>) -> Self {
        let id = id.to_string();
        let title = title.into();
        Self { id, title, group: None, owner: None, updated: None, details: Value::Null }
    }
}
