//! Ids are opaque strings, so a host's integers, UUIDs and slugs all fit.

macro_rules! impl_from_display {
    ($name:ident: $($from:ty),*) => {$(
        impl From<$from> for $name {
            fn from(value: $from) -> Self {
                Self::new(value)
            }
        }
    )*};
}

macro_rules! define_ids {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(transparent)]
        pub struct $name(std::sync::Arc<str>);

        impl $name {
            /// Creates an id from the `Display` output of `value`.
            pub fn new(value: impl std::fmt::Display) -> Self {
                value.to_string().into()
            }

            /// The id as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }

            /// The id as the host's own type, such as `i64` or a UUID.
            ///
            /// # Errors
            ///
            /// If the id does not parse as `T`.
            pub fn parse<T: std::str::FromStr>(&self) -> Result<T, T::Err> {
                self.0.parse()
            }
        }

        impl_from_display!($name: &String, i32, i64, u32, u64);

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text.into())
            }
        }

        impl From<std::sync::Arc<str>> for $name {
            fn from(text: std::sync::Arc<str>) -> Self {
                Self(text)
            }
        }

        impl From<&$name> for $name {
            fn from(id: &$name) -> Self {
                id.clone()
            }
        }

        impl From<&$name> for std::sync::Arc<str> {
            fn from(id: &$name) -> Self {
                id.0.clone()
            }
        }

        impl PartialEq<str> for $name {
            fn eq(&self, other: &str) -> bool {
                *self.0 == *other
            }
        }

        impl PartialEq<&str> for $name {
            fn eq(&self, other: &&str) -> bool {
                *self.0 == **other
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

define_ids! {
    /// One of the host's sites.
    SiteId,
    /// One of the host's users: a person, or an agent's service user.
    ///
    /// ```
    /// let user = site_agent_tools::UserId::from(42_i64);
    /// assert_eq!((user.as_str(), user.parse()), ("42", Ok(42_i64)));
    /// ```
    UserId,
    /// An agent, unique within its site.
    AgentId,
    /// A run. Later runs have greater ids.
    RunId,
    /// A chat thread.
    ThreadId,
    /// A saved task.
    TaskId,
    /// A proposal. Later ones have greater ids.
    ProposalId,
}

impl AgentId {
    /// The Site agent, which every site gets when it is first turned on.
    pub fn site_agent() -> Self {
        "site".into()
    }
}
