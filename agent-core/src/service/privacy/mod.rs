//! Use cases for personal data.

pub(crate) mod eraser;
pub(crate) mod export;
pub(crate) mod scan;
