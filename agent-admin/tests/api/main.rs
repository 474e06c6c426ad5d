//! The HTTP API and the MCP server, through `Api::handle`. `examples/axum-site/tests` tests them
//! over sockets.
#![allow(clippy::unwrap_used)]

mod access;
mod chat;
#[cfg(feature = "cli")]
mod cli;
mod deadlines;
mod mcp;
mod requests;
mod streams;
mod support;
mod tasks;
mod unknown_input;
