//! Content types and their fields. A host returns them from
//! [`Content::schema`](super::Content::schema), and the tools then read, check and validate every
//! value by its type.
//!
//! ```
//! use site_agent_tools::cms::schema::{ContentType, Field, Schema};
//! use site_agent_tools::cms::segments::Markdown;
//!
//! let schema = Schema::new([ContentType::new("event", [
//!     Field::date_time("starts").required(),
//!     Field::line("venue").required().max(80),
//!     Field::terms("tags", "tags"),
//!     Field::rich_text("body", Markdown::new()),
//! ])]);
//! assert_eq!(schema.get_type("event").unwrap().fields[1].label, "Venue");
//! ```

pub(crate) mod content_type;
pub(crate) mod date;
pub(crate) mod describe;
pub(crate) mod field;
pub(crate) mod reference;
pub(crate) mod scalar;

pub use content_type::{ContentType, Schema};
pub use field::{Field, FieldType};
pub use reference::{Collection, Term};
