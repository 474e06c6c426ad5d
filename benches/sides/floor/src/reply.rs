//! Parses a JSON or streamed reply.

use std::borrow::Cow;

use reqwest::Response;
use serde::{Deserialize, Serialize};
use workload::Result;

pub enum Reply {
    Call(Call),
    Answer(String),
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, tag = "type", rename = "function")]
pub struct Call {
    pub id: String,
    pub function: Function,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Function {
    pub name: String,
    pub arguments: String,
}

#[derive(Deserialize)]
struct Completion<'a> {
    #[serde(borrow)]
    choices: Vec<Choice<'a>>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow, alias = "delta")]
    message: Message<'a>,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    content: Option<Text<'a>>,
    tool_calls: Option<[Call; 1]>,
}

/// serde borrows a `Cow` only when it is a field by itself.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl Reply {
    /// Merges a full completion or a stream chunk into this reply.
    fn merge_completion(&mut self, json: &[u8]) -> Result<()> {
        let completion: Completion = serde_json::from_str(str::from_utf8(json)?)?;
        for Choice { message } in completion.choices {
            match (&mut *self, message.tool_calls, message.content) {
                (Self::Call(call), Some([delta]), _) => {
                    call.function.arguments += &delta.function.arguments;
                }
                (_, Some([call]), _) => *self = Self::Call(call),
                (Self::Answer(answer), _, Some(Text(delta))) => *answer += &delta,
                _ => {}
            }
        }
        Ok(())
    }
}

pub async fn read_json(response: Response) -> Result<Reply> {
    let mut reply = Reply::Answer(String::new());
    reply.merge_completion(&response.bytes().await?)?;
    Ok(reply)
}

pub async fn read_stream(mut response: Response) -> Result<Reply> {
    let mut reply = Reply::Answer(String::new());
    let mut buffer = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        buffer.extend_from_slice(&chunk);
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', &buffer) {
            match buffer[start..end].strip_prefix(b"data: ") {
                None | Some(b"[DONE]") => {}
                Some(json) => reply.merge_completion(json)?,
            }
            start = end + 1;
        }
        buffer.drain(..start);
    }
    Ok(reply)
}
