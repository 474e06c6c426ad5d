//! Constructors that load their data from the host.

use std::collections::BTreeMap;

use super::host::Authoring;
use super::media::Wanted;
use super::page::BlockPage;
use super::plan::state::State;
use super::render::Scene;
use super::theme::ThemeKit;
use crate::host::HostError;
use crate::id::SiteId;

impl State {
    pub(super) async fn load(
        host: &impl Authoring,
        site: &SiteId,
        owner: &str,
        kit: Option<ThemeKit>,
        page: Option<BlockPage>,
    ) -> Result<Self, HostError> {
        let mut palette = host.palette(site, owner).await?;
        palette.retain(|block_type| {
            block_type.owner.as_deref().is_none_or(|type_owner| type_owner == owner)
        });
        Ok(Self {
            site: site.clone(),
            contract: host.contract(site).await?,
            owner: owner.to_owned(),
            kit,
            palette: palette
                .into_iter()
                .map(|block_type| (block_type.id.clone(), block_type))
                .collect(),
            usage: BTreeMap::new(),
            page,
        })
    }
}

impl Scene {
    /// The scene of a stored page.
    ///
    /// # Errors
    ///
    /// When the host fails.
    pub async fn load(
        host: &impl Authoring,
        site: &SiteId,
        page: BlockPage,
    ) -> Result<Self, HostError> {
        let kit = match &page.theme_kit {
            Some(version) => host.theme_kit(site, &page.owner, Some(version)).await?,
            None => None,
        };
        let state = State::load(host, site, &page.owner, kit, Some(page.clone())).await?;
        Self::from_state(host, &state, page).await
    }

    pub(super) async fn from_state(
        host: &impl Authoring,
        state: &State,
        page: BlockPage,
    ) -> Result<Self, HostError> {
        let ids = state.list_used_media();
        let ids: Vec<_> = ids.iter().map(String::as_str).collect();
        let media = host.media(&state.site, &state.owner, Wanted::Ids(&ids)).await?;
        Ok(Self::new(state, page, media))
    }
}
