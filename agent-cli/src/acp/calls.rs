//! Tool calls as an editor shows them: a title, a kind, the files they touch and their diffs.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use agent_client_protocol_schema::v1::{
    ContentBlock, Diff, ImageContent, ToolCall, ToolCallContent, ToolCallLocation, ToolCallStatus,
    ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};
use protocol::{Approval, ToolResult};
use serde_json::Value;

use crate::transcript::{markdown::fenced, one_line, subject};

const TITLE_CHARACTERS: usize = 120;
/// An update replaces a call's whole content, so only the end of running output is sent.
const LIVE_OUTPUT_BYTES: usize = 4_000;

pub struct Calls {
    cwd: PathBuf,
    open: Vec<Open>,
    /// An editor needs an id to be unique in its session, and a model need not keep it so.
    used_ids: HashSet<String>,
}

struct Open {
    /// The `task` calls that it was made under, if any.
    parents: String,
    tool_use_id: String,
    id: String,
    output: String,
}

impl Calls {
    pub fn new(cwd: PathBuf) -> Self {
        Self { cwd, open: Vec::new(), used_ids: HashSet::new() }
    }

    pub fn announce(
        &mut self,
        parents: &str,
        tool_use_id: &str,
        name: &str,
        input: &Value,
    ) -> ToolCall {
        let mut id = tool_use_id.to_owned();
        while !self.used_ids.insert(id.clone()) {
            id = format!("{id}-{}", self.used_ids.len());
        }
        let (parents, tool_use_id) = (parents.to_owned(), tool_use_id.to_owned());
        self.open.push(Open { parents, tool_use_id, id: id.clone(), output: String::new() });
        self.describe(id, name, input)
    }

    pub fn started(&mut self, parents: &str, tool_use_id: &str) -> Option<ToolCallUpdate> {
        let id = self.open[self.find(parents, tool_use_id)?].id.clone();
        Some(ToolCallUpdate::new(
            id,
            ToolCallUpdateFields::new().status(ToolCallStatus::InProgress),
        ))
    }

    pub fn output(
        &mut self,
        parents: &str,
        tool_use_id: &str,
        text: &str,
    ) -> Option<ToolCallUpdate> {
        let place = self.find(parents, tool_use_id)?;
        let Open { id, output, .. } = &mut self.open[place];
        output.push_str(text);
        output.drain(..output.ceil_char_boundary(output.len().saturating_sub(LIVE_OUTPUT_BYTES)));
        let fields = ToolCallUpdateFields::new().content(vec![fenced("", output).into()]);
        Some(ToolCallUpdate::new(id.clone(), fields))
    }

    pub fn ended(&mut self, parents: &str, result: ToolResult) -> Option<ToolCallUpdate> {
        let call = self.open.remove(self.find(parents, &result.tool_use_id)?);
        let status =
            if result.is_error { ToolCallStatus::Failed } else { ToolCallStatus::Completed };
        let mut fields = ToolCallUpdateFields::new().status(status);
        let changes = result.file.and_then(|file| changes(&file.path, &file.diff?));
        if let Some((content, locations)) = changes {
            fields = fields.content(content).locations(locations);
        } else {
            let text = (!result.content.is_empty()).then(|| fenced("", &result.content).into());
            let images = result.images.into_iter().map(|image| {
                ContentBlock::Image(ImageContent::new(image.data, image.media_type)).into()
            });
            fields = fields.content(text.into_iter().chain(images).collect::<Vec<_>>());
        }
        Some(ToolCallUpdate::new(call.id, fields))
    }

    /// The call that a question is about. It may be a subagent's, and not announced.
    pub fn asked_about(&self, approval: &Approval) -> ToolCall {
        let open = self.open.iter().rfind(|call| call.tool_use_id == approval.tool_use_id);
        let id = open.map_or(&approval.approval_id, |call| &call.id);
        let mut call = self.describe(id.clone(), &approval.tool, &approval.input);
        let path = call.locations.first().map(|location| &location.path);
        if let Some((content, locations)) =
            path.zip(approval.diff.as_ref()).and_then(|(path, diff)| changes(path, diff))
        {
            (call.content, call.locations) = (content, locations);
        } else if call.kind != ToolKind::Edit {
            // The title may be cut, and the user must see all that they allow.
            let command = approval.input["command"].as_str().filter(|_| approval.tool == "bash");
            let whole = command.map_or_else(|| format!("{:#}", approval.input), str::to_owned);
            call.content.push(fenced("", &whole).into());
        }
        call.content.push(approval.reason.as_str().into());
        call
    }

