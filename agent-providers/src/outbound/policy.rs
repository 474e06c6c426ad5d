//! Which URLs and addresses may be called.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use dns_lookup::LookupErrorKind;
use http_acl::{HttpAcl, IpNet};
use url::{Host, Url};

use super::error::FetchError;
use crate::http::interface::{HttpError, format_error_chain};

const MAX_URL_BYTES: usize = 8_000;
/// Azure's platform endpoint for virtual machines, which is in public address space.
const AZURE_PLATFORM_ADDRESS: Ipv4Addr = Ipv4Addr::new(168, 63, 129, 16);

/// Looks up host names for an [`Outbound`](super::Outbound).
#[async_trait]
pub trait Resolver: Send + Sync + 'static {
    /// Returns the IP addresses of `host`: an empty list if it does not exist, and an error if the
    /// lookup failed.
    async fn resolve(&self, host: &str) -> Result<Vec<IpAddr>, HttpError>;
}

struct SystemResolver;

#[async_trait]
impl Resolver for SystemResolver {
    async fn resolve(&self, host: &str) -> Result<Vec<IpAddr>, HttpError> {
        let host = host.to_owned();
        let lookup = move || dns_lookup::lookup_host(&host).map(Vec::from_iter);
        tokio::task::spawn_blocking(lookup).await?.or_else(|error| match error.kind() {
            LookupErrorKind::NoName | LookupErrorKind::NoData => Ok(Vec::new()),
            _ => Err(error.into()),
        })
    }
}

type Rule = dyn Fn(&Url) -> bool + Send + Sync;

#[derive(Clone)]
pub(super) struct Policy {
    pub networks: Vec<IpNet>,
    pub rules: Vec<Arc<Rule>>,
    pub resolver: Arc<dyn Resolver>,
}

impl Default for Policy {
    fn default() -> Self {
        Self { networks: Vec::new(), rules: Vec::new(), resolver: Arc::new(SystemResolver) }
    }
}

impl Policy {
    pub(super) fn permits(&self, address: IpAddr) -> bool {
        is_public(address) || self.networks.iter().any(|network| network.contains(&address))
    }

    /// Runs the checks that need no DNS. An IP literal bypasses the resolver, so it is checked
    /// here; URL parsing has already normalized forms such as `0x7f.1`.
    pub(super) fn check_url(&self, url: &Url) -> Result<(), String> {
        let address = match url.host() {
            Some(Host::Ipv4(address)) => Some(address.into()),
            Some(Host::Ipv6(address)) => Some(address.into()),
            _ => None,
        };
        let reason = if !matches!(url.scheme(), "http" | "https") {
            "it is neither http nor https"
        } else if url.as_str().len() > MAX_URL_BYTES {
            return Err(format!("it is over the limit of {MAX_URL_BYTES} bytes"));
        } else if !url.username().is_empty() || url.password().is_some() {
            "it holds a user name or password"
        } else if url.port().is_some_and(|port| port < 1024 && port != 80 && port != 443) {
            "its port belongs to another protocol"
        } else if address.is_some_and(|address| !self.permits(address)) {
            NOT_PUBLIC_REASON
        } else if !self.rules.iter().all(|allows| allows(url)) {
            "a rule of this server forbids it"
        } else {
            return Ok(());
        };
        Err(reason.into())
    }

    async fn resolve_permitted(&self, host: &str) -> Result<Vec<IpAddr>, FetchError> {
        let addresses = self.resolver.resolve(host).await;
        let mut addresses =
            addresses.map_err(|error| FetchError::Unreachable(format_error_chain(&error)))?;
        if addresses.is_empty() {
            return Err(FetchError::NoSuchHost);
        }
        addresses.retain(|&address| self.permits(address));
        if addresses.is_empty() {
            Err(FetchError::Refused(NOT_PUBLIC_REASON.into()))
        } else {
            Ok(addresses)
        }
    }
}

const NOT_PUBLIC_REASON: &str = "it is not on the public internet";

/// The client connects to exactly the checked addresses, which prevents DNS rebinding.
impl reqwest::dns::Resolve for Policy {
    fn resolve(&self, name: reqwest::dns::Name) -> reqwest::dns::Resolving {
        let policy = self.clone();
        Box::pin(async move {
            let addresses = policy.resolve_permitted(name.as_str()).await?.into_iter();
            Ok(Box::new(addresses.map(|address| SocketAddr::new(address, 0))) as _)
        })
    }
}

fn is_public(address: IpAddr) -> bool {
    static GLOBAL_ACL: LazyLock<HttpAcl> =
        LazyLock::new(|| HttpAcl::builder().ip_acl_default(true).build());
    // IANA's special-purpose registries leave out multicast, and IPv6 space that is not allotted.
    let is_unicast = match address {
        IpAddr::V4(address) => !address.is_multicast() && address != AZURE_PLATFORM_ADDRESS,
        IpAddr::V6(address) => (0x2000..0x3fff).contains(&address.segments()[0]),
    };
    is_unicast && GLOBAL_ACL.is_ip_allowed(&address).is_allowed()
}
