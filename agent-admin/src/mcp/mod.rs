//! An MCP server that exposes the host's tools and four task tools, with the permissions of one
//! user.
//!
//! [`Api::mcp`](crate::api::Api::mcp) serves it over streamable HTTP, and [`serve_stdio`] over
//! standard input and output.

mod schema;
pub(crate) mod server;
mod tasks;
pub(crate) mod transport;

pub use server::serve_stdio;
