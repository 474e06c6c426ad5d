//! Sets up a site's mode and starter tasks idempotently, so a host can repeat it at every start.

use site_agent_tools::UserId;

use crate::domain::error::Error;
use crate::domain::settings::Mode;
use crate::domain::task::Task;
use crate::repository::records::task::StarterTaskRecord;
use crate::repository::stored_record::StoredRecord;
use crate::service::context::SiteContext;
use crate::service::settings::{load_settings, set_mode};
use crate::service::task::edit::create_task_with_id;
use crate::service::task::templates::list_task_templates;

/// Implements [`Site::set_up`](crate::Site::set_up).
pub(crate) async fn set_up_site(
    site: &SiteContext,
    by: &UserId,
    mode: Mode,
    starters: &[&str],
) -> Result<(), Error> {
    if load_settings(site).await?.revision == 0 {
        set_mode(site, by, mode).await?;
    }
    for &key in starters {
        if site.engine.repository.load::<StarterTaskRecord>(&site.id, key).await?.is_some() {
            continue;
        }
        // The task already exists if an earlier setup was interrupted.
        if site.engine.repository.load::<Task>(&site.id, key).await?.is_none() {
            create_starter_task(site, by, key).await?;
        }
        site.engine.repository.save(&[StarterTaskRecord { key: key.into() }.put(&site.id)]).await?;
    }
    Ok(())
}

async fn create_starter_task(site: &SiteContext, by: &UserId, key: &str) -> Result<(), Error> {
    let templates = list_task_templates(site, by).await?;
    let Some(template) = templates.iter().find(|template| template.key == key) else {
        let keys: Vec<_> = templates.iter().map(|template| &template.key).collect();
        let problem = format!("has `{key}`, but the site has tools only for {keys:?}");
        return Err(Error::invalid("starters", problem));
    };
    match create_task_with_id(site, by, key.into(), template.form.clone()).await {
        // Another process created it concurrently.
        Err(Error::Conflict) => Ok(()),
        result => result.map(drop),
    }
}
