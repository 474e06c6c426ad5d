//! The methods of `Site` for agents.

use site_agent_tools::{AgentId, FieldChange, UserId};

use crate::api::site::Site;
use crate::domain::agent::{Access, Agent, AgentForm};
use crate::domain::agent_revision::AgentRevision;
use crate::domain::agent_template::AgentTemplate;
use crate::domain::error::Error;
use crate::domain::page::{Page, Paging};
use crate::service::agent::access::{get_agent, list_agents};
use crate::service::agent::create::create_agent;
use crate::service::agent::edit::{delete_agent, edit_agent, set_access};
use crate::service::agent::revisions::{
    compare_agent_revisions, list_agent_revisions, restore_agent,
};
use crate::service::agent::service_user::find_agent_by_user;
use crate::service::agent::template::{export_agent, import_agent};

impl Site {
    /// Lists the site's agents and specialists, the Site agent first. Requires `agents.use`.
    pub async fn agents(&self, by: impl Into<UserId>) -> Result<Vec<Agent>, Error> {
        list_agents(&self.context, &by.into()).await
    }

    /// Returns one agent. Requires `agents.use`.
    pub async fn agent(
        &self,
        by: impl Into<UserId>,
        id: impl Into<AgentId>,
    ) -> Result<Agent, Error> {
        get_agent(&self.context, &by.into(), &id.into()).await
    }

    /// Returns the agent, even a deleted one, whose service user is `user`, or `None` for a human
    /// user. Use it to badge agents, and to exclude them from password resets, tokens and bulk
    /// mail.
    pub async fn agent_of_user(&self, user: impl Into<UserId>) -> Result<Option<Agent>, Error> {
        find_agent_by_user(&self.context, &user.into()).await
    }

    /// Creates an agent and has the host create its service user. Requires `agents.manage`, and the
    /// permissions that [`edit_agent`](Self::edit_agent) requires for the values in `form`.
    pub async fn create_agent(
        &self,
        by: impl Into<UserId>,
        form: AgentForm,
    ) -> Result<Agent, Error> {
        create_agent(&self.context, &by.into(), None, &form).await
    }

    /// Creates a specialist: an agent that `parent` can delegate to, and whose access never exceeds
    /// that of `parent`. A specialist cannot have specialists.
    pub async fn create_specialist(
        &self,
        by: impl Into<UserId>,
        parent: impl Into<AgentId>,
        form: AgentForm,
    ) -> Result<Agent, Error> {
        create_agent(&self.context, &by.into(), Some(&parent.into()), &form).await
    }

    /// Replaces an agent's form. Requires `agents.manage`; `agents.grant_role` to change the role,
    /// or to change the instructions under any role but `author`; and `agents.admin` to enable a
    /// live tool, or to add an external recipient or a web host. Any change to a trigger except
    /// pausing or renaming makes `by` its owner. Reduced permissions apply to active runs from
    /// their next call.
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`] if the agent is no longer at `revision`.
    pub async fn edit_agent(
        &self,
        by: impl Into<UserId>,
        id: impl Into<AgentId>,
        revision: u64,
        form: AgentForm,
    ) -> Result<Agent, Error> {
        edit_agent(&self.context, &by.into(), &id.into(), revision, form).await
    }

    /// Sets an agent's access to `action`, under the rules of [`edit_agent`](Self::edit_agent).
    pub async fn set_access(
        &self,
        by: impl Into<UserId>,
        agent: impl Into<AgentId>,
        action: &str,
        access: Access,
    ) -> Result<Agent, Error> {
        set_access(&self.context, &by.into(), &agent.into(), action, access).await
    }

    /// Deletes an agent, stops its runs and pauses its tasks. Requires `agents.manage`. Its service
    /// user, runs and audit rows are retained, so its changes stay attributed to it.
    ///
    /// # Errors
    ///
    /// [`Error::Refused`] for the Site agent, and for an agent that still has specialists.
    pub async fn delete_agent(
        &self,
        by: impl Into<UserId>,
        id: impl Into<AgentId>,
    ) -> Result<(), Error> {
        delete_agent(&self.context, &by.into(), &id.into()).await
    }

    /// Lists an agent's revisions, newest first. Requires `agents.manage`.
    pub async fn agent_history(
        &self,
        by: impl Into<UserId>,
        id: impl Into<AgentId>,
        paging: &Paging,
    ) -> Result<Page<AgentRevision>, Error> {
        list_agent_revisions(&self.context, &by.into(), &id.into(), paging).await
    }

    /// Returns the fields that differ between revisions `before` and `after`. Requires
    /// `agents.manage`.
    pub async fn compare_agent(
        &self,
        by: impl Into<UserId>,
        id: impl Into<AgentId>,
        before: u64,
        after: u64,
    ) -> Result<Vec<FieldChange>, Error> {
        compare_agent_revisions(&self.context, &by.into(), &id.into(), before, after).await
    }

    /// Saves the form of an earlier `revision` as a new revision, under the rules of
    /// [`edit_agent`](Self::edit_agent). Whether the agent is enabled does not change.
    pub async fn restore_agent(
        &self,
        by: impl Into<UserId>,
        id: impl Into<AgentId>,
        revision: u64,
    ) -> Result<Agent, Error> {
        restore_agent(&self.context, &by.into(), &id.into(), revision).await
    }

    /// Exports an agent as a template. Requires `agents.manage`.
    pub async fn export_agent(
        &self,
        by: impl Into<UserId>,
        id: impl Into<AgentId>,
    ) -> Result<AgentTemplate, Error> {
        export_agent(&self.context, &by.into(), &id.into()).await
    }

    /// Atomically creates an agent, its specialists and their tasks from `template`. Requires the
    /// same permissions as [`create_agent`](Self::create_agent). The agent is created disabled,
    /// with every task and trigger paused.
    pub async fn import_agent(
        &self,
        by: impl Into<UserId>,
        template: AgentTemplate,
    ) -> Result<Agent, Error> {
        import_agent(&self.context, &by.into(), template).await
    }
}
