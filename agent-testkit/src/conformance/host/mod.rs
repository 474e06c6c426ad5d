//! Conformance rules for an implementation of [`Host`] and of the toolkit's traits.

#[cfg(feature = "authoring")]
mod authoring;
mod drafts;
mod hidden_text;
mod identity;
mod live_writes;
mod loading;
mod reading;
mod round_trip;
mod settings;
mod setup;
mod undo;
mod values;
mod workflow;

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use chrono::Utc;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use site_agent_core::{AgentProfile, Host, HostError, Idempotency, SiteId, UserId};
#[cfg(feature = "authoring")]
use site_agent_tools::authoring::Authoring;
use site_agent_tools::cms::{
    Comments, Content, Drafts, Installs, Publishing, Receipt, Receipts, Review, Search, Settings,
    Structure, StructureChange, Write, WriteError,
};
use tokio::sync::OnceCell;

use self::reading::segments_contain_the_visible_text;
use self::setup::{change_structure_is_idempotent_and_rejects_a_stale_plan, install_is_idempotent};
use self::values::Generator;

/// A rule that exceeds this timeout is assumed to be deadlocked.
const RULE_TIMEOUT: Duration = Duration::from_secs(60);

/// The most problems that one message lists.
const MAX_LISTED_PROBLEMS: usize = 20;

/// The site under test, which the suite modifies, and its existing users and pages.
#[derive(Clone)]
pub struct Fixture {
    /// The site. Use a dedicated database: the suite does not delete its drafts and users.
    pub site: SiteId,
    /// A user with every permission.
    pub admin: UserId,
    /// A user who may at most read published pages.
    pub reader: UserId,
    /// The id, not the path, of a published page that has no draft and is not locked.
    pub page: String,
    /// The id of a page that a person has locked, if the host has locks.
    pub locked_page: Option<String>,
    /// Secret values that the site stores, such as its mail password.
    pub secrets: Vec<String>,
}

// Omits `secrets`.
impl std::fmt::Debug for Fixture {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Fixture")
            .field("site", &self.site)
            .field("admin", &self.admin)
            .field("reader", &self.reader)
            .field("page", &self.page)
            .field("locked_page", &self.locked_page)
            .finish_non_exhaustive()
    }
}

/// Creates a conformance suite for `host`. Add the rules of each trait that it implements, then
/// call [`assert`](HostKit::assert). `signs_in` attempts to issue a session, a token or a password
/// reset for a user, and returns whether any attempt succeeded.
///
/// ```no_run
/// # use site_agent_testkit::conformance::{self, Fixture};
/// # use site_agent_tools::{Host, UserId, cms::*};
/// # async fn test<H: Host + Drafts + Review + Settings>(cms: H, fixture: Fixture) {
/// # async fn signs_in(_: UserId) -> bool { false }
/// conformance::host(cms, fixture, signs_in).drafts().review().settings().assert().await;
/// # }
/// ```
pub fn host<H: Host, F: Future<Output = bool> + Send + 'static>(
    host: H,
    fixture: Fixture,
    signs_in: impl Fn(UserId) -> F + Send + Sync + 'static,
) -> HostKit<H> {
    let signs_in = Box::new(move |user| signs_in(user).boxed());
    let subject = Subject {
        host,
        fixture,
        signs_in,
        options: Options::default(),
        generator: OnceCell::new(),
    };
    HostKit { subject, rules: Vec::new(), has_content_rules: false }
        .add_rules(identity::list_rules())
}

/// The rules to check on one host. See [`host`].
#[must_use = "no rule is checked until `assert` or `problems` is awaited"]
pub struct HostKit<H> {
    subject: Subject<H>,
    rules: Vec<Rule<H>>,
    has_content_rules: bool,
}

// Omits the fixture, which contains the site's secrets.
impl<H> std::fmt::Debug for HostKit<H> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let rule_names = Vec::from_iter(self.rules.iter().map(|(name, _)| name));
        formatter.debug_struct("HostKit").field("rules", &rule_names).finish_non_exhaustive()
    }
}

impl<H: Host> HostKit<H> {
    fn add_rules(mut self, rules: Vec<Rule<H>>) -> Self {
        self.rules.extend(rules);
        self
    }

    /// Adds the rules of `Content`, which only read. They are checked before any rule that writes.
    pub fn content(mut self) -> Self
    where
        H: Content,
    {
        if !std::mem::replace(&mut self.has_content_rules, true) {
            self.rules.splice(..0, reading::list_rules());
        }
        self
    }

