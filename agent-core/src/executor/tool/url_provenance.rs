//! Checks that a URL came from a user or the site, since a model-written URL can exfiltrate data.

use std::sync::Arc;

use crate::model::{Message, ToolCall, ToolOutput};
use crate::runtime::tool_catalog::ToolCatalog;

/// The trusted sources of URLs, besides the run's own trusted tool outputs.
#[derive(Default)]
pub(crate) struct UrlProvenance {
    /// User-written text: the thread's messages, or the instruction of a task or trigger.
    pub user_messages: Vec<Arc<str>>,
    /// The trusted tool outputs of the thread's earlier runs.
    pub trusted_outputs: Vec<Arc<ToolOutput>>,
}

impl UrlProvenance {
    pub(crate) fn has_trusted_source(
        &self,
        url: &str,
        messages: &[Message],
        run_outputs: &[&Arc<ToolOutput>],
        catalog: &ToolCatalog,
    ) -> bool {
        // Users often omit the scheme.
        let bare_url = ["https://", "http://"].iter().find_map(|scheme| url.strip_prefix(scheme));
        let bare_url = bare_url.unwrap_or(url).trim_end_matches('/');
        if self.user_messages.iter().any(|text| text.contains(bare_url)) {
            return true;
        }
        let url_pattern = format!("://{bare_url}");
        let is_trusted_call = |id: &str| {
            self.trusted_outputs
                .iter()
                .chain(run_outputs.iter().copied())
                .any(|output| output.call_id == id)
        };
        // Built-in tools can return model-written text, such as a specialist's answer.
        let is_site_output = |output: &ToolOutput| {
            is_trusted_call(&output.call_id)
                && catalog.get(&output.name).is_some_and(|tool| tool.builtin.is_none())
        };
        let contains_url = |call: &ToolCall| {
            let unescaped = serde_json::from_str::<serde_json::Value>(&call.arguments);
            unescaped.is_ok_and(|arguments| arguments.to_string().contains(bare_url))
        };
        // A tool may echo its arguments, so the URL must appear in an output before it does in a
        // call.
        let is_first_from_site = messages.iter().find_map(|message| match message {
            Message::Output(output)
                if output.content.contains(&url_pattern) && is_site_output(output) =>
            {
                Some(true)
            }
            Message::Reply(reply) if reply.calls.iter().any(contains_url) => Some(false),
            _ => None,
        });
        is_first_from_site == Some(true)
    }
}
