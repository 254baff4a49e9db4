//! OpenAI's chat completions: what comes back, with the liberties that servers take.

use std::collections::HashMap;

use protocol::{AssistantMessage, Block, StopReason};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{REASONING, SIGNATURE};
use crate::provider::{
    Failure,
    remote::{
        rejection,
        stream::Deltas,
        wire::{self, Decoder, Flow, parse, string},
    },
};

#[derive(Default)]
pub struct Reply {
    text: String,
    is_refusal: bool,
    reasoning: String,
    reasoning_field: Option<&'static str>,
    details: Vec<Value>,
    calls: Vec<Call>,
    /// The place in `calls` of the latest call at each of the server's indexes.
    by_index: HashMap<u64, usize>,
    by_id: HashMap<String, usize>,
    finish_reason: String,
    usage: Value,
}

#[derive(Default)]
struct Call {
    id: String,
    name: String,
    arguments: String,
    extra: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Value,
    error: Value,
    /// Only an error without a wrapper has one.
    message: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    delta: Option<Delta>,
    finish_reason: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Delta {
    content: Value,
    refusal: Value,
    reasoning: Value,
    reasoning_content: Value,
    reasoning_details: Option<Vec<Value>>,
    tool_calls: Option<Vec<Value>>,
}

impl Decoder for Reply {
    fn take(&mut self, _: &str, data: &str, deltas: &mut Deltas) -> Result<Flow, Failure> {
        if data == "[DONE]" {
            return Ok(Flow::Done);
        }
        let chunk: Chunk = parse(data)?;
        if !chunk.error.is_null() || chunk.choices.is_none() && chunk.message.is_string() {
            return Err(rejection::in_stream(data));
        }
        if chunk.usage.is_object() {
            self.usage = chunk.usage;
        }
        let choice = chunk.choices.into_iter().flatten().next().unwrap_or_default();
        if !string(&choice.finish_reason).is_empty() {
            string(&choice.finish_reason).clone_into(&mut self.finish_reason);
        }
        self.extend(choice.delta.unwrap_or_default(), deltas);
        Ok(Flow::More)
    }

    fn is_whole(&self) -> bool {
        !self.finish_reason.is_empty()
    }

    fn finish(mut self: Box<Self>) -> Result<AssistantMessage, Failure> {
        let stop_reason = match &*self.finish_reason {
            _ if self.is_refusal => StopReason::Refusal,
            "length" | "model_length" | "max_tokens" => StopReason::MaxTokens,
            "content_filter" => StopReason::Refusal,
            "error" | "abort" | "insufficient_system_resource" => {
                let reason = self.finish_reason;
                return Err(Failure::transient(format!(
                    "the server gave up on the reply: {reason}"
                )));
            }
            _ => StopReason::EndTurn,
        };
        let reasoning = self.reasoning_block();
        let text = Some(self.text).filter(|text| !text.is_empty()).map(Block::text);
        let calls = self.calls.into_iter().map(|Call { id, name, arguments, extra }| {
            Block::ToolUse(protocol::ToolUse { extra, ..wire::call(&id, &name, &arguments) })
        });
        let usage = wire::openai_usage(&self.usage, "prompt_tokens", "completion_tokens");
        Ok(wire::reply(
            reasoning.into_iter().chain(text).chain(calls).collect(),
            stop_reason,
            usage,
        ))
    }
}

impl Reply {
    fn extend(&mut self, delta: Delta, deltas: &mut Deltas) {
        // A server that fills both fields says the same in each.
        let fields =
            [("reasoning_content", &delta.reasoning_content), ("reasoning", &delta.reasoning)];
        if let Some((field, Value::String(more))) = fields.iter().find(|(_, text)| text.is_string())
        {
            self.reasoning_field = Some(field);
            self.reasoning += more;
            deltas.reasoning(more);
        }
        let parts = delta.content.as_array().into_iter().flatten().map(|part| &part["text"]);
        for more in parts.chain([&delta.content, &delta.refusal]).map(string) {
            self.text += more;
            deltas.text(more);
        }
        self.is_refusal |= !string(&delta.refusal).is_empty();
        delta.reasoning_details.into_iter().flatten().for_each(|detail| self.add_detail(detail));
        delta.tool_calls.iter().flatten().for_each(|fragment| self.add_fragment(fragment));
    }

