//! A model behind a shell command: one JSON document in, one JSON object a line out.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use async_trait::async_trait;
use backon::ExponentialBuilder;
use parking_lot::Mutex;
use protocol::{AssistantMessage, Block, Event};
use serde_json::{Value, json};

use super::{
    Failure, Preamble, Progress, Provider, Request,
    body::Body,
    encoded::{Encoded, Origin, Said, Turn},
    image_block,
};
use crate::{
    process::{Environment, Exit, Job, Stream},
    text,
};

const MAX_LINE_BYTES: usize = 64 << 20;
const QUOTED_BYTES: usize = 2_000;

pub struct CommandProvider {
    command: String,
    folder: PathBuf,
    environment: Environment,
    model: String,
    encoded: Mutex<Encoded>,
}

#[async_trait]
impl Provider for CommandProvider {
    async fn complete(
        &self,
        request: &Request<'_>,
        progress: Progress<'_>,
    ) -> Result<AssistantMessage, Failure> {
        let job = Job::new(self.environment.shell(&self.command, &self.folder));
        let (mut lines, mut stderr) = (Lines::default(), Vec::new());
        let exit = job.input(self.body(request)).run(|stream, bytes| match stream {
            Stream::Stdout => lines.push(bytes, progress),
            Stream::Stderr => {
                stderr.extend_from_slice(bytes);
                stderr.drain(..stderr.len().saturating_sub(QUOTED_BYTES));
            }
        });
        let reply = match exit.await.map_err(|error| Failure::Fatal(format!("{error:#}")))? {
            Exit::Code(0) => lines.into_reply(),
            Exit::Code(code) => Err(format!("exited with code {code}")),
            Exit::TimedOut | Exit::Cancelled => Err("was stopped".to_owned()),
        };
        reply.map_err(|problem| {
            let mut message = format!("the model command {problem}");
            text::append_line(&mut message, String::from_utf8_lossy(&stderr).trim());
            Failure::transient(message)
        })
    }

    fn backoff(&self) -> ExponentialBuilder {
        ExponentialBuilder::new().with_min_delay(Duration::from_millis(200)).with_max_times(2)
    }
}

impl CommandProvider {
    pub fn new(
        provider: &str,
        model: &str,
        command: &str,
        folder: &Path,
        environment: &Environment,
    ) -> Self {
        Self {
            command: command.to_owned(),
            folder: folder.to_owned(),
            environment: environment.clone(),
            model: model.to_owned(),
            encoded: Mutex::new(Encoded::new(provider)),
        }
    }

    fn body(&self, request: &Request) -> Vec<u8> {
        let head = || {
            let Preamble { system, tools, effort, .. } = &**request.preamble;
            let mut head = json!({"model": self.model, "system": system, "tools": tools});
            if let Some(effort) = effort {
                head["effort"] = json!(effort);
            }
            Body::new(head, "messages")
        };
        let mut encoded = self.encoded.lock();
        let (mut body, turns) = encoded.update(request, head, encode);
        for turn in turns {
            body.add_items(&turn.json);
        }
        body.finish().concat()
    }
}

fn encode(turn: Turn) -> Vec<Value> {
    let blocks = |said: &Said| -> Value {
        let text = json!({"type": "text", "text": said.text});
        [text].into_iter().chain(said.images.iter().map(image_block)).collect()
    };
    let message =
        |role: &str, content| Value::from_iter([("role", role.into()), ("content", content)]);
    match turn {
        Turn::User { results, prompts } => {
            let answers = results.iter().map(|(_, said, result)| {
                let content = if said.images.is_empty() { said.text.into() } else { blocks(said) };
                json!({"type": "tool_result", "tool_use_id": result.tool_use_id, "content": content, "is_error": result.is_error})
            });
            let answers = (!results.is_empty()).then(|| answers.collect());
            let contents = answers.into_iter().chain(prompts.iter().map(blocks));
            contents.map(|content| message("user", content)).collect()
        }
        Turn::Assistant { content, origin, .. } => {
            vec![message("assistant", content.iter().filter_map(|b| replay(b, origin)).collect())]
        }
    }
}

fn replay(block: &Block, origin: Origin) -> Option<Value> {
    match (block, origin) {
        (Block::Text { text, .. }, Origin::Foreign) => Some(json!({"type": "text", "text": text})),
        (Block::ToolUse(call), Origin::Foreign) => {
            Some(json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.input}))
        }
        (Block::Other(_), Origin::Foreign) => None,
        (Block::Other(fields), Origin::Stale) if is_signed_reasoning(fields) => None,
        _ => Some(json!(block)),
    }
}

fn is_signed_reasoning(fields: &serde_json::Map<String, Value>) -> bool {
    fields.get("type").is_some_and(|kind| kind == "redacted_thinking")
        || ["signature", "encrypted_content"].iter().any(|key| fields.contains_key(*key))
}

/// Passes deltas on as they come, and keeps only the last line that is not blank.
#[derive(Default)]
struct Lines {
    partial: Vec<u8>,
    last: Vec<u8>,
}

impl Lines {
    fn push(&mut self, bytes: &[u8], progress: Progress) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            if self.partial.len() <= MAX_LINE_BYTES {
                self.partial.extend_from_slice(piece);
            }
            if piece.ends_with(b"\n") {
                if let Ok(delta @ Event::TextDelta { .. }) = serde_json::from_slice(&self.partial) {
                    progress(delta);
                }
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        if !self.partial.trim_ascii().is_empty() {
            std::mem::swap(&mut self.last, &mut self.partial);
        }
        self.partial.clear();
    }

    fn into_reply(mut self) -> Result<AssistantMessage, String> {
        self.end_line();
        match self.last.len() {
            0 => Err("printed nothing".to_owned()),
            1..=MAX_LINE_BYTES => parse_reply(&self.last).map_err(|problem| {
                let line = String::from_utf8_lossy(&self.last);
                format!(
                    "did not end with a valid message ({problem}): {}",
                    text::head(line.trim(), 200)
                )
            }),
            _ => Err(format!("printed a line of over {} MB", MAX_LINE_BYTES >> 20)),
        }
    }
}

fn parse_reply(line: &[u8]) -> Result<AssistantMessage, String> {
    let mut value: Value = serde_json::from_slice(line).map_err(|error| error.to_string())?;
    match value.as_object_mut() {
        Some(fields) if fields.get("type").is_some_and(|kind| kind == "message") => {
            fields.retain(|_, value| !value.is_null());
        }
        _ => return Err("its type is not \"message\"".to_owned()),
    }
    let reply: AssistantMessage = serde_json::from_value(value).map_err(|e| e.to_string())?;
    let is_broken = |block: &Block| {
        matches!(block, Block::Other(fields)
            if fields.get("type").is_none_or(|kind| kind == "text" || kind == "tool_use"))
    };
    match reply.content.iter().position(is_broken) {
        Some(index) => Err(format!("block {} lacks a field that its type needs", index + 1)),
        None => Ok(reply),
    }
}