    /// Adds the rules of `Content`, and requires every word of `text` in the segments of
    /// [`Fixture::page`]. Pass the text that visitors see of its content, without menus or dates.
    pub fn visible_text(mut self, text: impl Into<String>) -> Self
    where
        H: Content,
    {
        let text = text.into();
        self.rules.splice(..0, rules![segments_contain_the_visible_text(text)]);
        self.content()
    }

    /// Declares that the checks need not read the values at or below these schema paths. They must
    /// still be preserved by an update.
    ///
    /// A schema path is a content type and then the names of fields and block types, such as
    /// `article/body/map/address`. `*` matches any one name.
    pub fn opaque(mut self, paths: impl IntoIterator<Item: Into<String>>) -> Self {
        self.subject.options.opaque_paths.extend(paths.into_iter().map(Into::into));
        self
    }

    /// Sets two different values to write at the [schema path](Self::opaque) `path`, as in
    /// `Entity::fields`. Use it where the host is stricter than its schema, as for an email
    /// address. For a list they are two items. `path` cannot contain `*`.
    pub fn sample_values(mut self, path: &str, values: [&str; 2]) -> Self {
        self.subject.options.sample_values.insert(path.to_owned(), values.map(Into::into));
        self
    }

    /// Adds the rules of `Content`, `Receipts` and `Drafts`.
    pub fn drafts(self) -> Self
    where
        H: Drafts,
    {
        self.content().add_rules(drafts::list_rules())
    }

    /// Adds the rules of `Content` and `LiveWrites`. They publish entities of their own, beside the fixture's page.
    pub fn live_writes(self) -> Self
    where
        H: site_agent_tools::cms::LiveWrites,
    {
        self.content().add_rules(live_writes::list_rules())
    }

    /// Adds the rule of `Search`.
    pub fn search(self) -> Self
    where
        H: Drafts + Search,
    {
        self.add_rules(workflow::list_search_rules())
    }

    /// Adds the rule of `Review`.
    pub fn review(self) -> Self
    where
        H: Drafts + Review,
    {
        self.add_rules(workflow::list_review_rules())
    }

    /// Adds the rule of `Comments`.
    pub fn comments(self) -> Self
    where
        H: Comments,
    {
        self.add_rules(workflow::list_comment_rules())
    }

    /// Adds the rule of `Publishing`. It publishes a page of its own.
    pub fn publishing(self) -> Self
    where
        H: Drafts + Publishing,
    {
        self.add_rules(workflow::list_publishing_rules())
    }

    /// Adds the rules of `Settings`. They change one setting and then restore it.
    pub fn settings(self) -> Self
    where
        H: Settings,
    {
        self.add_rules(settings::list_rules())
    }

    /// Adds the rule of [`Host::undo`], for drafts.
    pub fn undo(self) -> Self
    where
        H: Drafts,
    {
        self.add_rules(undo::list_rules())
    }

    /// Adds the rule of `Installs`. It installs `package`, which the site must not have yet.
    pub fn installs(self, package: &str) -> Self
    where
        H: Installs,
    {
        let package = package.to_owned();
        self.add_rules(rules![install_is_idempotent(package)])
    }

    /// Adds the rule of `Structure`. It applies `change`, which must add something to the site.
    pub fn structure(self, change: StructureChange) -> Self
    where
        H: Structure,
    {
        self.add_rules(rules![change_structure_is_idempotent_and_rejects_a_stale_plan(change)])
    }

    /// Adds the rules of [`Authoring::apply`]. They make pages and block types for the first owner.
    #[cfg(feature = "authoring")]
    pub fn authoring(self) -> Self
    where
        H: Authoring,
    {
        self.add_rules(authoring::list_rules())
    }

    /// Adds the rule of [`Authoring::apply`] for published pages. It publishes a page of its own.
    #[cfg(feature = "authoring")]
    pub fn live_authoring(self) -> Self
    where
        H: Authoring + Publishing,
    {
        self.add_rules(authoring::list_live_rules())
    }

    /// Checks every rule, and returns one message per violated rule.
    pub async fn problems(self) -> Vec<String> {
        let mut problems = Vec::new();
        for (name, rule) in self.rules {
            let attempt = AssertUnwindSafe(rule(&self.subject)).catch_unwind();
            let reason = match tokio::time::timeout(RULE_TIMEOUT, attempt).await {
                Ok(Ok(Ok(()))) => continue,
                Ok(Ok(Err(Violation(reason)))) => reason,
                Ok(Err(_)) => "the host panicked".into(),
                Err(_) => format!("the rule timed out after {RULE_TIMEOUT:?}"),
            };
            problems.push(format!("`{name}`: {reason}"));
        }
        problems
    }

