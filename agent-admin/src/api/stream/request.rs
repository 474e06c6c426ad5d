//! The request of an AG-UI client. Only its last user message is used: the thread is stored on the
//! server, and a client cannot add history, instructions or tools.

use data_encoding::BASE64;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use site_agent_core::model::Image;
use site_agent_core::{Ask, Item, RunId};

use super::protocol::{self, ClientIds};
use crate::api::problem::{ApiResult, Problem};

/// AG-UI's `RunAgentInput`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("additionalProperties" = true))]
#[schemars(rename = "RunAgent", example = json!({
    "threadId": "my-thread",
    "runId": "1",
    "messages": [{"id": "1", "role": "user", "content": "Which pages are out of date?"}],
}))]
pub(in crate::api) struct RunAgentInput {
    /// A thread's id, or a name of the client's own choosing. A name not seen before starts a thread.
    thread_id: String,
    /// Comes back in `RUN_STARTED` and `RUN_FINISHED`. The run's own id is in the state.
    run_id: String,
    /// The last one whose role is `user` is sent. One whose id was sent before is not run again.
    messages: Vec<Message>,
    forwarded_props: Option<UiContext>,
}

/// Where in the admin the person is.
#[derive(Default, Deserialize, JsonSchema)]
#[schemars(rename = "Surroundings")]
struct UiContext {
    /// The screen's name, such as `Forms`.
    screen: Option<String>,
    /// What is selected there.
    selected: Option<Item>,
    /// What was dropped on the chat.
    #[serde(default)]
    items: Vec<Item>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "AgUiMessage", extend("additionalProperties" = true))]
struct Message {
    id: String,
    role: String,
    /// In the user's message, text or a list of parts: `{"type": "text", "text"}` and
    /// `{"type": "image", "source": {"type": "data", "value", "mimeType"}}`.
    #[serde(default)]
    content: serde_json::Value,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum ContentPart {
    Text { text: String },
    Image { source: ImageSource },
}

/// Only inline data is supported: the server never fetches an image URL.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum ImageSource {
    Data { value: String, mime_type: String },
}

fn decode_image(media_type: &str, base64: &str) -> ApiResult<Image> {
    let bytes = BASE64.decode(base64.replace(['\r', '\n', ' '], "").as_bytes());
    let bytes = bytes
        .map_err(|_| Problem::invalid("images", "contains an image that is not valid Base64"))?;
    Ok(Image::new(media_type, &bytes))
}

impl RunAgentInput {
    pub(in crate::api) fn get_client_ids(&self) -> ClientIds {
        ClientIds { thread_id: self.thread_id.clone(), run_id: self.run_id.clone() }
    }

    /// The id of an existing run, if the last user message came from that run's snapshot.
    pub(in crate::api) fn find_existing_run(&self) -> Option<RunId> {
        protocol::parse_user_message_id(
            &self.messages.iter().rfind(|message| message.role == "user")?.id,
        )
    }

    pub(in crate::api) fn into_ask(self) -> ApiResult<Ask> {
        let message = self.messages.into_iter().rfind(|message| message.role == "user");
        let message = message.ok_or_else(|| {
            Problem::invalid("messages", "contains no message with the role `user`")
        })?;
        let parts = match message.content {
            serde_json::Value::String(text) => vec![ContentPart::Text { text }],
            parts => serde_json::from_value(parts).map_err(|_| {
                Problem::invalid("messages", "must end in text, with any images given as `data`")
            })?,
        };
        let mut texts = Vec::new();
        let mut images = Vec::new();
        for part in parts {
            match part {
                ContentPart::Text { text } => texts.push(text),
                ContentPart::Image { source: ImageSource::Data { value, mime_type } } => {
                    images.push(decode_image(&mime_type, &value)?);
                }
            }
        }
        let UiContext { screen, selected, items } = self.forwarded_props.unwrap_or_default();
        // Clients with sequential message ids reuse them in every thread, so the idempotency key
        // includes the thread id.
        let id = format!("{} {}", self.thread_id, message.id);
        let mut ask = Ask::new(texts.join("\n\n")).id(id).thread_named(self.thread_id);
        ask = screen.into_iter().fold(ask, Ask::screen);
        ask = selected.into_iter().fold(ask, Ask::selected);
        ask = items.into_iter().fold(ask, Ask::item);
        Ok(images.into_iter().fold(ask, Ask::image))
    }
}
