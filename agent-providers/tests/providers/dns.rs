//! A fake DNS resolver, and `Outbound` clients that use it.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use site_agent_providers::http::HttpError;
use site_agent_providers::outbound::{Outbound, Resolver};

use crate::web::LOOPBACK;

/// Resolves every name to loopback, except that `gone…` does not exist and the lookup of `flaky…`
/// fails. `inside…` resolves to IPv4-mapped loopback, which reaches the same servers but which
/// [`build_loopback_outbound`] does not allow.
#[derive(Clone, Default)]
pub struct FakeResolver(pub Arc<Mutex<Vec<String>>>);

#[async_trait]
impl Resolver for FakeResolver {
    async fn resolve(&self, host: &str) -> Result<Vec<IpAddr>, HttpError> {
        self.0.lock().unwrap().push(host.into());
        match host {
            _ if host.starts_with("gone") => Ok(vec![]),
            _ if host.starts_with("flaky") => Err("try again".into()),
            _ if host.starts_with("inside") => {
                Ok(vec![Ipv4Addr::LOCALHOST.to_ipv6_mapped().into()])
            }
            _ => Ok(vec![LOOPBACK]),
        }
    }
}

/// The default policy.
pub fn build_default_outbound() -> Outbound {
    Outbound::new().resolver(FakeResolver::default()).interval(Duration::ZERO)
}

/// A policy that allows 127.0.0.1, in place of the public internet.
pub fn build_loopback_outbound() -> Outbound {
    build_default_outbound().allow_network(LOOPBACK.into())
}
