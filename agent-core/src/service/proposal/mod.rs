//! Use cases for proposals.

pub(crate) mod access;
pub(crate) mod decide;
pub(crate) mod resolve;
