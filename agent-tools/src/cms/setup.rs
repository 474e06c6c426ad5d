//! The interface that a host implements to have its settings, modules and structure changed. An
//! agent only ever proposes these; the person who accepts is the [`Write`]'s actor.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde::Serialize;
use serde_json::Value;

use super::write::{Receipt, Receipts, Write, WriteError};
use crate::host::HostError;
use crate::id::SiteId;
use crate::preview::FieldChange;

/// Shows and changes the settings that the host allows.
#[async_trait]
pub trait Settings: Receipts {
    /// The only settings that agents may see or propose to change. Leave out secrets, and
    /// whatever decides who may sign in or where mail goes.
    async fn settings(&self, site: &SiteId) -> Result<Vec<Setting>, HostError>;

    /// Says why the settings screen would refuse `changes`, if it would. Each is to a listed
    /// setting that is not read-only, and keeps the type of its value.
    async fn check_settings(
        &self,
        site: &SiteId,
        changes: &[FieldChange],
    ) -> Result<(), WriteError>;

    /// Makes all of `changes` or none. Refuse with [`WriteError::Stale`] if a setting's value is
    /// not its `before`.
    async fn change_settings(
        &self,
        write: &Write,
        changes: &[FieldChange],
    ) -> Result<Receipt, WriteError>;

    /// Facts for `get_site_info` that any user may know, such as the CMS's version.
    async fn software(&self, _site: &SiteId) -> Result<BTreeMap<String, String>, HostError> {
        Ok(BTreeMap::new())
    }
}

/// One setting that agents may see.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Setting {
    /// The host's name for it.
    pub key: String,
    /// What the settings screen calls it.
    pub label: String,
    /// Its value now. A proposed value is read as the same type, and as text if this is null.
    pub value: Value,
    /// Whether agents may only read it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub read_only: bool,
}

impl Setting {
    /// A setting that agents may read and propose to change.
    pub fn new(key: impl Into<String>, label: impl Into<String>, value: impl Into<Value>) -> Self {
        Self { key: key.into(), label: label.into(), value: value.into(), read_only: false }
    }

    /// Sets [`read_only`](Self::read_only).
    pub fn read_only(self) -> Self {
        Self { read_only: true, ..self }
    }
}

/// Installs modules, themes and kits from the host's registry.
#[async_trait]
pub trait Installs: Receipts {
    /// What installing `name` would add: the dependencies that are missing, and then the package
    /// itself. `name` is the model's own text. [Reject](WriteError::Rejected) one that is unknown
    /// or installed, and say what there is.
    async fn plan_install(&self, site: &SiteId, name: &str) -> Result<Vec<Package>, WriteError>;

    /// Installs exactly the packages of `plan`, at their versions, or none of them.
    async fn install(&self, write: &Write, plan: &[Package]) -> Result<Receipt, WriteError>;
}

/// A module, theme or kit at one version.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Package {
    /// Its name in the registry.
    pub name: String,
    /// Its version.
    pub version: String,
    /// What it would be allowed to do, in words for the person who decides.
    pub capabilities: Vec<String>,
}

impl Package {
    /// A package with these fields.
    pub fn new(
        name: impl Into<String>,
        version: impl Into<String>,
        capabilities: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let capabilities = capabilities.into_iter().map(Into::into).collect();
        Self { name: name.into(), version: version.into(), capabilities }
    }
}

/// Adds and changes content types, forms, menu items and the like.
#[async_trait]
pub trait Structure: Receipts {
    /// Each kind of thing, with the keys of its values: `("menu_item", &["menu", "path"])`.
    const KINDS: &'static [(&'static str, &'static [&'static str])];

    /// Checks `change`, and says what it would do. [Reject](WriteError::Rejected) one that the
    /// host's own screen would refuse.
    async fn plan_structure(
        &self,
        site: &SiteId,
        change: &StructureChange,
    ) -> Result<Vec<FieldChange>, WriteError>;

    /// Makes `change`. Refuse with [`WriteError::Stale`] if it would no longer do what `plan` says.
    async fn change_structure(
        &self,
        write: &Write,
        change: &StructureChange,
        plan: &[FieldChange],
    ) -> Result<Receipt, WriteError>;
}

/// A thing to add, or to change if one of this kind has the name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct StructureChange {
    /// One of [`Structure::KINDS`].
    pub kind: String,
    /// What people will call it. It is not blank.
    pub name: String,
    /// The model's text for some of the kind's keys.
    pub values: BTreeMap<String, String>,
}
