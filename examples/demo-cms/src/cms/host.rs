//! Identity, authorization and notices: the trait that every host implements.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use site_agent_tools::{
    AgentProfile, Audience, Host, HostError, Notice, Person, SiteFacts, SiteId, Undo, Undone,
    UserId, Zone, async_trait, permission,
};
use sqlx::SqliteExecutor;

use super::paths::normalize_path;
use super::role::{Grant, is_page_permission};
use super::settings::{self, LOCALES};
use super::terms::is_term_target;
use super::{Cms, Role};

pub(super) async fn load_grant(
    db: impl SqliteExecutor<'_>,
    user: &UserId,
) -> Result<Option<Grant>, HostError> {
    let query = sqlx::query_as("SELECT role, is_agent, section FROM users WHERE id = ?");
    let row: Option<(String, _, _)> = query.bind(user.as_str()).fetch_optional(db).await?;
    let Some((role, is_agent, section)) = row else { return Ok(None) };
    Ok(Some(Grant { role: Role::from_name(&role)?, is_agent, section }))
}

/// Resolves each of `targets` to a path. Like the tools, it tries the target as an id first.
async fn resolve_paths(
    db: impl SqliteExecutor<'_>,
    targets: &[&str],
) -> Result<Vec<String>, HostError> {
    let ids: Vec<Option<i64>> = targets.iter().map(|target| target.parse().ok()).collect();
    let query =
        sqlx::query_as("SELECT id, path FROM pages WHERE id IN (SELECT value FROM json_each(?))");
    let rows: Vec<(i64, String)> = query.bind(serde_json::to_string(&ids)?).fetch_all(db).await?;
    let paths_by_id: HashMap<_, _> = rows.into_iter().collect();
    let resolve_path = |(id, target): (Option<i64>, &&str)| {
        id.and_then(|id| paths_by_id.get(&id).cloned()).unwrap_or_else(|| normalize_path(target))
    };
    Ok(ids.into_iter().zip(targets).map(resolve_path).collect())
}

#[async_trait]
impl Host for Cms {
    async fn site(&self, site: &SiteId) -> Result<SiteFacts, HostError> {
        let pool = self.get_pool(site)?;
        let (url, zone, admin_origin): (_, String, String) =
            sqlx::query_as("SELECT url, zone, admin_origin FROM site").fetch_one(pool).await?;
        let settings = settings::load_values(pool).await?;
        let get_text =
            |key| settings.get(key).and_then(Value::as_str).filter(|text| !text.is_empty());
        let name = get_text("site_name").unwrap_or_default();
        let page_locales: Vec<String> = sqlx::query_scalar(
            "SELECT DISTINCT locale FROM pages WHERE locale IS NOT NULL ORDER BY 1",
        )
        .fetch_all(pool)
        .await?;
        let imported_locales =
            page_locales.iter().map(String::as_str).filter(|locale| !LOCALES.contains(locale));
        let locales = Vec::from_iter(LOCALES.into_iter().chain(imported_locales));
        let mut facts = SiteFacts::new(name).locales(locales).zone(zone.parse::<Zone>()?);
        facts.url = url;
        facts.brand_voice = get_text("brand_voice").map(str::to_owned);
        facts.edit_url = Some(format!("{admin_origin}/cms/page?id={{path}}"));
        Ok(facts.runs_url(format!("{admin_origin}/admin/agents#/runs/")))
    }

    async fn agent_user(&self, site: &SiteId, agent: &AgentProfile) -> Result<UserId, HostError> {
        let id = format!("agent:{}", agent.id);
        let grant = Grant::from_agent_role(&agent.role)?;
        sqlx::query(
            "INSERT INTO users VALUES (?1, ?2, ?3, NULL, 1, ?4, ?5)
             ON CONFLICT DO UPDATE SET name = ?2, role = ?3, section = ?4, avatar = ?5",
        )
        .bind(&id)
        .bind(&agent.name)
        .bind(grant.role.name())
        .bind(grant.section)
        .bind(&agent.avatar)
        .execute(self.get_pool(site)?)
        .await?;
        Ok(id.into())
    }

    async fn authorize(
        &self,
        site: &SiteId,
        user: &UserId,
        permission: &str,
        target: Option<&str>,
    ) -> Result<bool, HostError> {
        match target {
            Some(target) => {
                Ok(self.authorize_each(site, user, permission, &[target]).await? == [true])
            }
            None => Ok(load_grant(self.get_pool(site)?, user)
                .await?
                .is_some_and(|grant| grant.has_permission(permission))),
        }
    }

    async fn authorize_each(
        &self,
        site: &SiteId,
        user: &UserId,
        permission: &str,
        targets: &[&str],
    ) -> Result<Vec<bool>, HostError> {
        let pool = self.get_pool(site)?;
        Ok(match load_grant(pool, user).await?.filter(|grant| grant.has_permission(permission)) {
            Some(grant) if permission == permission::GRANT_ROLE => {
                targets.iter().map(|role| grant.can_assign_role(role)).collect()
            }
            Some(grant) if grant.section.is_some() && is_page_permission(permission) => {
                let mut decisions = Vec::new();
                for (target, path) in targets.iter().zip(resolve_paths(pool, targets).await?) {
                    // Tags and media belong to no section.
                    decisions.push(
                        grant.covers_path(&path)
                            || permission == permission::READ
                                && is_term_target(pool, target).await?,
                    );
                }
                decisions
            }
            grant => vec![grant.is_some(); targets.len()],
        })
    }

    async fn skill_facts(&self, _: &SiteId) -> Result<BTreeMap<String, String>, HostError> {
        Ok(crate::blocks::create_contract().skill_facts())
    }

    async fn suggestions(&self, site: &SiteId, user: &UserId) -> Result<Vec<String>, HostError> {
        super::help::list_suggestions(self, site, user).await
    }

    async fn undo(&self, site: &SiteId, undo: &Undo) -> Result<Undone, HostError> {
        self.get_pool(site)?;
        super::undo::undo_once(self, undo).await
    }

    async fn people(&self, site: &SiteId, audience: &Audience) -> Result<Vec<Person>, HostError> {
        let (id, role) = match audience {
            Audience::Person(id) => (Some(id.as_str()), None),
            Audience::Role(name) => (None, Some(Role::from_name(name)?.name())),
            Audience::Admins => (None, Some(Role::Admin.name())),
        };
        let people: Vec<(String, String)> = sqlx::query_as(
            "SELECT id, email FROM users WHERE NOT is_agent AND (id = ? OR role = ?)",
        )
        .bind(id)
        .bind(role)
        .fetch_all(self.get_pool(site)?)
        .await?;
        Ok(people.into_iter().map(|(id, email)| Person::new(id).email(email)).collect())
    }

    async fn notify(&self, site: &SiteId, notice: &Notice) -> Result<(), HostError> {
        sqlx::query("INSERT OR IGNORE INTO notices VALUES (?, ?)")
            .bind(&notice.id)
            .bind(serde_json::to_string(notice)?)
            .execute(self.get_pool(site)?)
            .await?;
        Ok(())
    }
}
