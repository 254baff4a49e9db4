//! Finds files by name.

use anyhow::Result;
use async_trait::async_trait;
use ignore::DirEntry;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;

use super::{
    Call, Context, Output, Tool,
    search::{self, Listing, Pattern},
};
use crate::conversation::ToolSpec;

pub struct Glob;

#[derive(Deserialize)]
struct Input {
    pattern: String,
}

#[async_trait]
impl Tool for Glob {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "glob".into(),
            description: "List the files under `path` that fit a pattern: `*.rs` (any depth), \
                          `./*`, `src/**/*.{ts,js}`. Honours .gitignore."
                .into(),
            input_schema: json!({
                "type": "object",
                "properties": {"pattern": {"type": "string"}, "path": {"type": "string"}},
                "required": ["pattern"],
            }),
        }
    }

    fn runs_side_by_side(&self) -> bool {
        true
    }

    async fn run(&self, call: &Call<'_>) -> Result<Output> {
        let (root, input) = (call.path()?, call.parse::<Input>()?);
        let work = move |context: &Context| {
            let pattern = Pattern::new(&input.pattern, &root)?;
            let listing = Mutex::new(Listing::default());
            let list = |entry: &DirEntry| {
                let path = context.shown(entry.path());
                let line = format!("{path}\n");
                listing.lock().add(path, line);
                Ok(())
            };
            let skipped = search::walk(context, "glob", &root, Some(&pattern), || list)?;
            Ok(Output::text(listing.into_inner().finish(&skipped)))
        };
        call.context.look(work).await
    }
}
