//! OpenAI's Responses protocol: what comes back. Deltas are only shown; finished items count.

use std::borrow::Cow;

use protocol::{AssistantMessage, Block, StopReason, ToolUse};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::ITEM;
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
    /// Each with its `output_index`.
    items: Vec<(Option<u64>, Value)>,
    response: Value,
    is_incomplete: bool,
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", default, borrow)]
    kind: Cow<'a, str>,
    #[serde(default)]
    delta: Value,
    #[serde(default)]
    error: Value,
}

impl Decoder for Reply {
    fn take(&mut self, name: &str, data: &str, deltas: &mut Deltas) -> Result<Flow, Failure> {
        if data == "[DONE]" {
            return Ok(Flow::More);
        }
        let event: Event = parse(data)?;
        match if event.kind.is_empty() { name } else { &event.kind } {
            "response.output_text.delta" | "response.refusal.delta" => {
                deltas.text(string(&event.delta));
            }
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                deltas.reasoning(string(&event.delta));
            }
            "response.reasoning_summary_part.done" => deltas.reasoning("\n\n"),
            "response.output_item.done" => {
                let mut event: Value = parse(data)?;
                self.items.push((event["output_index"].as_u64(), event["item"].take()));
            }
            kind @ ("response.completed" | "response.incomplete") => {
                self.response = parse::<Value>(data)?["response"].take();
                self.is_incomplete =
                    kind == "response.incomplete" || self.response["status"] == "incomplete";
                return Ok(Flow::Done);
            }
            "response.failed" | "error" => return Err(rejection::in_stream(data)),
            "" if !event.error.is_null() => return Err(rejection::in_stream(data)),
            _ => {}
        }
        Ok(Flow::More)
    }

    fn finish(mut self: Box<Self>) -> Result<AssistantMessage, Failure> {
        self.items.sort_by_key(|(index, _)| *index);
        let mut items: Vec<Value> = self.items.into_iter().map(|(_, item)| item).collect();
        // An item that was cut off may appear only in the last event.
        if let Some(listed) = self.response["output"].as_array() {
            items.extend(listed.iter().skip(items.len()).cloned());
        }
        let refuses = |item: &Value| list(&item["content"]).any(|part| part["type"] == "refusal");
        let stop_reason = match string(&self.response["incomplete_details"]["reason"]) {
            "content_filter" => StopReason::Refusal,
            _ if items.iter().any(refuses) => StopReason::Refusal,
            _ if self.is_incomplete => StopReason::MaxTokens,
            _ => StopReason::EndTurn,
        };
        let usage = wire::openai_usage(&self.response["usage"], "input_tokens", "output_tokens");
        Ok(wire::reply(items.into_iter().filter_map(block).collect(), stop_reason, usage))
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn block(item: Value) -> Option<Block> {
    let rest_of = |item: &Value, held: &[&str]| {
        let fields = item.as_object().into_iter().flatten();
        let rest = fields.filter(|(key, value)| !held.contains(&&***key) && !value.is_null());
        let rest: Value = rest.map(|(key, value)| (key.clone(), value.clone())).collect();
        Map::from_iter([(ITEM.to_owned(), rest)])
    };
    Some(match item["type"].as_str()? {
        "message" => {
            let parts = list(&item["content"]).flat_map(|part| [&part["text"], &part["refusal"]]);
            let extra = rest_of(&item, &["type", "role", "content"]);
            Block::Text { text: parts.map(string).collect(), extra }
        }
        "function_call" => {
            let [id, name, arguments] = ["call_id", "name", "arguments"].map(|k| string(&item[k]));
            let extra = rest_of(&item, &["type", "call_id", "name", "arguments"]);
            Block::ToolUse(ToolUse { extra, ..wire::call(id, name, arguments) })
        }
        kind => {
            let mut kept = Map::from_iter([("type".to_owned(), kind.into())]);
            if kind == "reasoning" {
                let parts = list(&item["summary"]).chain(list(&item["content"]));
                let texts: Vec<_> = parts.map(|part| string(&part["text"])).collect();
                kept.insert("thinking".to_owned(), texts.join("\n\n").into());
            }
            kept.insert(ITEM.to_owned(), item);
            Block::Other(kept)
        }
    })
}
