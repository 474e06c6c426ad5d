//! Images in an owner's media library.

use serde::{Deserialize, Serialize};

/// An image in an owner's library.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Media {
    /// What an image field holds.
    pub id: String,
    /// Where browsers load it from.
    pub url: String,
    /// What it shows.
    pub alt: String,
}

/// A query for [`Media`].
#[derive(Debug, Clone, Copy)]
pub enum Wanted<'a> {
    /// Those of these ids that exist.
    Ids(&'a [&'a str]),
    /// The best few dozen matches for these keywords, or the newest if there are none.
    Matching(&'a str),
}
