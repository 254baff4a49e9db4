//! What an editor hands over, in the daemon's terms.

use agent_client_protocol_schema::v1::{ContentBlock, EmbeddedResourceResource, McpServer};
use anyhow::Result;
use percent_encoding::percent_decode_str;
use protocol::{ErrorCode, Image};
use serde_json::{Map, Value, json};

use crate::transcript::markdown::fenced;

#[derive(Clone, Default)]
pub struct Input {
    pub text: String,
    pub images: Vec<Image>,
}

/// A mention stays in its place in the sentence, and the text that came with it follows.
pub fn prompt(blocks: Vec<ContentBlock>) -> Result<Input> {
    let mut input = Input::default();
    let mut attached = String::new();
    for block in blocks {
        match block {
            ContentBlock::Text(text) => input.add(&text.text, '\n'),
            ContentBlock::ResourceLink(link) => input.add(&place(&link.uri), ' '),
            ContentBlock::Image(image) => {
                input.images.push(Image { media_type: image.mime_type, data: image.data });
            }
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(file) => {
                    let place = place(&file.uri);
                    input.add(&place, ' ');
                    attached += &format!("\n\n{place}:\n{}", fenced("", &file.text));
                }
                EmbeddedResourceResource::BlobResourceContents(file) => {
                    input.add(&place(&file.uri), ' ');
                }
                _ => return Err(unsupported()),
            },
            _ => return Err(unsupported()),
        }
    }
    input.text += &attached;
    if input.text.trim().is_empty() && !input.images.is_empty() {
        input.text = "See the image.".into();
    }
    Ok(input)
}

fn unsupported() -> anyhow::Error {
    ErrorCode::InvalidParams.error("a prompt can hold text, images and files only")
}

impl Input {
    fn add(&mut self, piece: &str, separator: char) {
        let is_word = |character: char| !character.is_whitespace();
        if self.text.ends_with(is_word) && piece.starts_with(is_word) {
            self.text.push(separator);
        }
        self.text += piece;
    }
}

/// A path that the tools can take, if `uri` names a file.
fn place(uri: &str) -> String {
    let path = uri.strip_prefix("file://").map(|path| percent_decode_str(path).decode_utf8_lossy());
    path.as_deref().unwrap_or(uri).to_owned()
}

/// In the form of `mcpServers` in the settings.
pub fn mcp_servers(servers: Vec<McpServer>) -> Map<String, Value> {
    let entry = |server| match server {
        McpServer::Stdio(stdio) => {
            let env = Value::from_iter(stdio.env.into_iter().map(|one| (one.name, one.value)));
            Some((stdio.name, json!({"command": stdio.command, "args": stdio.args, "env": env})))
        }
        McpServer::Http(http) => {
            let headers =
                Value::from_iter(http.headers.into_iter().map(|one| (one.name, one.value)));
            Some((http.name, json!({"url": http.url, "headers": headers})))
        }
        // The daemon tells the user that it is not supported.
        McpServer::Sse(sse) => Some((sse.name, json!({"type": "sse"}))),
        _ => None,
    };
    servers.into_iter().filter_map(entry).collect()
}
