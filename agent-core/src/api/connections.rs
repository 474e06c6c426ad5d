//! The methods of `Site` for tools, connected servers and webhooks.

use site_agent_tools::{Risk, UserId};

use crate::api::site::Site;
use crate::connection::{Connection, ConnectionForm};
use crate::domain::error::Error;
use crate::domain::run::Run;
use crate::domain::step::Step;
use crate::executor::local::launch_run;
use crate::runtime::tool_catalog::ToolInfo;
use crate::service::connection::{
    connect_server, disconnect_server, list_connections, list_tools, refresh_connection,
    set_tool_risk,
};
use crate::service::context::SiteContext;
use crate::service::direct_call::{enqueue_tool_call, list_callable_tools};
use crate::service::outbox::webhook::{Webhook, add_webhook, list_webhooks, remove_webhook};
use crate::service::run::access::list_steps;

impl Site {
    /// Lists the site's tools: the host's, and those of its connections. Requires `agents.use`.
    pub async fn tools(&self, by: impl Into<UserId>) -> Result<Vec<ToolInfo>, Error> {
        list_tools(&self.context, &by.into()).await
    }

    /// Lists the tools that [`call_tool`](Self::call_tool) currently accepts. Requires
    /// `agents.use`.
    pub async fn callable_tools(&self, by: impl Into<UserId>) -> Result<Vec<ToolInfo>, Error> {
        list_callable_tools(&self.context, &by.into()).await
    }

    /// Calls a host tool for an external agent, such as an MCP client, as `by` and with that user's
    /// permissions. The call passes the same gate as a model's, under the site's mode and the Site
    /// agent's actions, and is treated as having read untrusted text. A live tool therefore yields
    /// a [proposal](Step::proposal). A draft stays a draft until the caller submits it.
    ///
    /// # Errors
    ///
    /// Only if no call could be made. The call's outcome is in its [`status`](Step::status).
    pub async fn call_tool(
        &self,
        by: impl Into<UserId>,
        tool: &str,
        arguments: &str,
    ) -> Result<(Run, Step), Error> {
        let by = by.into();
        let caller = by.clone();
        let tool = tool.to_owned();
        let arguments = arguments.to_owned();
        let enqueue = |site: SiteContext| async move {
            enqueue_tool_call(&site, &caller, &tool, &arguments).await
        };
        let launched = launch_run(&self.context, enqueue).await?;
        let run = launched.join_unless_store_fails(&self.context).await?;
        let step = list_steps(&self.context, &by, &run.id).await?.into_iter().next();
        let step = step.ok_or_else(|| Error::not_found("run", run.id.as_str()))?;
        Ok((run, step))
    }

    /// Lists the site's connections. Requires `agents.admin`.
    pub async fn connections(&self, by: impl Into<UserId>) -> Result<Vec<Connection>, Error> {
        list_connections(&self.context, &by.into()).await
    }

    /// Connects a server to this site, and stores its list of tools. Requires `agents.admin`.
    ///
    /// Each tool starts as `live` and disabled for every agent. Connecting again with the same name
    /// and URL replaces the token, and preserves the access settings of unchanged tools. It
    /// continues if the future is dropped.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for an invalid form, and if the server is not allowed, is unreachable or
    /// rejects the token.
    pub async fn connect(
        &self,
        by: impl Into<UserId>,
        form: ConnectionForm,
    ) -> Result<Connection, Error> {
        let by = by.into();
        let connect = |site| async move { connect_server(&site, &by, form).await };
        self.context.run_detached("Site::connect", connect).await
    }

    /// Fetches a connected server's tools again. New and changed tools are disabled. Requires
    /// `agents.admin`. It continues if the future is dropped.
    pub async fn refresh_connection(
        &self,
        by: impl Into<UserId>,
        name: &str,
    ) -> Result<Connection, Error> {
        let by = by.into();
        let name = name.to_owned();
        let refresh = |site| async move { refresh_connection(&site, &by, &name).await };
        self.context.run_detached("Site::refresh_connection", refresh).await
    }

    /// Sets a connected tool's risk, and disables the tool for every agent. Requires
    /// `agents.admin`. A tool that is not `live` can be enabled by a manager, and can run without
    /// approval.
    pub async fn set_tool_risk(
        &self,
        by: impl Into<UserId>,
        connection: &str,
        tool: &str,
        risk: Risk,
    ) -> Result<Connection, Error> {
        set_tool_risk(&self.context, &by.into(), connection, tool, risk).await
    }

    /// Deletes a connection, including its URL and token. Requires `agents.admin`. Runs in every
    /// process lose its tools at their next step.
    pub async fn disconnect(&self, by: impl Into<UserId>, name: &str) -> Result<(), Error> {
        disconnect_server(&self.context, &by.into(), name).await
    }

    /// Lists the site's webhooks, newest first. Requires `agents.admin`.
    pub async fn webhooks(&self, by: impl Into<UserId>) -> Result<Vec<Webhook>, Error> {
        list_webhooks(&self.context, &by.into()).await
    }

    /// Stores a Slack webhook's URL, [encrypted](crate::Sealer), and returns an id for
    /// [`Recipients::slack`](crate::Recipients::slack). Requires `agents.admin`. No method returns
    /// the URL.
    pub async fn add_webhook(&self, by: impl Into<UserId>, url: &str) -> Result<String, Error> {
        add_webhook(&self.context, &by.into(), url).await
    }

    /// Deletes a webhook's URL. Requires `agents.admin`. Subsequent deliveries to it fail.
    pub async fn remove_webhook(&self, by: impl Into<UserId>, id: &str) -> Result<(), Error> {
        remove_webhook(&self.context, &by.into(), id).await
    }
}
