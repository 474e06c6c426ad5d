//! A temporary database, and raw SQL access to it.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, PgPool, Row, SqlitePool};
use tempfile::TempDir;

pub struct Database {
    pub url: String,
    temp_directory: Option<TempDir>,
}

impl Database {
    pub fn start(name: &str) -> Result<Self> {
        if name.contains(':') {
            return Ok(Self { url: name.into(), temp_directory: None });
        }
        ensure!(["sqlite", "postgres", "pgbouncer"].contains(&name), "unknown database `{name}`");
        let temp_directory = TempDir::new()?;
        let url = format!("sqlite://{}/agents.db", temp_directory.path().display());
        let mut database = Self { url, temp_directory: Some(temp_directory) };
        if name != "sqlite" {
            database.url = database.run_server_command("start")?;
        }
        if name == "pgbouncer" {
            database.url = database.run_server_command("pool")?;
        }
        Ok(database)
    }

    pub fn is_sqlite(&self) -> bool {
        self.url.starts_with("sqlite:")
    }

    /// Runs a command of `.ci/postgres`.
    pub fn run_server_command(&self, command: &str) -> Result<String> {
        let temp_directory = self
            .temp_directory
            .as_ref()
            .context("this scenario needs the database `postgres`, not a URL")?;
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.ci/postgres"));
        // In a debug build, logging in by SCRAM would be most of a short-lived worker's work.
        script.env("POSTGRES_AUTH", "md5");
        let output =
            script.arg(command).arg(temp_directory.path()).stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "`.ci/postgres {command}` failed");
        Ok(String::from_utf8(output.stdout)?.trim().into())
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if !self.is_sqlite() {
            drop(self.run_server_command("stop"));
        }
    }
}

#[derive(Clone)]
pub enum SqlClient {
    Sqlite(SqlitePool),
    Postgres(PgPool),
}

impl SqlClient {
    pub fn new(url: &str) -> Result<Self> {
        Ok(if url.starts_with("sqlite:") {
            let options: SqliteConnectOptions = url.parse()?;
            let options = options.busy_timeout(std::time::Duration::from_secs(60));
            Self::Sqlite(SqlitePool::connect_lazy_with(options))
        } else {
            let options = url.parse::<PgConnectOptions>()?.extra_float_digits(None);
            Self::Postgres(PgPoolOptions::new().max_connections(1).connect_lazy_with(options))
        })
    }

    /// Returns the first column of each row, which must be text. `sql` must interpolate only ids,
    /// digests and numbers. It is not prepared, so it works through PgBouncer.
    pub async fn query_strings(&self, sql: String) -> sqlx::Result<Vec<String>> {
        let query = sqlx::raw_sql(AssertSqlSafe(sql));
        match self {
            Self::Sqlite(pool) => {
                query.fetch_all(pool).await?.iter().map(|row| row.try_get(0)).collect()
            }
            Self::Postgres(pool) => {
                query.fetch_all(pool).await?.iter().map(|row| row.try_get(0)).collect()
            }
        }
    }
}
