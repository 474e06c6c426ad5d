//! The trait that a host implements to have agents link to admin screens.

use async_trait::async_trait;

use crate::host::HostError;
use crate::id::SiteId;

/// The catalogue of the admin's screens.
#[async_trait]
pub trait Screens: Send + Sync + 'static {
    /// The screens that an agent may link to. Each still checks who opens it.
    async fn screens(&self, site: &SiteId) -> Result<Vec<Screen>, HostError>;
}

/// One screen of the admin.
///
/// ```
/// # use site_agent_tools::cms::Screen;
/// Screen::new("Brand → Identity", "/admin/brand").about("logo, favicon and colours");
/// Screen::new("Form submissions", "/admin/submissions").filters(["form", "since"]);
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Screen {
    pub(super) label: String,
    pub(super) link: String,
    pub(super) about: String,
    pub(super) filters: Vec<String>,
}

impl Screen {
    /// The screen that people call `label`, at `link`.
    pub fn new(label: impl Into<String>, link: impl Into<String>) -> Self {
        Self { label: label.into(), link: link.into(), about: String::new(), filters: Vec::new() }
    }

    /// Sets the keywords by which a search finds the screen.
    pub fn about(self, description: impl Into<String>) -> Self {
        Self { about: description.into(), ..self }
    }

    /// Names the query parameters that it takes.
    pub fn filters(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { filters: names.into_iter().map(Into::into).collect(), ..self }
    }
}
