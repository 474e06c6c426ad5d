//! Makes a doctest of every Rust sample in the manual.
#![cfg(doctest)]

macro_rules! pages {
    ($($(#[$attribute:meta])* $name:ident $file:literal,)*) => {$(
        $(#[$attribute])*
        #[doc = include_str!(concat!("../../../", $file))]
        mod $name {}
    )*};
}

pages! {
    readme "README.md",
    agents "docs/agents.md",
    authoring "docs/authoring.md",
    command_line "docs/command-line.md",
    content "docs/content.md",
    embedding "docs/embedding.md",
    http "docs/http.md",
    #[cfg(feature = "outside")]
    outside "docs/outside.md",
    providers "docs/providers.md",
    safety "docs/safety.md",
    segments "docs/segments.md",
    storage "docs/storage.md",
    tasks "docs/tasks.md",
    testing "docs/testing.md",
    toolkit "docs/toolkit.md",
    tools "docs/tools.md",
    without_drafts "docs/without-drafts.md",
}