    fn find(&self, parents: &str, tool_use_id: &str) -> Option<usize> {
        self.open.iter().position(|call| call.tool_use_id == tool_use_id && call.parents == parents)
    }

    fn describe(&self, id: String, name: &str, input: &Value) -> ToolCall {
        let kind = match name {
            "bash" => ToolKind::Execute,
            "read" => ToolKind::Read,
            "write" | "edit" => ToolKind::Edit,
            "glob" | "grep" => ToolKind::Search,
            "skill" | "task" => ToolKind::Think,
            _ => ToolKind::Other,
        };
        let title = format!("{name} {}", one_line(&subject(input), TITLE_CHARACTERS));
        let mut call = ToolCall::new(id, title).kind(kind).raw_input(input.clone());
        let text = |key: &str| input[key].as_str();
        if matches!(kind, ToolKind::Read | ToolKind::Edit | ToolKind::Search)
            && let Some(path) = text("file_path").or(text("path"))
        {
            let path = self.cwd.join(path);
            let line = input["offset"].as_u64().and_then(|line| u32::try_from(line).ok());
            call.locations.push(ToolCallLocation::new(&path).line(line));
            let new_text =
                text("new_string").or(text("content")).filter(|_| kind == ToolKind::Edit);
            let diff = new_text
                .map(|new| Diff::new(path, new).old_text(text("old_string").map(str::to_owned)));
            call.content.extend(diff.map(Into::into));
        }
        call
    }
}

/// A unified diff as the old and the new text of each hunk, and where each starts.
fn changes(path: &Path, diff: &str) -> Option<(Vec<ToolCallContent>, Vec<ToolCallLocation>)> {
    let shown = |Hunk { line, old, new }| {
        let diff = Diff::new(path, new).old_text((!old.is_empty()).then_some(old));
        (diff.into(), ToolCallLocation::new(path).line(line))
    };
    let hunks = hunks(diff);
    (!hunks.is_empty()).then(|| hunks.into_iter().map(shown).unzip())
}

#[derive(Debug, Default, PartialEq)]
struct Hunk {
    line: Option<u32>,
    old: String,
    new: String,
}

fn hunks(diff: &str) -> Vec<Hunk> {
    let mut hunks = Vec::new();
    let mut lines = diff.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        if let Some(header) = line.strip_prefix("@@ ") {
            let start = header.split_once('+').and_then(|(_, new)| new.split([',', ' ']).next());
            hunks.push(Hunk { line: start.and_then(|line| line.parse().ok()), ..Hunk::default() });
        } else if let Some((hunk, (mark, mut text))) =
            hunks.last_mut().zip(line.split_at_checked(1))
        {
            if lines.next_if(|next| next.starts_with('\\')).is_some() {
                text = text.strip_suffix('\n').unwrap_or(text);
            }
            if matches!(mark, " " | "-") {
                hunk.old += text;
            }
            if matches!(mark, " " | "+") {
                hunk.new += text;
            }
        }
    }
    hunks
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_diff_splits_into_the_texts_of_its_hunks() {
        let diff = "--- a\n+++ b\n@@ -1,2 +1,2 @@\n a\n--- b\n+c\n\
                    @@ -9 +10 @@\n-x\n\\ No newline at end of file\n+x\n";
        let hunk = |line, old: &str, new: &str| Hunk {
            line: Some(line),
            old: old.into(),
            new: new.into(),
        };
        assert_eq!(hunks(diff), [hunk(1, "a\n-- b\n", "a\nc\n"), hunk(10, "x", "x\n")]);
    }

    proptest! {
        #[test]
        fn any_text_has_a_hunk_for_each_header(diff in r"(@@ |\+|-|,|1|é| |\\|\n){0,30}") {
            let headers = diff.split('\n').filter(|line| line.starts_with("@@ ")).count();
            prop_assert_eq!(hunks(&diff).len(), headers);
        }
    }
}
