//! A server's tool as one of a run's, and its results as a model can read them.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use base64::prelude::*;
use protocol::Image;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::{Map, Value};

use crate::{
    conversation::ToolSpec,
    images::{self, Admitted},
    mcp::{Server, definition::Definition},
    text,
    tool::{Call, Output, Tool},
};

const MAX_IMAGES: usize = 8;

pub struct RemoteTool {
    pub server: Arc<Server>,
    pub definition: Arc<Definition>,
    pub timeout: Duration,
}

#[async_trait]
impl Tool for RemoteTool {
    fn spec(&self) -> ToolSpec {
        self.definition.spec.clone()
    }

    fn server_share(&self) -> Option<(&str, usize)> {
        Some((self.server.name(), self.definition.bytes))
    }

    async fn run(&self, call: &Call<'_>) -> Result<Output> {
        let result = call.context.cancel.run_until_cancelled(self.call(call.parse()?)).await;
        let result = result.context("the call was cancelled, and may have had effects")?;
        let result = result.with_context(|| format!("MCP server \"{}\"", self.server.name()))?;
        Ok(tokio::task::spawn_blocking(|| output(result)).await?)
    }
}

impl RemoteTool {
    async fn call(&self, arguments: Map<String, Value>) -> Result<CallToolResult> {
        let connection = self.server.connection().await?;
        let call = connection.call(&self.definition.remote_name, arguments);
        match tokio::time::timeout(self.timeout, call).await {
            Ok(Err(error)) if connection.is_closed() => {
                let cause = self.server.last_words().await.unwrap_or_else(|| format!("{error:#}"));
                Err(anyhow!("the call may have had effects, and was not repeated: {cause}"))
            }
            Ok(result) => result,
            Err(_) => Err(anyhow!(
                "no answer within {} ms; the call may have had effects. The server's \"timeout\" \
                 sets the limit",
                self.timeout.as_millis()
            )),
        }
    }
}

fn output(result: CallToolResult) -> Output {
    let mut output = Output { is_error: result.is_error == Some(true), ..Output::default() };
    let has_text = result.content.iter().any(|block| matches!(block, ContentBlock::Text(_)));
    for block in result.content {
        let line = match block {
            ContentBlock::Text(text) => text.text,
            ContentBlock::Image(image) => add_image(&mut output.images, &image.data),
            ContentBlock::ResourceLink(link) => format!("[resource {}: {}]", link.name, link.uri),
            ContentBlock::Resource(embedded) => match embedded.resource {
                ResourceContents::TextResourceContents { uri, text, .. } => {
                    format!("[resource {uri}]\n{text}")
                }
                ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => {
                    match mime_type.is_some_and(|kind| kind.starts_with("image/")) {
                        true => add_image(&mut output.images, &blob),
                        false => format!("[resource {uri} is binary, and was left out]"),
                    }
                }
                _ => "[a resource of an unknown kind was left out]".into(),
            },
            _ => "[audio or other content that a model cannot read was left out]".into(),
        };
        text::append_line(&mut output.content, &line);
    }
    // A server that sends text as well says the same in it.
    if let Some(structured) = result.structured_content.filter(|_| !has_text) {
        text::append_line(&mut output.content, &structured.to_string());
    }
    output
}

/// Returns what stands for the image in the text.
fn add_image(images: &mut Vec<Image>, base64: &str) -> String {
    if images.len() == MAX_IMAGES {
        return format!("[an image was left out: a result holds {MAX_IMAGES} at most]");
    }
    let bytes = BASE64_STANDARD.decode(base64).context("its data is not base64");
    match bytes.and_then(|bytes| images::admit(&bytes)) {
        Ok(Admitted { image, description }) => {
            images.push(image);
            format!("[{description}]")
        }
        Err(error) => format!("[an image was left out: {error:#}]"),
    }
}
