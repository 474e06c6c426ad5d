//! A registry of three packages, and the tool that one of them adds.

use schemars::JsonSchema;
use serde::Deserialize;
use site_agent_tools::cms::{
    Document, Entity, Installs, Package, Receipt, View, Write, WriteError, slug,
};
use site_agent_tools::{
    AnyTool, Context, EntityRef, SiteId, Tool, ToolError, async_trait, permission,
};
use sqlx::{SqliteConnection, SqliteExecutor};

use super::records::{self, MODULE};
use super::{Cms, reading};

pub(super) const WORD_COUNT: &str = "word-count";
pub(super) const READING_TIME: &str = "reading-time";
pub(super) const DARK_THEME: &str = "dark-theme";

struct RegistryEntry {
    name: &'static str,
    version: &'static str,
    dependency: Option<&'static str>,
    capabilities: &'static [&'static str],
}

static REGISTRY: [RegistryEntry; 3] = [
    RegistryEntry {
        name: WORD_COUNT,
        version: "1.2.0",
        dependency: None,
        capabilities: &["Read published pages", "Offer agents a tool"],
    },
    RegistryEntry {
        name: READING_TIME,
        version: "2.0.1",
        dependency: Some(WORD_COUNT),
        capabilities: &["Add a line to every page"],
    },
    RegistryEntry {
        name: DARK_THEME,
        version: "1.0.0",
        dependency: None,
        capabilities: &["Change the colours"],
    },
];

fn find_package(name: &str) -> Option<&'static RegistryEntry> {
    REGISTRY.iter().find(|package| package.name == name)
}

pub(super) async fn list_installed(db: impl SqliteExecutor<'_>) -> sqlx::Result<Vec<String>> {
    Ok(records::list_records(db, MODULE).await?.into_iter().map(|module| module.name).collect())
}

pub(super) async fn has_missing_dependency(db: &mut SqliteConnection) -> sqlx::Result<bool> {
    let names = list_installed(db).await?;
    let mut dependencies = names.iter().filter_map(|name| find_package(name)?.dependency);
    Ok(dependencies.any(|dependency| names.iter().all(|name| name != dependency)))
}

async fn resolve_packages(
    db: impl SqliteExecutor<'_>,
    name: &str,
) -> Result<Vec<Package>, WriteError> {
    let names = list_installed(db).await?;
    let requested = slug(name);
    let package =
        REGISTRY.iter().find(|package| requested.contains(package.name)).ok_or_else(|| {
            let available = REGISTRY.each_ref().map(|package| package.name).join(", ");
            WriteError::Rejected(format!("The registry has no `{requested}`. It has: {available}."))
        })?;
    let chain = std::iter::successors(Some(package), |package| find_package(package.dependency?));
    let missing = chain.take_while(|package| names.iter().all(|name| name != package.name));
    let mut plan: Vec<_> = missing
        .map(|package| {
            Package::new(package.name, package.version, package.capabilities.iter().copied())
        })
        .collect();
    if plan.is_empty() {
        return Err(WriteError::Rejected(format!("`{}` is installed already.", package.name)));
    }
    plan.reverse();
    Ok(plan)
}

#[async_trait]
impl Installs for Cms {
    async fn plan_install(&self, site: &SiteId, name: &str) -> Result<Vec<Package>, WriteError> {
        resolve_packages(self.get_pool(site).map_err(WriteError::Unknown)?, name).await
    }

    async fn install(&self, write: &Write, packages: &[Package]) -> Result<Receipt, WriteError> {
        let name = packages.last().map_or("", |package| &package.name);
        let entity = EntityRef::new(format!("{MODULE}/{name}"), name).link("/cms/module");
        self.write_once(write, async move |db| {
            if resolve_packages(&mut *db, name).await? != packages {
                return Err(WriteError::Stale);
            }
            for package in packages {
                let value = serde_json::to_value(package)?;
                records::change_record(db, write, &entity, (MODULE, &package.name), &value).await?;
            }
            Ok(write.receipt(entity))
        })
        .await
    }
}

pub(super) fn get_word_count(page: &Entity) -> usize {
    Document::of(page).text.split_whitespace().count()
}

/// Count the words of a published page.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CountWords {
    path: String,
}

/// A module's tool is disabled for every agent by default.
pub(crate) fn create_module_tools() -> Vec<AnyTool<Cms>> {
    let tool = Tool::read("count_words", count_words).needs(permission::READ, |args| &args.path);
    vec![tool.third_party().into()]
}

async fn count_words(context: Context<Cms>, args: CountWords) -> Result<usize, ToolError> {
    let pool = context.host().get_pool(context.site())?;
    if records::get_record(pool, MODULE, WORD_COUNT).await?.is_null() {
        return Err(format!("The module `{WORD_COUNT}` is not installed.").into());
    }
    let page = reading::find_entity(pool, View::Published, &args.path).await?;
    Ok(get_word_count(&page.ok_or("No published page is at that path.")?))
}
