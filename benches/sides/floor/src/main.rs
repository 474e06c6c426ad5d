//! The floor: a bare loop with no features, which encodes each message once.

mod reply;

use bytes::Bytes;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, Url};
use serde::Serialize;
use serde_json::{Value, json};
use workload::script::{SYSTEM_PROMPT, Script, USER_PROMPT};
use workload::{Api, Context, Result, Setup, Side, bail, tools};

use reply::{Call, Function, Reply};

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "lowercase")]
enum Message<'a> {
    User { content: &'a str },
    Assistant { tool_calls: [&'a Call; 1] },
    Tool { tool_call_id: &'a str, content: &'a str },
}

/// Closes the `messages` array and the request object.
const REQUEST_SUFFIX: &[u8] = b"]}";

fn append_message(body: &mut Vec<u8>, message: &Message) -> Result<()> {
    body.truncate(body.len() - REQUEST_SUFFIX.len());
    body.push(b',');
    serde_json::to_writer(&mut *body, message)?;
    body.extend(REQUEST_SUFFIX);
    Ok(())
}

struct Floor {
    script: &'static Script,
    http: Option<(Client, Url)>,
    stream: bool,
    /// The encoded request with only the tools and the system prompt.
    base_request: Vec<u8>,
}

impl Floor {
    async fn request_reply(&self, body: &Bytes, round: usize) -> Result<Reply> {
        let Some((client, url)) = &self.http else {
            std::hint::black_box(body);
            return Ok(match self.script.get_calls(round).first() {
                Some(call) => {
                    let function =
                        Function { name: call.name.into(), arguments: call.arguments.clone() };
                    Reply::Call(Call { id: call.id.clone(), function })
                }
                None => Reply::Answer(self.script.answer.clone()),
            });
        };
        let request = client.post(url.clone()).bearer_auth("key");
        let request = request.header(CONTENT_TYPE, "application/json").body(body.clone());
        let response = request.send().await?;
        if !response.status().is_success() {
            bail!(response.text().await?);
        }
        if self.stream {
            reply::read_stream(response).await
        } else {
            reply::read_json(response).await
        }
    }
}

impl Side for Floor {
    type Thread = ();

    async fn build(Setup { script, base_url }: Setup) -> Result<Self> {
        let config = script.config;
        let model = Api::Chat.model_name();
        let stream = config.is_streaming();
        if (config.api, config.calls_per_reply, config.turn_count) != (Api::Chat, 1, 1) {
            bail!("the floor supports only `api=chat`, `parallel=1` and `turns=1`");
        }
        let url = base_url.map(|base_url| format!("{base_url}/chat/completions").parse());
        let description = tools::DESCRIPTION;
        let schema = tools::build_schema();
        let tools = Value::from_iter(script.tool_names.iter().map(|name| {
            json!({
                "type": "function",
                "function": {"name": name, "description": description, "parameters": schema},
            })
        }));
        let system = json!({"role": "system", "content": *SYSTEM_PROMPT});
        let base_request = format!(
            r#"{{"model":"{model}","stream":{stream},"tools":{tools},"messages":[{system}]}}"#
        );
        let http = url.transpose()?.map(|url| (Client::new(), url));
        Ok(Self { script, http, stream, base_request: base_request.into() })
    }

    async fn run(&self, _: &mut ()) -> Result<String> {
        let mut body = self.base_request.clone();
        append_message(&mut body, &Message::User { content: USER_PROMPT })?;
        for round in 0..=self.script.config.call_count {
            // The buffer is shared with the client and then reclaimed without a copy.
            let shared = Bytes::from(body);
            let call = match self.request_reply(&shared, round).await? {
                Reply::Call(call) => call,
                Reply::Answer(answer) => return Ok(answer),
            };
            body = shared.into();
            let tool_index = self
                .script
                .find_tool_index(&call.function.name)
                .with_context(|| format!("unknown tool `{}`", call.function.name))?;
            let page =
                self.script.call_tool(tool_index, serde_json::from_str(&call.function.arguments)?);
            let content = &serde_json::to_string(&page)?;
            append_message(&mut body, &Message::Assistant { tool_calls: [&call] })?;
            append_message(&mut body, &Message::Tool { tool_call_id: &call.id, content })?;
        }
        bail!("the model returned no answer within the script's round count")
    }
}

fn main() -> Result<()> {
    workload::main::<Floor>()
}
