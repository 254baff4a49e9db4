//! Anthropic's Messages protocol: what comes back.

use std::{borrow::Cow, collections::BTreeMap};

use protocol::{AssistantMessage, Block, StopReason, ToolUse, Usage};
use serde::Deserialize;
use serde_json::{Map, Value, value::RawValue};

use crate::provider::{
    Failure,
    remote::{
        rejection,
        stream::Deltas,
        wire::{self, Decoder, Flow, parse, parse_field, string},
    },
};

#[derive(Default)]
pub struct Reply {
    parts: BTreeMap<u64, Part>,
    stop_reason: String,
    usage: Map<String, Value>,
}

/// A block as it started, and its deltas since.
#[derive(Default)]
struct Part {
    fields: Map<String, Value>,
    streamed: String,
}

/// Only what a delta needs, which is most of a stream.
#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", default, borrow)]
    kind: Cow<'a, str>,
    #[serde(default)]
    index: Value,
    #[serde(borrow)]
    delta: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Delta {
    text: Value,
    thinking: Value,
    partial_json: Value,
    signature: Value,
}

impl Decoder for Reply {
    fn take(&mut self, name: &str, data: &str, deltas: &mut Deltas) -> Result<Flow, Failure> {
        if data == "[DONE]" {
            return Ok(Flow::More);
        }
        let event: Event = parse(data)?;
        let index = event.index.as_u64().unwrap_or(0);
        match if event.kind.is_empty() { name } else { &event.kind } {
            "content_block_delta" => self.extend(index, parse_field(event.delta)?, deltas),
            "content_block_start" => {
                let block = parse::<Value>(data)?["content_block"].take();
                deltas.text(string(&block["text"]));
                if let Value::Object(fields) = block {
                    self.parts.insert(index, Part { fields, streamed: String::new() });
                }
            }
            "message_start" => self.count(&parse::<Value>(data)?["message"]["usage"]),
            "message_delta" => {
                let event: Value = parse(data)?;
                self.count(&event["usage"]);
                if let Some(reason) = event["delta"]["stop_reason"].as_str() {
                    reason.clone_into(&mut self.stop_reason);
                }
                if let Some(why) = event["delta"]["stop_details"]["explanation"].as_str() {
                    deltas.notice(format!("the model stopped: {why}"));
                }
            }
            "message_stop" => return Ok(Flow::Done),
            "error" => return Err(rejection::in_stream(data)),
            _ => {}
        }
        Ok(Flow::More)
    }

    fn finish(self: Box<Self>) -> Result<AssistantMessage, Failure> {
        let stop_reason = match &*self.stop_reason {
            "" | "end_turn" | "stop_sequence" | "tool_use" => StopReason::EndTurn,
            "max_tokens" => StopReason::MaxTokens,
            "refusal" => StopReason::Refusal,
            "model_context_window_exceeded" => {
                return Err(Failure::Overflow("the reply filled the context window".to_owned()));
            }
            "schema_enforcement_failed" => {
                return Err(Failure::transient("the reply did not fit a tool's schema"));
            }
            other => StopReason::Other(other.to_owned()),
        };
        let tokens = |key| self.usage.get(key).and_then(Value::as_u64);
        let read = tokens("cache_read_input_tokens");
        let written = tokens("cache_creation_input_tokens");
        let input = [tokens("input_tokens"), read, written].into_iter().flatten();
        let usage = Usage {
            input_tokens: input.fold(0, u64::saturating_add),
            output_tokens: tokens("output_tokens").unwrap_or(0),
            cache_read_tokens: read,
            cache_write_tokens: written,
            cost_usd: None,
        };
        Ok(wire::reply(
            self.parts.into_values().map(Part::into_block).collect(),
            stop_reason,
            usage,
        ))
    }
}

impl Reply {
    fn extend(&mut self, index: u64, delta: Delta, deltas: &mut Deltas) {
        let part = self.parts.entry(index).or_default();
        deltas.text(string(&delta.text));
        deltas.reasoning(string(&delta.thinking));
        part.streamed.extend([&delta.text, &delta.thinking, &delta.partial_json].map(string));
        if delta.signature.is_string() {
            part.fields.insert("signature".to_owned(), delta.signature);
        }
    }

    /// Counts are totals so far, so later ones replace earlier ones.
    fn count(&mut self, usage: &Value) {
        let counts = usage.as_object().into_iter().flatten().filter(|(_, count)| count.is_u64());
        self.usage.extend(counts.map(|(key, count)| (key.clone(), count.clone())));
    }
}

impl Part {
    fn into_block(self) -> Block {
        let Self { mut fields, streamed } = self;
        let kind = fields.get("type").map_or("text", string).to_owned();
        if kind != "text" && kind != "tool_use" {
            if kind == "thinking" {
                let start = fields.get("thinking").map_or("", string);
                fields.insert("thinking".to_owned(), format!("{start}{streamed}").into());
            } else if let Ok(input) = serde_json::from_str(&streamed) {
                fields.insert("input".to_owned(), input);
            }
            return Block::Other(fields);
        }
        let [_, text, id, name, input] = ["type", "text", "id", "name", "input"]
            .map(|key| fields.shift_remove(key).unwrap_or_default());
        fields.retain(|_, value| !value.is_null());
        if kind == "text" {
            return Block::Text { text: format!("{}{streamed}", string(&text)), extra: fields };
        }
        // Some servers give the whole input at the start.
        let arguments = if streamed.is_empty() { input.to_string() } else { streamed };
        Block::ToolUse(ToolUse {
            extra: fields,
            ..wire::call(string(&id), string(&name), &arguments)
        })
    }
}
