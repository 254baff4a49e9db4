//! Replaces a piece of a file, and leaves every other byte as it is.

mod hint;
mod splice;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use async_trait::async_trait;
use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Call, Context, Output, Tool,
    change::{self, Change, Changed},
};
use crate::{conversation::ToolSpec, files};
use splice::Splice;

const MAX_LISTED_LINES: usize = 10;

pub struct Edit;

#[derive(Deserialize)]
struct Input {
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

#[async_trait]
impl Tool for Edit {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "edit".into(),
            description: "Replace exact text in a file. `old_string` must occur once, unless \
                          `replace_all`; copy its whitespace, and leave out line numbers."
                .into(),
            input_schema: json!({
                "type": "object",
                "properties": {
                    "file_path": {"type": "string"},
                    "old_string": {"type": "string"},
                    "new_string": {"type": "string"},
                    "replace_all": {"type": "boolean"},
                },
                "required": ["file_path", "old_string", "new_string"],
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
        ensure!(self.old_string != self.new_string, "old_string and new_string are the same");
        if self.old_string.is_empty() {
            ensure!(
                before.is_none_or(<[u8]>::is_empty),
                "old_string is empty, but {name} is not; quote the text to replace, or use `write`"
            );
            return Ok(Changed {
                bytes: self.new_string.into(),
                report: format!("Created {name}"),
            });
        }
        let before =
            before.with_context(|| format!("{name} does not exist; `write` creates it"))?;
        match Encoding::for_bom(before) {
            Some((encoding, _)) if encoding != UTF_8 => self.edit_utf16(name, before, encoding),
            _ => self.edit(name, before),
        }
    }
}

impl Input {
    /// Works on bytes, so those that are not UTF-8 pass through.
    fn edit(&self, name: &str, before: &[u8]) -> Result<Changed> {
        let Self { old_string: old, new_string: new, replace_all } = self;
        ensure!(!files::is_binary(before), "{name} is a binary file; `edit` takes only text");
        let splice = Splice::new(before, old, new);
        let lines: Vec<_> = splice.lines().take(MAX_LISTED_LINES + 1).collect();
        match lines[..] {
            [] => bail!("old_string was not found in {name}. {}", hint::why(before, old, new)),
            [_, _, ..] if *replace_all != Some(true) => bail!(
                "old_string occurs more than once in {name}, at lines {}. Add text around it \
                 until it is unique, or set replace_all",
                listed(&lines)
            ),
            _ => {}
        }
        // A match outside ASCII shows that this part of the file, at least, is UTF-8.
        ensure!(
            new.is_ascii() || !old.is_ascii() || str::from_utf8(before).is_ok(),
            "{name} is not UTF-8, so new_string would mix two encodings; keep it to ASCII, \
             or convert the file with iconv"
        );
        let count = splice.count();
        change::ensure_fits(count.saturating_mul(new.len()))?;
        let report = match count {
            1 => format!("Edited {name} at line {}", lines[0]),
            _ => format!("Edited {name} in {count} places"),
        };
        Ok(Changed { bytes: splice.result(), report })
    }

    fn edit_utf16(
        &self,
        name: &str,
        before: &[u8],
        encoding: &'static Encoding,
    ) -> Result<Changed> {
        let text = encoding.decode_without_bom_handling_and_without_replacement(before);
        let text =
            text.ok_or_else(|| anyhow!("{name} is damaged UTF-16; an edit would lose bytes"))?;
        let Changed { bytes, report } = self.edit(name, text.as_bytes())?;
        let encode = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        Ok(Changed {
            bytes: str::from_utf8(&bytes)?.encode_utf16().flat_map(encode).collect(),
            report,
        })
    }
}

fn listed(lines: &[usize]) -> String {
    let shown: Vec<_> = lines.iter().take(MAX_LISTED_LINES).map(usize::to_string).collect();
    shown.join(", ") + if lines.len() > MAX_LISTED_LINES { " and more" } else { "" }
}

#[cfg(test)]
mod tests;
