//! What a model is shown, in no provider's form.

use protocol::{Block, Image, ToolResult};
use serde::Serialize;
use serde_json::Value;

pub const BYTES_PER_TOKEN: u64 = 4;
/// What an image is taken to weigh, in bytes of text, whatever its encoding.
const IMAGE_WEIGHT: usize = 6_000;

#[derive(Debug, Clone, PartialEq)]
pub enum Message {
    User {
        text: String,
        images: Vec<Image>,
    },
    Assistant {
        content: Vec<Block>,
        /// `PROVIDER/MODEL`: reasoning goes back only to where it came from.
        model: String,
        /// Something before this message has changed, which voids its signed reasoning.
        stale: bool,
    },
    /// One result for each call of the message before, in the calls' order.
    Results(Vec<ToolResult>),
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into(), images: Vec::new() }
    }

    /// Roughly how many bytes of text this costs a model.
    pub fn weight(&self) -> usize {
        let weigh = |text: &str, images: &[Image]| text.len() + images.len() * IMAGE_WEIGHT;
        match self {
            Self::User { text, images } => weigh(text, images),
            Self::Results(results) => results.iter().map(|r| weigh(&r.content, &r.images)).sum(),
            Self::Assistant { content, .. } => content
                .iter()
                .map(|block| match block {
                    Block::Text { text, .. } => text.len(),
                    Block::ToolUse(call) => call.input.to_string().len(),
                    Block::Other(_) => block.as_reasoning().map_or(0, str::len),
                })
                .sum(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
}
