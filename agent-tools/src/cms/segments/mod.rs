//! Splits rich text into segments, and splices changed segments back.
//!
//! A [`Segment`] is the text of one paragraph, heading, cell or caption. Its links, marks, images,
//! code and template tags are numbered placeholders: `<1>text</1>` or `<2/>`. Whatever is not
//! changed stays identical.
//!
//! ```
//! use site_agent_tools::cms::segments::{Markdown, extract_segments, splice_segments};
//!
//! let source = "# Rules\n\nRead [the rules](/rules). {{< map >}}\n";
//! let mut segments = extract_segments(&Markdown::new(), source)?;
//! assert_eq!(segments[1].text(), "Read <1>the rules</1>. <2/>");
//!
//! segments[1].set_text("Lies <1>die Regeln</1>. <2/>")?;
//! let changed = splice_segments(&Markdown::new(), source, &segments)?;
//! assert_eq!(changed, "# Rules\n\nLies [die Regeln](/rules). {{< map >}}\n");
//! # Ok::<(), site_agent_tools::cms::segments::SegmentError>(())
//! ```

mod alignment;
mod blocks;
pub(super) mod defects;
pub(super) mod edits;
mod error;
mod escape;
mod format;
mod html;
mod inline;
pub(super) mod json;
mod limits;
mod link_form;
mod markdown;
mod markdown_defects;
pub(super) mod markdown_events;
mod markup;
mod notation;
mod placeholder;
mod plain;
mod prosemirror;
pub(super) mod render;
mod replace;
mod rewrite;
mod segment;
mod source_map;
pub(super) mod start_tag;
pub(super) mod template;
mod tokenizer;

pub use blocks::JsonBlocks;
pub use error::SegmentError;
pub use format::{RichTextFormat, extract_segments, splice_segments};
pub use html::Html;
pub use inline::Inline;
pub use link_form::LinkForm;
pub use markdown::Markdown;
pub use placeholder::{Placeholder, PlaceholderKind};
pub use plain::{PlainText, Url};
pub use prosemirror::ProseMirror;
pub use segment::{Segment, SegmentKind};
