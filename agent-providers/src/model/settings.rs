//! [`HttpModel`] and its settings.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;
use site_agent_core::model::ModelInfo;
use site_agent_core::{HostError, SiteId};
use url::Url;
use xxhash_rust::xxh64::xxh64;

use super::api::ModelApi;
use super::api_key::{ApiKey, build_sensitive_header};
use super::config_error::ConfigError;
use super::credentials::{CredentialSource, TokenCallback};
use super::endpoint::{Endpoint, find_azure_deployment, parse_base_url, parse_url_component};
use super::formats::get_wire_format;
use super::output_limit::LimitInputs;
use super::server::{OLLAMA_CONTEXT_WINDOW, Platform, Server, get_vendor_server};
use super::target::Target;
use super::transcript::SharedCache;
use crate::http::default_client::create_default_client;
use crate::http::interface::HttpClient;

/// Request fields that an adapter writes. A duplicate would be rejected or would override it.
const RESERVED_FIELDS: &str = "model messages input instructions system tools stream stream_options \
    store include cache_control max_tokens max_completion_tokens max_output_tokens \
    maxOutputTokens response_format responseMimeType responseJsonSchema anthropic_version";

type SiteKeyLookup =
    dyn Fn(SiteId) -> BoxFuture<'static, Result<Option<String>, HostError>> + Send + Sync;

/// One model behind one HTTP API.
///
/// Start from the API, or parse `<api or preset>:<model>`. The presets are `openai` and `azure` on
/// Responses; `bedrock` and `foundry` for Claude; `vertex` for Claude and Gemini; and on Chat
/// Completions `ollama`, `llama.cpp`, `vllm`, `openrouter`, `groq`, `deepseek`, `mistral`, `xai` and
/// `azure-chat`.
///
/// ```
/// # #[cfg(feature = "models")] {
/// use site_agent_providers::HttpModel;
///
/// let model = HttpModel::openai_chat("qwen3")
///     .base_url("http://gpu.internal:8000/v1")?
///     .key("secret")
///     .context_window(32_768)
///     .option("temperature", 0.2)?;
/// assert!(!format!("{model:?}").contains("secret"));
/// # }
/// # Ok::<(), site_agent_providers::ConfigError>(())
/// ```
#[derive(Clone)]
pub struct HttpModel {
    pub(super) server: &'static Server,
    pub(super) info: ModelInfo,
    pub(super) target: Target,
    pub(super) endpoint: Endpoint,
    /// The endpoint's URL, or the setting that it still lacks.
    pub(super) url: Result<Url, ConfigError>,
    pub(super) headers: HeaderMap,
    /// At most one of `key` and `credentials` is set.
    pub(super) key: Option<ApiKey>,
    pub(super) credentials: Option<Arc<dyn CredentialSource>>,
    pub(super) site_keys: Option<Arc<SiteKeyLookup>>,
    pub(super) client: Option<Arc<dyn HttpClient>>,
    pub(super) shared_cache: Arc<SharedCache>,
    pub(super) stall_timeout: Duration,
    pub(super) max_reply_bytes: usize,
    max_output_tokens: Option<u32>,
    is_window_configured: bool,
}

impl HttpModel {
    /// Creates `model` on the default server of `api`.
    pub fn new(api: ModelApi, model: &str) -> Self {
        Self::from_server(get_vendor_server(api), model)
    }

    /// A model on Anthropic Messages.
    #[cfg(feature = "anthropic")]
    pub fn anthropic(model: &str) -> Self {
        Self::new(ModelApi::Anthropic, model)
    }

    /// A model on OpenAI Responses.
    #[cfg(feature = "openai-responses")]
    pub fn openai_responses(model: &str) -> Self {
        Self::new(ModelApi::OpenAiResponses, model)
    }

    /// A model on Chat Completions. For OpenAI itself use Responses: here its newer models reject
    /// tools combined with reasoning.
    #[cfg(feature = "openai-chat")]
    pub fn openai_chat(model: &str) -> Self {
        Self::new(ModelApi::OpenAiChat, model)
    }

    /// A model on Gemini's API.
    #[cfg(feature = "gemini")]
    pub fn gemini(model: &str) -> Self {
        Self::new(ModelApi::Gemini, model)
    }

