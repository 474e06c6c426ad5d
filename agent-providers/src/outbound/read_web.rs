//! The tool that reads a page of another site.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use site_agent_core::cms::{Document, truncate_to_json_bytes};
use site_agent_core::{AnyTool, Context, Tool, ToolError};
use url::Url;

use super::download::Download;
use super::{Outbound, get_normalized_host};

const MAX_PAGE_BYTES: usize = 5 << 20;

/// Read the text of a web page. It works only for hosts that an admin has listed, and for an
/// address exactly as a person or this site gave it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReadWeb {
    /// The page's full address.
    url: String,
    /// To read on, the `next_offset` of the part before.
    #[serde(default)]
    offset: usize,
}

#[derive(Serialize)]
struct ReadWebOutput {
    length: usize,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
}

impl Outbound {
    /// The tool `read_web`, which is off for every agent until someone turns it on.
    ///
    /// It reads only from the hosts that an admin lists for the agent, redirects included, and
    /// only URLs that a person or the site supplied. What it reads marks the run as untrusted.
    /// It needs the permission `web.read`.
    pub fn read_web<H: Send + Sync + 'static>(&self) -> AnyTool<H> {
        let outbound = self.clone();
        Tool::read("read_web", move |cx: Context<H>, args| read_page(outbound.clone(), cx, args))
            .fetches(|args: &ReadWeb| &args.url)
            .permission("web.read")
            .third_party()
            .label(|args| format!("Reading {}", args.url))
            .into()
    }
}

async fn read_page<H>(
    outbound: Outbound,
    cx: Context<H>,
    args: ReadWeb,
) -> Result<ReadWebOutput, ToolError> {
    let hosts = cx.web_hosts();
    let check_listed = |url: &Url| {
        let host = get_normalized_host(url);
        let is_listed = hosts.iter().any(|listed_host| listed_host == host);
        is_listed.ok_or_else(|| format!("an admin has not listed the host {host}"))
    };
    let page = outbound
        .download_with_check(&Url::parse(args.url.trim())?, MAX_PAGE_BYTES, &check_listed)
        .await?;
    if !page.status.is_success() {
        return Err(format!("The page answered HTTP {}.", page.status.as_u16()).into());
    }
    let text = tokio::task::spawn_blocking(move || extract_text(&page)).await??;
    let length = text.len();
    let start_offset = text.floor_char_boundary(args.offset);
    if args.offset > length {
        return Err(format!("The text ends at offset {length}.").into());
    }
    let mut output = ReadWebOutput { length, text: String::new(), next_offset: Some(length) };
    let text_capacity = cx.result_limit().saturating_sub(serde_json::to_vec(&output)?.len());
    output.text = truncate_to_json_bytes(&text[start_offset..], text_capacity).to_owned();
    output.next_offset = Some(start_offset + output.text.len()).filter(|&next| next < length);
    Ok(output)
}

fn extract_text(page: &Download) -> Result<String, &'static str> {
    let media_type = page.media_type();
    if page.is_html() {
        Ok(Document::from_html(&page.text()).text)
    } else if media_type.starts_with("text/")
        || media_type.ends_with("json")
        || media_type.ends_with("xml")
    {
        Ok(page.text())
    } else {
        Err("That address is not a web page or a text file, so it cannot be read.")
    }
}
