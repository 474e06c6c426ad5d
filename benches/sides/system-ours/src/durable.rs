//! site-agent on `SqlStore` and a SQLite file, as `connect` sets it up.

use anyhow::Result;
use product::{Product, ScriptedModel};
use site_agent_store_sqlx::SqlStore;
use sqlx::{Connection, SqliteConnection};
use workload::sample::{SampleRequest, report_metric};
use workload::script::Script;
use workload::{ScenarioConfig, ScenarioKind};

const STEP_COUNT: usize = 30;
const SIZE_RUN_COUNT: u32 = 100;

/// Returns the database size in bytes, including pages that are still in the WAL.
async fn query_database_size(url: &str) -> Result<f64> {
    let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    let mut connection = SqliteConnection::connect(url).await?;
    let bytes: i64 = sqlx::query_scalar(sql).fetch_one(&mut connection).await?;
    Ok(bytes as f64)
}

/// Returns a closure that executes and verifies one run.
async fn create_runner(url: &str) -> Result<impl AsyncFn() -> Result<()>> {
    let script = Script::new(ScenarioConfig::new(ScenarioKind::Loop, STEP_COUNT))?;
    let product =
        Product::new(SqlStore::connect(url).await?, ScriptedModel::new(script), script).await?;
    Ok(async move || script.verify_runs(&[product.ask(&mut None).await?]))
}

pub async fn measure_step(request: &SampleRequest) -> Result<()> {
    let (url, _temp_directory) = crate::database::create_sqlite_url()?;
    let run = create_runner(&url).await?;
    report_metric(request.measure_cost(|| run()).await?.elapsed * 1e3 / STEP_COUNT as f64, "ms");
    Ok(())
}

pub async fn measure_size() -> Result<()> {
    let (url, _temp_directory) = crate::database::create_sqlite_url()?;
    let run = create_runner(&url).await?;
    let size_before = query_database_size(&url).await?;
    for _ in 0..SIZE_RUN_COUNT {
        run().await?;
    }
    report_metric(
        (query_database_size(&url).await? - size_before) / 1024.0 / f64::from(SIZE_RUN_COUNT),
        "KiB",
    );
    Ok(())
}
