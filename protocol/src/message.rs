//! The pieces of a conversation, as they are stored and shown.

use std::{ops::AddAssign, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A piece of a model's reply. Unknown blocks and fields are kept, since they must go back
/// to the model unchanged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Text {
        text: String,
        #[serde(flatten)]
        extra: Map<String, Value>,
    },
    ToolUse(ToolUse),
    /// Reasoning, and whatever else a provider sends.
    #[serde(untagged)]
    Other(Map<String, Value>),
}

impl Block {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), extra: Map::new() }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text { text, .. } = self { Some(text) } else { None }
    }

    pub fn as_call(&self) -> Option<&ToolUse> {
        if let Self::ToolUse(call) = self { Some(call) } else { None }
    }

    /// Readable reasoning. Providers keep it in a block's `thinking` field.
    pub fn as_reasoning(&self) -> Option<&str> {
        if let Self::Other(fields) = self { fields.get("thinking")?.as_str() } else { None }
    }
}

/// The text blocks of a reply, joined by newlines.
pub fn text_of(content: &[Block]) -> String {
    content.iter().filter_map(Block::as_text).collect::<Vec<_>>().join("\n")
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolUse {
    pub id: String,
    pub name: String,
    #[serde(default = "no_input")]
    pub input: Value,
    /// Why the model's arguments were not JSON. Such a call is never run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub malformed: Option<String>,
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

fn no_input() -> Value {
    Value::Object(Map::new())
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolResult {
    pub tool_use_id: String,
    /// The tool's name.
    pub name: String,
    pub content: String,
    pub is_error: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// The file that the call read or changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<FileState>,
}

impl ToolResult {
    pub fn error(call: &ToolUse, content: impl Into<String>) -> Self {
        Self {
            tool_use_id: call.id.clone(),
            name: call.name.clone(),
            content: content.into(),
            is_error: true,
            ..Self::default()
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileState {
    /// Absolute, with links resolved.
    pub path: PathBuf,
    /// An opaque mark of the file's content after the call.
    pub version: String,
    /// What the call changed, as a unified diff.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Image {
    pub media_type: String,
    /// Base64.
    pub data: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    EndTurn,
    ToolUse,
    /// Cut off by the output limit.
    MaxTokens,
    Refusal,
    /// Any other reason ends the turn.
    #[serde(untagged)]
    Other(String),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Usage {
    /// Includes cached tokens.
    pub input_tokens: u64,
    pub output_tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_read_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        fn known<T>(a: Option<T>, b: Option<T>, add: fn(T, T) -> T) -> Option<T> {
            a.into_iter().chain(b).reduce(add)
        }
        let add = u64::saturating_add;
        self.input_tokens = add(self.input_tokens, other.input_tokens);
        self.output_tokens = add(self.output_tokens, other.output_tokens);
        self.cache_read_tokens = known(self.cache_read_tokens, other.cache_read_tokens, add);
        self.cache_write_tokens = known(self.cache_write_tokens, other.cache_write_tokens, add);
        self.cost_usd = known(self.cost_usd, other.cost_usd, |a, b| a + b);
    }
}
