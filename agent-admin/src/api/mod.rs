//! The HTTP API, in the types of the `http` crate. The modules `axum` and `actix` mount it, and
//! [`Api::handle`] is all that another framework needs.

pub(crate) mod caller;
mod context;
mod cross_site;
mod deadline;
pub(crate) mod deserialize;
mod input;
pub(crate) mod known_fields;
mod openapi;
mod operation;
mod output;
pub(crate) mod problem;
mod request_body;
mod request_schema;
pub(crate) mod response;
mod routes;
pub(crate) mod service;
mod stream;
mod stream_limiter;
mod table;
pub(crate) mod views;

pub use caller::{Caller, OriginalPath};
pub use response::Body;
pub use service::Api;
