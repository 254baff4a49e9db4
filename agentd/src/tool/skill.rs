//! Loads a skill that the system prompt lists.

use anyhow::{Context as _, Result};
use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;

use super::{Call, Output, Tool};
use crate::{
    conversation::ToolSpec,
    extensions::template::{Piece, Template},
    text,
};

pub const NAME: &str = "skill";

/// The tool needs no permission, so it runs nothing itself.
const INLINE_SHELL: &str = "Where the text says !`COMMAND`, run that command for its output.";

pub struct Skill;

#[derive(Deserialize)]
struct Input {
    name: String,
}

#[async_trait]
impl Tool for Skill {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: NAME.into(),
            description: "Load the instructions of a listed skill.".into(),
            input_schema: json!({
                "type": "object",
                "properties": {"name": {"type": "string"}},
                "required": ["name"],
            }),
        }
    }

    async fn run(&self, call: &Call<'_>) -> Result<Output> {
        let Input { name } = call.parse()?;
        let (scope, session) = (&call.context.scope, &call.context.session);
        let skill = scope.catalog.for_model(name.trim_start_matches('/')).with_context(|| {
            let known = scope.catalog.all_for_model().map(|skill| &*skill.name);
            format!("unknown skill \"{name}\"; {}", text::choices(&name, known))
        })?;
        call.context.take_up(skill)?;
        let body = skill.body()?;
        let variables = skill.variables(&scope.workspace, session.root().id());
        let template = Template::new(&body, &variables);
        let mut content = template.text().trim_end().to_owned();
        content += "\n\n";
        if template.pieces().iter().any(|piece| matches!(piece, Piece::Shell(_))) {
            content.extend([INLINE_SHELL, "\n"]);
        }
        Ok(Output::text(content + &skill.folder_note()))
    }
}
