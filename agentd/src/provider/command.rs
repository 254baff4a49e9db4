//! A model behind a shell command: one JSON document in, one JSON object a line out.

use std::{path::PathBuf, time::Duration};

use async_trait::async_trait;
use backon::ExponentialBuilder;
use protocol::{AssistantMessage, Block, Event, Image, ToolResult};
use serde_json::{Value, json};

use super::{Failure, Progress, Provider, Request, encoded::Encoded};
use crate::{
    conversation::Message,
    process::{Environment, Exit, Job, Stream},
    text,
};

const MAX_LINE_BYTES: usize = 64 << 20;
const QUOTED_BYTES: usize = 2_000;

pub struct CommandProvider {
    pub command: String,
    pub folder: PathBuf,
    pub environment: Environment,
    pub model: String,
    pub encoded: Encoded,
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
            Failure::Transient { message, wait: None }
        })
    }

    fn backoff(&self) -> ExponentialBuilder {
        ExponentialBuilder::new().with_min_delay(Duration::from_millis(200)).with_max_times(2)
    }
}

impl CommandProvider {
    fn body(&self, request: &Request) -> Vec<u8> {
        let mut head =
            json!({"model": self.model, "system": request.system, "tools": request.tools});
        if let Some(effort) = request.effort {
            head["effort"] = effort.into();
        }
        let mut body = head.to_string().into_bytes();
        body.pop();
        body.extend_from_slice(br#","messages":["#);
        self.encoded.write(&mut body, request.messages, |m| encode(m).to_string().into_bytes());
        body.extend_from_slice(b"]}\n");
        body
    }
}

fn encode(message: &Message) -> Value {
    let blocks = |text: &str, images: &[Image]| -> Value {
        let images = images.iter().map(|image| {
            let source =
                json!({"type": "base64", "media_type": image.media_type, "data": image.data});
            json!({"type": "image", "source": source})
        });
        std::iter::once(json!({"type": "text", "text": text})).chain(images).collect()
    };
    let result = |result: &ToolResult| {
        let content = match result.images.is_empty() {
            true => result.content.as_str().into(),
            false => blocks(&result.content, &result.images),
        };
        json!({"type": "tool_result", "tool_use_id": result.tool_use_id, "content": content, "is_error": result.is_error})
    };
    match message {
        Message::User { text, images } => json!({"role": "user", "content": blocks(text, images)}),
        Message::Assistant { content, .. } => json!({"role": "assistant", "content": content}),
        Message::Results(results) => {
            json!({"role": "user", "content": results.iter().map(result).collect::<Value>()})
        }
    }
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