    /// Neighbouring pieces of text are one entry, up to the piece that signs it.
    fn add_detail(&mut self, detail: Value) {
        let is_text = |detail: &Value| detail["type"] == "reasoning.text";
        let is_open = |last: &&mut Value| is_text(last) && string(&last["signature"]).is_empty();
        match self.details.last_mut().filter(is_open) {
            Some(last) if is_text(&detail) => {
                match &mut last["text"] {
                    Value::String(text) => *text += string(&detail["text"]),
                    absent => *absent = detail["text"].clone(),
                }
                if detail["signature"].is_string() {
                    last["signature"] = detail["signature"].clone();
                }
            }
            _ => self.details.push(detail),
        }
    }

    fn add_fragment(&mut self, fragment: &Value) {
        let (id, name) = (string(&fragment["id"]), string(&fragment["function"]["name"]));
        let index = fragment["index"].as_u64();
        let place = self.place_of(index, id, name).unwrap_or_else(|| {
            self.calls.push(Call::default());
            self.calls.len() - 1
        });
        self.by_index.extend(index.map(|index| (index, place)));
        let call = &mut self.calls[place];
        if !id.is_empty() {
            id.clone_into(&mut call.id);
            self.by_id.insert(id.to_owned(), place);
        }
        if !name.is_empty() {
            name.clone_into(&mut call.name);
        }
        match &fragment["function"]["arguments"] {
            Value::String(more) => call.arguments += more,
            Value::Null => {}
            whole => call.arguments = whole.to_string(),
        }
        if !fragment[SIGNATURE].is_null() {
            call.extra.insert(SIGNATURE.to_owned(), fragment[SIGNATURE].clone());
        }
    }

    /// The call that a fragment goes on with, if it does not start one.
    fn place_of(&self, index: Option<u64>, id: &str, name: &str) -> Option<usize> {
        let place = match index {
            Some(index) => *self.by_index.get(&index)?,
            None => self.calls.len().checked_sub(1)?,
        };
        let call = &self.calls[place];
        if !id.is_empty() && !call.id.is_empty() && id != call.id {
            return self.by_id.get(id).copied();
        }
        // Without ids, only a name after whole arguments tells that the next call has begun.
        let is_next = id.is_empty()
            && !name.is_empty()
            && !call.name.is_empty()
            && (name != call.name || is_whole_object(&call.arguments));
        (!is_next).then_some(place)
    }

    fn reasoning_block(&mut self) -> Option<Block> {
        // Anthropic and Google refuse their own text if its signature never came.
        self.details.retain(|detail| {
            let needs_signature = detail["type"] == "reasoning.text"
                && ["anthropic", "google"].iter().any(|v| string(&detail["format"]).starts_with(v));
            !needs_signature || !string(&detail["signature"]).is_empty()
        });
        let mut block = Map::new();
        block.extend(self.reasoning_field.map(|field| ("field".to_owned(), field.into())));
        if !self.details.is_empty() {
            block.insert("details".to_owned(), std::mem::take(&mut self.details).into());
        }
        (!block.is_empty()).then(|| {
            block.insert("type".to_owned(), REASONING.into());
            block.insert("thinking".to_owned(), std::mem::take(&mut self.reasoning).into());
            Block::Other(block)
        })
    }
}

fn is_whole_object(arguments: &str) -> bool {
    arguments.trim_end().ends_with('}') && parse::<serde::de::IgnoredAny>(arguments).is_ok()
}
