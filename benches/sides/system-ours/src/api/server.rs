//! An API server with a host that allows everything and a model that streams timestamps.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::http::request::Parts;
use axum::serve::ListenerExt;
use site_agent_admin::api::Caller;
use site_agent_core::model::{ModelInfo, Provider, ProviderError, Reply, Request};
use site_agent_core::{
    AgentProfile, Agents, Host, HostError, Mode, SiteFacts, SiteId, UserId, async_trait,
};
use site_agent_store_sqlx::SqlStore;

pub static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
pub const DELTA_COUNT: usize = 200;

struct AllowAllHost;

#[async_trait]
impl Host for AllowAllHost {
    async fn site(&self, _: &SiteId) -> Result<SiteFacts, HostError> {
        Ok(SiteFacts::new("Load"))
    }

    async fn agent_user(&self, _: &SiteId, _: &AgentProfile) -> Result<UserId, HostError> {
        Ok("agent".into())
    }

    async fn authorize(
        &self,
        _: &SiteId,
        _: &UserId,
        _: &str,
        _: Option<&str>,
    ) -> Result<bool, HostError> {
        Ok(true)
    }
}

/// Each delta is its own send time, in microseconds since `EPOCH`.
struct TimestampModel {
    info: ModelInfo,
    delta_interval: Duration,
}

#[async_trait]
impl Provider for TimestampModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn reply(&self, request: Request<'_>) -> Result<Reply, ProviderError> {
        let mut text = String::new();
        for _ in 0..DELTA_COUNT {
            tokio::time::sleep(self.delta_interval).await;
            let delta = format!("{} ", EPOCH.elapsed().as_micros());
            (request.on_text)(&delta);
            text += &delta;
        }
        Ok(Reply { text, ..Reply::default() })
    }
}

pub struct Server {
    pub store: Arc<SqlStore>,
    url: String,
    client: reqwest::Client,
    _temp_directory: tempfile::TempDir,
}

impl Server {
    /// Starts a server whose model sends 50 deltas per second.
    pub async fn start(chat_runs: usize) -> Result<Self> {
        Self::start_with_interval(chat_runs, Duration::from_millis(20)).await
    }

    pub async fn start_with_interval(chat_runs: usize, delta_interval: Duration) -> Result<Self> {
        let (database_url, temp_directory) = crate::database::create_sqlite_url()?;
        let store = Arc::new(SqlStore::connect(&database_url).await?);
        let builder = Agents::builder(AllowAllHost, store.clone()).limits(|limits| {
            limits.chat_runs = chat_runs as u32;
            limits.agent_tokens_per_month = 1 << 40;
        });
        let agents = builder
            .provider(TimestampModel { info: ModelInfo::new("mock", "clockwork"), delta_interval })
            .build()?;
        agents.site("main").set_mode("admin", Mode::Write).await?;

        let authenticate =
            async |request: Parts| Ok(Some(Caller::new("main", request.headers["user"].to_str()?)));
        let app = site_agent_admin::axum::router(agents, authenticate);
        let socket = tokio::net::TcpSocket::new_v4()?;
        socket.bind(([127, 0, 0, 1], 0).into())?;
        // The clients all connect at once.
        let listener = socket.listen(4096)?;
        let url = format!("http://{}", listener.local_addr()?);
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        tokio::spawn(axum::serve(listener, app).into_future());
        Ok(Self {
            store,
            url,
            client: reqwest::Client::builder().no_proxy().build()?,
            _temp_directory: temp_directory,
        })
    }

    /// Sends a POST if `body` is set, and otherwise a GET.
    pub async fn send(
        &self,
        user: &str,
        path: &str,
        body: Option<serde_json::Value>,
    ) -> Result<reqwest::Response> {
        let url = format!("{}/{path}", self.url);
        let request = match body {
            Some(body) => self
                .client
                .post(url)
                .header("content-type", "application/json")
                .body(body.to_string()),
            None => self.client.get(url),
        };
        Ok(request.header("user", user).send().await?.error_for_status()?)
    }
}
