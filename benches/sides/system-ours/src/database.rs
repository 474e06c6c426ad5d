//! Provides empty databases.

use anyhow::{Context, Result};
use sqlx::{Connection, Executor, PgConnection};
use tempfile::TempDir;

/// Returns the URL of a new SQLite file, and the temporary directory that contains it.
pub fn create_sqlite_url() -> Result<(String, TempDir)> {
    let temp_directory = tempfile::tempdir()?;
    Ok((format!("sqlite://{}", temp_directory.path().join("agents.db").display()), temp_directory))
}

/// Returns `TEST_DATABASE_URL` with the benchmark schema as its search path.
fn get_postgres_url() -> Result<String> {
    let url = std::env::var("TEST_DATABASE_URL").context("TEST_DATABASE_URL is not set")?;
    let separator = if url.contains('?') { '&' } else { '?' };
    Ok(format!("{url}{separator}options[search_path]=site_agent_bench"))
}

/// Creates the benchmark schema, calls `work` with its URL, and drops the schema.
pub async fn with_postgres(work: impl AsyncFnOnce(&str) -> Result<()>) -> Result<()> {
    const DROP_SCHEMA: &str = "DROP SCHEMA IF EXISTS site_agent_bench CASCADE";
    let url = get_postgres_url()?;
    let mut connection = PgConnection::connect(&url).await?;
    connection.execute(DROP_SCHEMA).await?;
    connection.execute("CREATE SCHEMA site_agent_bench").await?;
    let result = work(&url).await;
    connection.execute(DROP_SCHEMA).await?;
    result
}