    pub(super) fn from_server(server: &'static Server, model: &str) -> Self {
        let model = server.normalize_model_name(model);
        let json = HeaderValue::from_static("application/json");
        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, json)]);
        // Vertex AI takes the version in the body.
        if matches!(server.name, "anthropic" | "bedrock" | "foundry") {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        let mut info = ModelInfo::new(server.provider, model.trim());
        info.max_tools = server.api.get_max_tools();
        if server.name == "ollama" {
            info.context_window = OLLAMA_CONTEXT_WINDOW;
        }
        let endpoint = Endpoint::default();
        let model = Self {
            server,
            info,
            target: Target {
                api: server.api,
                model: model.trim().to_owned(),
                platform: server.platform,
                dialect: server.dialect,
                stream: true,
                structured_outputs: server.has_structured_outputs(),
                options: BTreeMap::new(),
                max_completion_tokens: None,
                id: 0,
            },
            url: endpoint.resolve_base_url(server),
            endpoint,
            headers,
            key: None,
            credentials: None,
            site_keys: None,
            client: create_default_client(),
            shared_cache: Arc::default(),
            stall_timeout: Duration::from_secs(300),
            max_reply_bytes: 16 << 20,
            max_output_tokens: None,
            is_window_configured: false,
        };
        model.update_derived_fields()
    }

    /// Sets the base URL, for a proxy, a gateway, a self-hosted server or an Azure resource. A URL
    /// without a path gets the default path, such as `/v1`. A query is preserved.
    ///
    /// # Errors
    ///
    /// [`ConfigError::BadUrl`] if `url` is not an `http` or `https` URL, or contains a password or
    /// key.
    pub fn base_url(mut self, url: &str) -> Result<Self, ConfigError> {
        self.endpoint.base_url = Some(parse_base_url(url)?);
        Ok(self.update_derived_fields())
    }

    /// Sets the region of `bedrock`, which requires one, or the location of `vertex`, whose default
    /// is `global`. Other presets ignore it.
    ///
    /// # Errors
    ///
    /// [`ConfigError::BadUrl`] unless `region` consists of ASCII letters, digits and `-`.
    pub fn region(mut self, region: &str) -> Result<Self, ConfigError> {
        self.endpoint.region = Some(parse_url_component("the region", region, "-")?);
        Ok(self.update_derived_fields())
    }

    /// Sets the Google Cloud project of `vertex`, which requires one. Other presets ignore it.
    ///
    /// # Errors
    ///
    /// [`ConfigError::BadUrl`] unless `project` consists of ASCII letters, digits, `-`, `.` and `:`.
    pub fn project(mut self, project: &str) -> Result<Self, ConfigError> {
        self.endpoint.project = Some(parse_url_component("the project", project, "-.:")?);
        Ok(self.update_derived_fields())
    }

    /// Sets the API key for sites without their own, in place of any other credentials. On `vertex`
    /// it is an access token. A blank `key` unsets it.
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.key = ApiKey::new(&key.into(), self.server.key_header);
        self.credentials.take_if(|_| self.key.is_some());
        self
    }

    /// Asks the host for a current bearer token before each request, in place of a key: an OAuth
    /// token for `vertex`, or a Microsoft Entra ID token for `azure` and `foundry`. `get_token`
    /// should cache it. An error, or no result within 30 seconds, fails the request as retryable.
    pub fn access_tokens<F>(self, get_token: impl Fn(SiteId) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, HostError>> + Send + 'static,
    {
        self.with_credentials(TokenCallback(get_token))
    }

    /// Signs in to `vertex` with the `json` of a service account's key file, or of gcloud's
    /// credentials file. Tokens are requested through the model's [`client`](Self::client), and
    /// renewed before they expire. The file's project applies unless one is set.
    ///
    /// The file says where tokens come from, so take it only from the host's operator.
    ///
    /// # Errors
    ///
    /// [`ConfigError::BadCredentials`] if `json` is not such a file.
    #[cfg(feature = "vertex-auth")]
    pub fn google_credentials(mut self, json: &str) -> Result<Self, ConfigError> {
        let credentials =
            crate::auth::google::GoogleCredentials::parse(json).map_err(|reason| {
                ConfigError::BadCredentials(format!("invalid Google credentials file: {reason}"))
            })?;
        if let (None, Some(project)) = (&self.endpoint.project, &credentials.project) {
            self = self.project(project)?;
        }
        Ok(self.with_credentials(credentials))
    }

    /// Signs requests to `bedrock` with SigV4, in place of an API key. The credentials of
    /// `provider` are cached until shortly before they expire. It requires a
    /// [`region`](Self::region).
    #[cfg(feature = "sigv4")]
    pub fn aws_credentials(
        self,
        provider: impl aws_credential_types::provider::ProvideCredentials + 'static,
    ) -> Self {
        self.with_credentials(super::credentials::aws::AwsCredentials::from_provider(provider))
    }

    pub(super) fn with_credentials(self, source: impl CredentialSource + 'static) -> Self {
        Self { key: None, credentials: Some(Arc::new(source)), ..self }
    }

    /// Looks up a site's own key before each request, so keys can differ by site and change at
    /// run time. For `None` the model uses its [`key`](Self::key) or other credentials, if set. An
    /// error fails the request.
    ///
    /// ```
    /// # #[cfg(feature = "models")] {
    /// # use site_agent_core::{HostError, SiteId};
    /// # async fn stored_key(site: &SiteId) -> Result<Option<String>, HostError> { Ok(None) }
    /// let model = site_agent_providers::HttpModel::anthropic("claude-sonnet-4-6")
    ///     .site_keys(|site| async move { stored_key(&site).await });
    /// # }
    /// ```
    pub fn site_keys<F>(mut self, find_key: impl Fn(SiteId) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Option<String>, HostError>> + Send + 'static,
    {
        self.site_keys = Some(Arc::new(move |site| Box::pin(find_key(site))));
        self
    }

    /// Sets whether replies are streamed. The default is `true`.
    pub fn stream(mut self, stream: bool) -> Self {
        self.target.stream = stream;
        self.update_derived_fields()
    }

    /// Sets the maximum combined tokens of a request and its reply. The default is 128,000, and
    /// 4,096 for the `ollama` preset.
    pub fn context_window(mut self, tokens: u32) -> Self {
        self.info.context_window = tokens;
        self.is_window_configured = true;
        self.update_derived_fields()
    }

    /// Sets the maximum tokens of a reply, including reasoning. No request exceeds it.
    ///
    /// The default is 32,000 for models known to accept that, the maximum of known older models,
    /// and otherwise 8,192 or 16,384, but at most a quarter of the context window. Core doubles the
    /// default for one retry after a reply that was all reasoning.
    pub fn max_output_tokens(mut self, tokens: u32) -> Self {
        self.max_output_tokens = Some(tokens);
        self.update_derived_fields()
    }

    /// Sets whether an output schema is sent in the API's own field. If not, it is written into the
    /// system prompt. The default is `true`, except for Claude on `bedrock`, `foundry` and `vertex`.
    pub fn structured_outputs(mut self, enabled: bool) -> Self {
        self.target.structured_outputs = enabled;
        self
    }

    /// Sets whether Chat Completions requests use `max_completion_tokens` instead of `max_tokens`.
    /// By default only OpenAI and Azure do. Enable it for a proxy in front of them.
    #[cfg(feature = "openai-chat")]
    pub fn use_max_completion_tokens(mut self, enabled: bool) -> Self {
        self.target.max_completion_tokens = Some(enabled);
        self
    }

    /// Adds a field to every request, such as `temperature`, `reasoning` or `thinking`. On Gemini
    /// it goes in `generationConfig`. None is sent by default, since models reject different ones.
    ///
    /// # Errors
    ///
    /// [`ConfigError::ReservedOption`] if the adapter writes the field `name` itself.
    pub fn option(mut self, name: &str, value: impl Into<Value>) -> Result<Self, ConfigError> {
        if RESERVED_FIELDS.split(' ').any(|reserved| reserved == name) {
            return Err(ConfigError::ReservedOption(name.to_owned()));
        }
        self.target.options.insert(name.to_owned(), value.into());
        Ok(self)
    }

    /// Adds a header to every request. Its value is redacted from errors, like a key.
    ///
    /// # Errors
    ///
    /// [`ConfigError::BadHeader`] if `name` or `value` is not valid in HTTP.
    pub fn header(mut self, name: &str, value: &str) -> Result<Self, ConfigError> {
        let parts =
            HeaderName::try_from(name.trim()).ok().zip(build_sensitive_header(value.trim()));
        let (name, value) = parts.ok_or_else(|| ConfigError::BadHeader(name.to_owned()))?;
        self.headers.insert(name, value);
        Ok(self)
    }

    /// Sets the idle timeout: the request fails if no bytes arrive for `timeout`. The default is
    /// five minutes, since a model may send nothing while it reasons.
    pub fn stall_timeout(mut self, timeout: Duration) -> Self {
        // `Instant` addition panics on overflow.
        self.stall_timeout = timeout.min(Duration::from_secs(u32::MAX.into()));
        self
    }

    /// Sets the maximum size of a response body after decompression, including stream framing. The
    /// default is 16 MiB.
    pub fn max_reply_bytes(mut self, bytes: usize) -> Self {
        self.max_reply_bytes = bytes;
        self
    }

    /// Sends requests through `client`. Without the `client` feature, this is required.
    pub fn client(mut self, client: impl HttpClient) -> Self {
        self.client = Some(Arc::new(client));
        self
    }

    /// Whether requests go to the vendor's hosted service, which always requires a key.
    pub(super) fn requires_key(&self) -> bool {
        match &self.endpoint.base_url {
            Some(url) => self.server.has_host(url.host_str().unwrap_or_default()),
            None => self.server.platform != Platform::SelfHosted,
        }
    }

    /// Recomputes the dialect, target id, endpoint URL and output token limit from the settings.
    fn update_derived_fields(mut self) -> Self {
        let base_url = self.endpoint.base_url.as_ref();
        let deployment = base_url.filter(|_| self.server.name == "azure");
        let model = deployment.and_then(find_azure_deployment).unwrap_or(&self.info.model);
        self.target.model = model.to_owned();
        let base_url = self.endpoint.resolve_base_url(self.server);
        self.url = base_url.map(|base_url| self.update_target(base_url));

        let limit_inputs = LimitInputs {
            server: self.server,
            model: &self.target.model,
            is_vendor_host: self.requires_key() || self.server.platform != Platform::Vendor,
            context_window: self.info.context_window,
            is_window_configured: self.is_window_configured,
        };
        let limit =
            self.max_output_tokens.unwrap_or_else(|| limit_inputs.compute_default_limit()).max(1);
        self.info.max_output_tokens = limit;
        self.info.default_output_tokens = self.max_output_tokens.is_none().then_some(limit);
        self
    }

    /// Sets the target's dialect and id for the base `url`, and returns the endpoint's URL.
    fn update_target(&mut self, mut url: Url) -> Url {
        self.info.server = url.host_str().map(str::to_owned).zip(url.port_or_known_default());
        let target = &mut self.target;
        target.dialect = self.server.resolve_dialect(url.host_str().unwrap_or_default());
        let base_path = url.path().trim_end_matches('/');
        let origin = url.origin().ascii_serialization();
        let identity = format!("{} {origin}{base_path} {}", target.api, target.model);
        target.id = xxh64(identity.as_bytes(), 0);

        let path = get_wire_format(target.api).build_path(base_path, target);
        let (path, query) = path.split_once('?').unwrap_or((&path, ""));
        url.set_path(path);
        if let Some((name, value)) = query.split_once('=') {
            url.query_pairs_mut().append_pair(name, value);
        }
        url
    }
}

impl fmt::Debug for HttpModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = self.url.as_ref().map(|url| url.origin().ascii_serialization());
        f.debug_struct("HttpModel")
            .field("api", &self.target.api)
            .field("server", &origin.unwrap_or_default())
            .field("credentials", &self.credentials.as_ref().map(|source| source.get_name()))
            .field("info", &self.info)
            .field("stream", &self.target.stream)
            .finish_non_exhaustive()
    }
}
