//! Typed content: reading, editing, validation and previews.

mod editing;
mod previews;
mod properties;
mod reading;
mod site;
mod validation;