    /// Checks every rule.
    ///
    /// # Panics
    ///
    /// If any rule is violated. The message names each one and the reason.
    pub async fn assert(self) {
        let problems = self.problems().await;
        assert!(problems.is_empty(), "the host breaks these rules:\n{}", problems.join("\n"));
    }
}

type Rule<H> = (&'static str, Box<dyn FnOnce(&Subject<H>) -> BoxFuture<'_, CheckResult> + Send>);
type CheckResult<T = ()> = Result<T, Violation>;

fn build_rule<H>(
    name: &'static str,
    check: impl FnOnce(&Subject<H>) -> BoxFuture<'_, CheckResult> + Send + 'static,
) -> Rule<H> {
    (name, Box::new(check))
}

macro_rules! rules {
    ($($rule:ident $(($argument:ident))?),* $(,)?) => {
        vec![$($crate::conformance::host::build_rule(stringify!($rule), move |subject| {
            Box::pin($rule(subject $(, $argument)?))
        })),*]
    };
}
use rules;

/// Describes how a rule was violated.
struct Violation(String);

impl From<HostError> for Violation {
    fn from(error: HostError) -> Self {
        Self(format!("the host failed: {error}"))
    }
}

impl From<WriteError> for Violation {
    fn from(error: WriteError) -> Self {
        Self(format!("a valid write was rejected: {error}"))
    }
}

fn ensure(condition: bool, message: impl Into<String>) -> CheckResult {
    if condition { Ok(()) } else { Err(Violation(message.into())) }
}

/// Fails with the first few of `problems`, unless there are none.
fn ensure_no_problems(mut problems: Vec<String>) -> CheckResult {
    if problems.len() > MAX_LISTED_PROBLEMS {
        let omitted_count = problems.drain(MAX_LISTED_PROBLEMS..).len();
        problems.push(format!("and {omitted_count} more"));
    }
    ensure(problems.is_empty(), problems.join("; "))
}

/// What the host's author declares beyond the [`Fixture`].
#[derive(Default)]
struct Options {
    opaque_paths: Vec<String>,
    sample_values: BTreeMap<String, [String; 2]>,
}

impl Options {
    fn is_opaque(&self, schema_path: &str) -> bool {
        self.opaque_paths.iter().any(|pattern| {
            let mut steps = schema_path.split('/');
            pattern
                .split('/')
                .all(|name| steps.next().is_some_and(|step| name == "*" || name == step))
        })
    }
}

struct Subject<H> {
    options: Options,
    generator: OnceCell<Generator>,
    host: H,
    fixture: Fixture,
    signs_in: Box<dyn Fn(UserId) -> BoxFuture<'static, bool> + Send + Sync>,
}

impl<H: Host> Subject<H> {
    fn site(&self) -> &SiteId {
        &self.fixture.site
    }

    async fn get_agent_user(&self, id: &str) -> CheckResult<UserId> {
        Ok(self.host.agent_user(self.site(), &AgentProfile::new(id, id, "author")).await?)
    }

    /// A write by an agent, with a new idempotency key.
    async fn build_agent_write(&self) -> CheckResult<Write> {
        let idempotency =
            Idempotency { key: generate_unique_word(), digest: generate_unique_word() };
        Ok(Write::new(
            self.site().clone(),
            self.get_agent_user("conformance").await?,
            Utc::now(),
            idempotency,
        ))
    }

    /// A write by the admin, with a new idempotency key.
    async fn build_admin_write(&self) -> CheckResult<Write> {
        let mut write = self.build_agent_write().await?;
        write.actor = self.fixture.admin.clone();
        Ok(write)
    }

    /// Awaits a second `attempt` at `write`. If it fails, looks up the receipt by idempotency key,
    /// as the tools do after losing a race.
    async fn retry_write(
        &self,
        write: &Write,
        attempt: impl Future<Output = Result<Receipt, WriteError>>,
    ) -> CheckResult<Option<Receipt>>
    where
        H: Receipts,
    {
        match attempt.await {
            Ok(receipt) => Ok(Some(receipt)),
            Err(_) => Ok(self.host.receipt(self.site(), &write.idempotency.key).await?),
        }
    }
}

/// Returns a random word that does not occur on the site.
fn generate_unique_word() -> String {
    std::iter::repeat_with(fastrand::lowercase).take(16).collect()
}
