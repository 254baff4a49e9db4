//! Creates or overwrites a file.

use anyhow::Result;
use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Call, Context, Output, Tool,
    change::{self, Change, Changed},
};
use crate::conversation::ToolSpec;

pub struct Write;

#[derive(Deserialize)]
struct Input {
    content: String,
}

#[async_trait]
impl Tool for Write {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "write".into(),
            description: "Create or overwrite a file, with its folders. To change part of one, \
                          use `edit`."
                .into(),
            input_schema: json!({
                "type": "object",
                "properties": {"file_path": {"type": "string"}, "content": {"type": "string"}},
                "required": ["file_path", "content"],
            }),
        }
    }

    async fn preview(&self, context: &Context, input: &Value) -> Option<String> {
        change::preview::<Input>(context, input).await
    }

    async fn run(&self, call: &Call<'_>) -> Result<Output> {
        change::run::<Input>(call).await
    }
}

impl Change for Input {
    fn apply(self, name: &str, before: Option<&[u8]>) -> Result<Changed> {
        let verb = if before.is_some() { "Overwrote" } else { "Created" };
        let report = format!("{verb} {name} ({} bytes)", self.content.len());
        Ok(Changed { bytes: self.content.into_bytes(), report })
    }
}
