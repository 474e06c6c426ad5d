//! Builds a site's tool catalog from the instance's tools and those of its connected servers.

use std::sync::Arc;

use serde_json::Value;
use serde_json::value::RawValue;
use site_agent_tools::{Context, Preview, SiteId, Tool, ToolError};

use crate::connection::{Connector, PERMISSION, Server};
use crate::domain::error::Error;
use crate::domain::sealed::Sealed;
use crate::domain::settings::SiteSettings;
use crate::repository::records::connection::{ConnectionRecord, PinnedTool};
use crate::repository::stored_record::StoredRecord;
use crate::runtime::encryption::Encryption;
use crate::runtime::engine::Engine;
use crate::runtime::tool_catalog::ToolCatalog;
use crate::store::Key;
use crate::util::secrets::Secrets;
use crate::util::text::humanize_identifier;

/// A shorter URL path, such as `/api/mcp`, is not a secret, and may occur in ordinary text.
const MIN_SECRET_PATH_BYTES: usize = 16;

pub(crate) async fn load_site_catalog(
    engine: &Engine,
    site: &SiteId,
) -> Result<Arc<ToolCatalog>, Error> {
    let (settings, _) = engine.repository.load_or_default(site, "").await?;
    load_catalog_for_settings(engine, site, &settings).await
}

/// Returns the catalog for a site with `settings`. Performs no I/O if the site has no connections.
pub(crate) async fn load_catalog_for_settings(
    engine: &Engine,
    site: &SiteId,
    settings: &SiteSettings,
) -> Result<Arc<ToolCatalog>, Error> {
    match &settings.connections {
        Some(version) if engine.connector.is_some() => {
            load_connected_catalog(engine, site, version).await
        }
        _ => Ok(engine.catalog.clone()),
    }
}

async fn load_connected_catalog(
    engine: &Engine,
    site: &SiteId,
    version: &Arc<str>,
) -> Result<Arc<ToolCatalog>, Error> {
    let cached = engine.site_catalogs.get(site);
    if let Some((_, catalog)) = cached.filter(|(cached_version, _)| cached_version == version) {
        return Ok(catalog);
    }
    let mut catalog = ToolCatalog::clone(&engine.catalog);
    for record in engine.repository.list_all::<ConnectionRecord>(site, None).await? {
        let client = ServerClient::new(engine, site, &record);
        for tool in record.tools {
            if let Err(error) = client.register_tool(tool, &mut catalog) {
                tracing::warn!(%site, %error, "cannot register a connected tool; skipping it");
            }
        }
    }
    let catalog = Arc::new(catalog);
    engine.site_catalogs.insert(site.clone(), (version.clone(), catalog.clone()));
    Ok(catalog)
}

/// A client for one connected server. Its secrets are decrypted for each call, so a lost or
/// unavailable key fails only that call.
pub(crate) struct ServerClient {
    connector: Option<Arc<dyn Connector>>,
    encryption: Arc<Encryption>,
    key: Key,
    origin: String,
    server: Sealed,
}

impl ServerClient {
    pub(crate) fn new(engine: &Engine, site: &SiteId, record: &ConnectionRecord) -> Arc<Self> {
        Arc::new(Self {
            connector: engine.connector.clone(),
            encryption: engine.encryption.clone(),
            key: ConnectionRecord::key(site, record.id()),
            origin: record.origin.clone(),
            server: record.server.clone(),
        })
    }

    pub(crate) fn register_tool(
        self: &Arc<Self>,
        pinned: PinnedTool,
        catalog: &mut ToolCatalog,
    ) -> Result<(), Error> {
        let client = self.clone();
        let pinned = Arc::new(pinned);
        let label = format!("{} on {}", humanize_identifier(&pinned.remote.name), self.origin);
        // A proposal for one server must not be accepted for another server of the same name.
        let preview = Preview::new(&label).revision(&pinned.action);
        let called_tool = pinned.clone();
        let permission_tool = pinned.clone();
        let handler = move |_: Context<()>, arguments| {
            client.clone().call_tool(called_tool.clone(), arguments)
        };
        let tool = Tool::from_schema(&pinned.name, pinned.remote.schema.clone(), handler)
            .description(&pinned.remote.description)
            .risk(pinned.risk)
            .action(&pinned.action)
            .needs_each(PERMISSION, move |_| vec![permission_tool.name.clone()])
            .label(move |_| label.clone())
            .preview(move |_, _| std::future::ready(Ok(preview.clone())))
            .third_party()
            .sends_off_site();
        catalog.add(tool.into(), None, &Arc::new(())).map(drop)
    }

    async fn call_tool(
        self: Arc<Self>,
        tool: Arc<PinnedTool>,
        arguments: Value,
    ) -> Result<Box<RawValue>, ToolError> {
        let arguments = serde_json::from_value(arguments)?;
        let connector = self.connector.as_ref().ok_or("this process has no connector")?;
        let server: Server = self.encryption.unseal(&self.key, &self.server).await?;
        let secrets = collect_server_secrets(&server)?;
        match connector.call(&server, &tool.remote, arguments).await {
            Ok(result) => {
                let json = secrets.to_masked(result.to_string());
                // Masking inside a number leaves text that is no longer JSON.
                let raw = RawValue::from_string(json.clone());
                raw.or_else(|_| serde_json::value::to_raw_value(&json))
                    .map_err(ToolError::outcome_unknown)
            }
            Err(error) => {
                let message = secrets.to_masked(error.message());
                Err(if error.is_outcome_unknown() {
                    ToolError::outcome_unknown(message)
                } else {
                    message.into()
                })
            }
        }
    }
}

/// Returns the secrets to mask in a server's responses. They are not added to the instance's
/// secrets, where one site could redact text for all sites.
pub(crate) fn collect_server_secrets(server: &Server) -> Result<Secrets, Error> {
    let path = server.url().trim_prefix(&server.get_origin());
    let path = Some(path).filter(|path| path.len() >= MIN_SECRET_PATH_BYTES);
    let secrets = Secrets::default();
    secrets.add(path.into_iter().chain(server.token()))?;
    Ok(secrets)
}
