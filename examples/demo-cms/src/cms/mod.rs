//! The CMS: one site in one SQLite file.

mod analytics;
pub(crate) mod content_types;
mod events;
mod help;
mod host;
mod inventory;
mod modules;
mod pages;
pub(crate) mod paths;
pub(crate) mod reading;
pub(crate) mod records;
mod revision;
mod role;
mod screens;
mod search;
pub(crate) mod serving;
mod settings;
mod stream_field;
mod structure;
mod terms;
mod tokens;
pub(crate) mod undo;
pub(crate) mod writing;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use site_agent_tools::{HostError, SiteId};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions};
use sqlx::{Sqlite, SqliteConnection, SqlitePool, Transaction};

pub(crate) use events::list_event_kinds;
pub(crate) use help::create_manual;
pub(crate) use modules::create_module_tools;
pub use pages::{Page, PageComment, PageSummary, Revision, TranslationSource};
pub(crate) use pages::{RevisionConflict, find_page, get_view_for_role};
pub(crate) use revision::Draft;
pub use role::Role;
pub(crate) use settings::{LOCALES, compute_settings_revision};

use crate::import::{ImportDirectory, ImportReport};

/// The id of the one site.
pub const SITE: &str = "main";

const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

/// A handle to the CMS's database. Clones share its connections.
#[derive(Debug, Clone)]
pub struct Cms {
    pub(crate) pool: SqlitePool,
}

impl Cms {
    /// Opens the CMS in `data_directory`. A new CMS is seeded with the sample site.
    ///
    /// # Errors
    ///
    /// If the directory or its database cannot be opened.
    pub async fn open(data_directory: &Path) -> Result<Self> {
        let cms = Self::connect(data_directory).await?;
        let mut tx = cms.begin().await?;
        if initialize_database(&mut tx, crate::sample::NAME, Some(crate::sample::URL)).await? {
            crate::sample::add_content(&mut tx).await?;
        }
        tx.commit().await?;
        Ok(cms)
    }

    /// Opens the CMS in `data_directory`, and imports the content files under `source_directory`
    /// as published pages. A new CMS is not seeded with the sample site.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open), or if `source_directory` is unreadable or has no page. A
    /// file that cannot be imported is not an error: the report lists it.
    pub async fn import(
        data_directory: &Path,
        source_directory: &Path,
    ) -> Result<(Self, ImportReport)> {
        let source = ImportDirectory::read(source_directory)?;
        let cms = Self::connect(data_directory).await?;
        let mut tx = cms.begin().await?;
        initialize_database(&mut tx, &source.get_site_name(), None).await?;
        let report = source.store(&mut tx).await?;
        tx.commit().await?;
        Ok((cms, report))
    }

    async fn connect(data_directory: &Path) -> Result<Self> {
        let describe_failure =
            || format!("cannot open the data directory {}", data_directory.display());
        std::fs::create_dir_all(data_directory).with_context(describe_failure)?;
        let options = SqliteConnectOptions::new()
            .filename(data_directory.join("cms.db"))
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .busy_timeout(BUSY_TIMEOUT);
        // When two processes switch a new file to WAL, one gets `SQLITE_BUSY` without the timeout.
        let deadline = std::time::Instant::now() + BUSY_TIMEOUT;
        loop {
            // A local file needs no liveness check, which costs a round trip to the connection's
            // thread.
            let pool = SqlitePoolOptions::new().test_before_acquire(false);
            match pool.connect_with(options.clone()).await {
                Err(error) if is_busy(&error) && std::time::Instant::now() < deadline => {
                    tokio::time::sleep(Duration::from_millis(20)).await;
                }
                pool => return Ok(Self { pool: pool.with_context(describe_failure)? }),
            }
        }
    }

    /// Takes the write lock immediately, so no other writer can invalidate the transaction's reads.
    pub(crate) async fn begin(&self) -> sqlx::Result<Transaction<'static, Sqlite>> {
        self.pool.begin_with("BEGIN IMMEDIATE").await
    }

    pub(crate) fn get_pool(&self, site: &SiteId) -> Result<&SqlitePool, HostError> {
        if *site == SITE {
            Ok(&self.pool)
        } else {
            Err(format!("there is no site `{site}`").into())
        }
    }
}

fn is_busy(error: &sqlx::Error) -> bool {
    const SQLITE_BUSY: u32 = 5;
    let code = error.as_database_error().and_then(|error| error.code()?.parse::<u32>().ok());
    code.is_some_and(|code| code & 0xff == SQLITE_BUSY)
}

/// Converts the paths that 0.1.0 stored to Unicode NFC, in which they are looked up.
async fn normalize_stored_paths(db: &mut SqliteConnection) -> Result<()> {
    let select = "SELECT path FROM (SELECT path FROM pages UNION SELECT path FROM routes)
                  WHERE path GLOB '*[^ -~]*' AND path NOT GLOB '*[%?#]*'";
    for path in sqlx::query_scalar::<_, String>(select).fetch_all(&mut *db).await? {
        let normalized = site_agent_core::cms::site_path(&path);
        for update in [
            "UPDATE OR IGNORE pages SET path = ? WHERE path = ?",
            "UPDATE OR IGNORE routes SET path = ? WHERE path = ?",
        ] {
            if normalized != path {
                sqlx::query(update).bind(&normalized).bind(&path).execute(&mut *db).await?;
            }
        }
    }
    Ok(())
}

/// Creates the tables, the site and its users. Returns whether the site is new.
async fn initialize_database(
    db: &mut SqliteConnection,
    name: &str,
    url: Option<&str>,
) -> Result<bool> {
    sqlx::raw_sql(include_str!("schema.sql")).execute(&mut *db).await?;
    sqlx::raw_sql(crate::blocks::SCHEMA).execute(&mut *db).await?;
    sqlx::raw_sql(include_str!("rename_custom_types.sql")).execute(&mut *db).await?;
    normalize_stored_paths(db).await?;
    search::migrate_index(db).await?;
    let site =
        sqlx::query("INSERT OR IGNORE INTO site (id, url, zone) VALUES (1, ?, 'UTC')").bind(url);
    if site.execute(&mut *db).await?.rows_affected() == 0 {
        return Ok(false);
    }
    for role in Role::ALL {
        sqlx::query(
            "INSERT INTO users (id, name, role, email, is_agent)
             VALUES (?1, 'Demo ' || ?1, ?1, ?1 || '@example.org', 0)",
        )
        .bind(role.name())
        .execute(&mut *db)
        .await?;
    }
    records::put_record(db, records::SETTING, "site_name", &name.into(), None).await?;
    records::put_record(db, records::MENU, "main", &serde_json::json!([]), None).await?;
    Ok(true)
}
