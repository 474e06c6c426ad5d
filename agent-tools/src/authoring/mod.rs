//! Building and editing block-based pages by typed operations.
//!
//! An agent with these tools can never put anything live, take anything down or destroy work. A
//! new page is saved as a draft at once, and a change to anything that exists waits for an editor.
//!
//! | Implement | Register | Gives |
//! |---|---|---|
//! | [`Authoring`] | [`pages()`], [`skills()`] | Reading layouts, `propose_page_changes`, previews and page sets |
//! | [`Inspiration`] | [`inspiration()`] | Pictures from a chat on a page |
//! | [`ThemeKits`] | [`brand()`] | A theme kit from an official site |
//!
//! The tools are off for an agent until their [actions](crate::action) are turned on.

mod block;
mod brand;
mod contract;
mod host;
mod load;
mod media;
mod operation;
mod page;
mod plan;
mod render;
mod skills;
mod theme;
mod tools;
mod value;

pub use block::{BlockType, Field, Shape, TypeUsage, Values};
pub use brand::brand;
pub use contract::{Contract, ThemeSetting};
pub use host::{Authoring, Inspiration, Owner, Staged, ThemeKits};
pub use media::{Media, Wanted};

pub use page::{BlockPage, Column, Layout, Module, Row, Section, Seo};
pub use plan::{Plan, TypeChange};
pub use render::Scene;
pub use render::escape::escape;
pub use skills::skills;
pub use theme::{Theme, ThemeKit, contrast};
pub use tools::{inspiration, pages};
