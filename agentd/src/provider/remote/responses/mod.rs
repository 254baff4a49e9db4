//! OpenAI's Responses protocol, with nothing stored on the server: what is sent.

mod reply;

use protocol::Block;
use serde_json::{Map, Value, json};

use super::wire::{self, Decoder, Paths, Target, Wire, string};
use crate::provider::{
    Preamble,
    encoded::{Origin, Said, Turn},
};

/// The field of a block that keeps its output item, less what the block itself holds.
const ITEM: &str = "item";

pub struct Responses;

impl Wire for Responses {
    fn paths(&self) -> Paths {
        Paths { reply: "/responses", models: "/models" }
    }

    fn head(&self, target: &Target, preamble: &Preamble, cap: Option<u64>) -> Value {
        // Left unsaid, `strict` can make optional arguments mandatory.
        let tools = preamble.tools.iter().map(|tool| {
            json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.input_schema, "strict": false})
        });
        let reasoning = match &preamble.effort {
            Some(effort) => Some(json!({"effort": effort, "summary": "auto"})),
            None => target.reasons.then(|| json!({"summary": "auto"})),
        };
        json!({
            "model": target.model,
            "stream": true,
            "store": false,
            "include": ["reasoning.encrypted_content"],
            "prompt_cache_key": preamble.session_id,
            "max_output_tokens": cap,
            "reasoning": reasoning,
            "tools": wire::list_or_null(tools),
            "instructions": preamble.system,
        })
    }

    fn list_key(&self) -> &'static str {
        "input"
    }

    fn encode(&self, _: &Target, turn: Turn) -> Vec<Value> {
        match turn {
            Turn::User { results, prompts } => {
                let outputs = results.iter().map(|(id, said, result)| {
                    let text = wire::flagged_words(said, result.is_error);
                    let output: Value = if said.images.is_empty() {
                        text.into()
                    } else {
                        parts(&text, said).into()
                    };
                    json!({"type": "function_call_output", "call_id": id, "output": output})
                });
                let content = prompts.iter().flat_map(|said| parts(&wire::words(said), said));
                let message = (!prompts.is_empty()).then(|| {
                    json!({"type": "message", "role": "user", "content": content.collect::<Value>()})
                });
                outputs.chain(message).collect()
            }
            Turn::Assistant { content, ids, origin } => items(content, ids, origin),
        }
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<reply::Reply>::default()
    }
}

fn parts(text: &str, said: &Said) -> Vec<Value> {
    let images = said.images.iter().map(wire::data_url);
    let images = images.map(|url| json!({"type": "input_image", "image_url": url}));
    [json!({"type": "input_text", "text": text})].into_iter().chain(images).collect()
}

fn items(content: &[Block], ids: &[String], origin: Origin) -> Vec<Value> {
    // Reasoning is refused unless the item that it led to follows.
    let end = content.iter().rposition(|block| !matches!(block, Block::Other(_)));
    let content = &content[..end.map_or(0, |last| last + 1)];
    // Without its encrypted form it is refused too, and so are the ids of the items tied to it.
    let is_unusable = |block: &Block| {
        matches!(block, Block::Other(kept) if kept.get(ITEM).is_none_or(|item| {
            item["type"] == "reasoning" && string(&item["encrypted_content"]).is_empty()
        }))
    };
    let is_intact = origin == Origin::Intact && !content.iter().any(is_unusable);
    let with_own = |mut item: Value, extra: &Map<String, Value>| {
        let own = extra.get(ITEM).and_then(Value::as_object).filter(|_| origin != Origin::Foreign);
        for (key, value) in own.into_iter().flatten().filter(|(key, _)| is_intact || *key != "id") {
            item[key] = value.clone();
        }
        item
    };
    let mut ids = ids.iter();
    let item = |block: &Block| match block {
        Block::Text { text, extra } => {
            let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
            Some(with_own(
                json!({"type": "message", "role": "assistant", "content": content}),
                extra,
            ))
        }
        Block::ToolUse(call) => {
            let (name, input) = wire::replayed(call);
            let item = json!({"type": "function_call", "call_id": ids.next(), "name": name, "arguments": input.to_string()});
            Some(with_own(item, &call.extra))
        }
        Block::Other(kept) => kept.get(ITEM).filter(|_| is_intact).cloned(),
    };
    content.iter().filter_map(item).collect()
}
