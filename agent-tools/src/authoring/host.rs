//! The interface that a host implements to have pages built.

use async_trait::async_trait;
use serde::Serialize;

use super::block::{BlockType, TypeUsage};
use super::contract::Contract;
use super::media::{Media, Wanted};
use super::page::BlockPage;
use super::plan::Plan;
use super::render::Scene;
use super::theme::ThemeKit;
use crate::cms::entity::Entity;
use crate::cms::write::{Receipt, Receipts, Write, WriteError};
use crate::host::HostError;
use crate::id::{SiteId, ThreadId};
use crate::image::Image;

/// A part of a site with pages, block types, media and a brand of its own, such as one hotel of a
/// chain. A site that has no such parts has one owner.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Owner {
    /// The host's id.
    pub id: String,
    /// What people call it.
    pub name: String,
}

/// Supplies what pages are made of, and saves drafts of them. Pages are found through
/// [`Content`](crate::cms::Content).
#[async_trait]
pub trait Authoring: Receipts {
    /// The site's grid, field kinds and other rules.
    async fn contract(&self, _site: &SiteId) -> Result<Contract, HostError> {
        Ok(Contract::default())
    }

    /// The site's owners.
    async fn owners(&self, site: &SiteId) -> Result<Vec<Owner>, HostError>;

    /// The platform-wide block types, and those of `owner`.
    async fn palette(&self, site: &SiteId, owner: &str) -> Result<Vec<BlockType>, HostError>;

    /// Exactly this revision of `page`, or none if it is not made of blocks.
    async fn block_page(
        &self,
        site: &SiteId,
        page: &Entity,
    ) -> Result<Option<BlockPage>, HostError>;

    /// The pages that hold a module of `block_type`.
    async fn block_usage(&self, site: &SiteId, block_type: &str) -> Result<TypeUsage, HostError>;

    /// Returns `version` of the owner's approved kit, or the newest if `version` is `None`.
    async fn theme_kit(
        &self,
        _site: &SiteId,
        _owner: &str,
        _version: Option<&str>,
    ) -> Result<Option<ThemeKit>, HostError> {
        Ok(None)
    }

    /// Images that the owner's pages may use. One that is [staged](Inspiration) is found by its id,
    /// and never by words.
    async fn media(
        &self,
        _site: &SiteId,
        _owner: &str,
        _query: Wanted<'_>,
    ) -> Result<Vec<Media>, HostError> {
        Ok(Vec::new())
    }

    /// Returns the errors that the host's own validators find in `plan`, which has passed the
    /// library's. The model reads each message, so say what to do instead.
    async fn validate(&self, _site: &SiteId, _plan: &Plan) -> Result<Vec<String>, HostError> {
        Ok(Vec::new())
    }

    /// A whole HTML document without scripts that previews `scene`. It must store nothing. The
    /// default is [`Scene::outline`].
    async fn render(&self, _site: &SiteId, scene: &Scene) -> Result<String, HostError> {
        Ok(scene.outline())
    }

    /// A screenshot of what [`render`](Self::render) gave, for the model to look at.
    async fn capture(&self, _site: &SiteId, _html: &str) -> Result<Option<Image>, HostError> {
        Ok(None)
    }

    /// Saves all of `plan` or none of it, in one transaction with its receipt, as [`Receipts`]
    /// describes. The page becomes a new draft revision, with its theme, SEO record and member
    /// gate; nothing that visitors see may change. Parts keep their ids, so carry over by id whatever
    /// else you store on a section, row, column or module.
    ///
    /// Inside the transaction, refuse as [stale](WriteError::Stale) if [`Plan::base`] has a newer
    /// revision, if a block type is not its [`before`](super::TypeChange::before), or if a type
    /// that changes has meanwhile been published. The receipt names the page or, without one, the
    /// first block type.
    async fn apply(&self, write: &Write, plan: &Plan) -> Result<Receipt, WriteError>;
}

/// Keeps the theme kits that people approve.
#[async_trait]
pub trait ThemeKits: Authoring {
    /// Saves `kit` as the owner's next version, once for the write's key, unless the newest is no
    /// longer `replaces`. Give it its version. Pages keep the version that they were built on.
    async fn approve_kit(
        &self,
        write: &Write,
        owner: &str,
        kit: &ThemeKit,
        replaces: Option<&str>,
    ) -> Result<Receipt, WriteError>;

    /// URLs on `domain` that a search for `words` finds, if the host has a search service.
    async fn search_domain(&self, _domain: &str, _words: &str) -> Result<Vec<String>, HostError> {
        Ok(Vec::new())
    }
}

/// An image that a person attached to a chat.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Staged {
    /// The thread that it is staged on.
    pub thread: ThreadId,
    /// Whose library it is for.
    pub owner: String,
    /// SHA-256 of its bytes, in hex.
    pub digest: String,
    /// What it shows.
    pub alt: String,
    /// The file.
    pub image: Image,
}

/// Stores a thread's images until a page uses them.
#[async_trait]
pub trait Inspiration: Authoring {
    /// The owner's image with this digest, stored first if there is none. Unless it is already in
    /// the permanent library, record that the thread has staged it. [`apply`](Authoring::apply)
    /// moves each of [`Plan::media`] to the library permanently.
    async fn stage(&self, site: &SiteId, image: &Staged) -> Result<Media, HostError>;

    /// Unstages what `thread` has staged, except the ids in `keep`, and deletes each image that is
    /// then neither in the library nor staged by another thread.
    async fn discard_staged(
        &self,
        site: &SiteId,
        thread: &ThreadId,
        keep: &[&str],
    ) -> Result<(), HostError>;
}
