//! HTTP, MCP and command-line interfaces to site-agent. They contain no business logic: each one
//! calls a [`Site`](site_agent_core::Site).
//!
//! | Feature | Module | Contents |
//! |---|---|---|
//! | `api` | `api` | The HTTP API and its event stream, for any framework |
//! | `axum`, `actix` | `axum`, `actix` | That API as a router or a scope |
//! | `mcp` | `mcp` | An MCP server, over HTTP or standard input and output |
//! | `cli` | `cli` | A clap subcommand for the host's own binary |

#![deny(unreachable_pub, missing_debug_implementations)]

#[cfg(feature = "actix")]
pub mod actix;
#[cfg(feature = "api")]
pub mod api;
#[cfg(feature = "axum")]
pub mod axum;
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(any(feature = "api", feature = "cli"))]
mod month;
