//! An encrypted secret.

use serde::{Deserialize, Serialize};

/// The Base64-encoded output of a `Sealer`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Sealed(pub(crate) String);
