//! Bearer tokens. Agents' users cannot get one.

use anyhow::{Result, ensure};
use sha2::{Digest, Sha256};
use site_agent_tools::UserId;

use super::Cms;

impl Cms {
    /// Issues a bearer token for a human user, such as `Role::Editor`. Only its digest is stored.
    ///
    /// # Errors
    ///
    /// For an agent's user, or one that does not exist.
    pub async fn issue_token(&self, user_id: impl Into<UserId>) -> Result<String> {
        let user_id = user_id.into();
        // SQLite's generator is ChaCha20, seeded by the operating system.
        let query = sqlx::query_scalar("SELECT 'demo_' || lower(hex(randomblob(32)))");
        let token: String = query.fetch_one(&self.pool).await?;
        let insert =
            sqlx::query("INSERT INTO tokens SELECT ?, id FROM users WHERE id = ? AND NOT is_agent");
        let result =
            insert.bind(hash_token(&token)).bind(user_id.as_str()).execute(&self.pool).await?;
        ensure!(result.rows_affected() == 1, "`{user_id}` is not a person, and cannot sign in");
        Ok(token)
    }

    /// Returns the user to whom `token` was issued.
    ///
    /// # Errors
    ///
    /// When the database fails.
    pub async fn sign_in(&self, token: &str) -> Result<Option<UserId>> {
        let query = sqlx::query_scalar("SELECT user FROM tokens WHERE digest = ?");
        let user: Option<String> =
            query.bind(hash_token(token.trim())).fetch_optional(&self.pool).await?;
        Ok(user.map(Into::into))
    }
}

fn hash_token(token: &str) -> Vec<u8> {
    Sha256::digest(token).to_vec()
}
