//! Anthropic's Messages protocol: what is sent.

mod reply;

use protocol::Block;
use serde_json::{Value, json};

use super::wire::{self, Decoder, Paths, Target, Wire};
use crate::provider::{
    Preamble,
    body::Body,
    encoded::{EncodedTurn, Origin, Said, Turn},
    image_block,
};

/// How a user's turn ends: its last block, its content, itself.
const TURN_END: &str = "}]}";
const MARKED_TURN_END: &str = r#","cache_control":{"type":"ephemeral"}}]}"#;

pub struct Anthropic;

impl Wire for Anthropic {
    fn default_base_url(&self) -> &'static str {
        "https://api.anthropic.com"
    }

    fn paths(&self) -> Paths {
        Paths { reply: "/v1/messages", models: "/v1/models?limit=1000" }
    }

    /// Compatible servers read the key from only one of its two headers.
    fn headers<'a>(&self, key: Option<&'a str>) -> Vec<(&'static str, &'a str)> {
        let key = key.map(|key| ("x-api-key", key));
        key.into_iter().chain([("anthropic-version", "2023-06-01")]).collect()
    }

    fn needs_cap(&self) -> bool {
        true
    }

    fn head(&self, target: &Target, preamble: &Preamble, cap: Option<u64>) -> Value {
        json!({
            "model": target.model,
            "max_tokens": cap,
            "stream": true,
            "thinking": target.reasons.then(|| json!({"type": "adaptive", "display": "summarized"})),
            "output_config": preamble.effort.as_ref().map(|effort| json!({"effort": effort})),
            "tools": (!preamble.tools.is_empty()).then_some(&preamble.tools),
            "system": [{"type": "text", "text": preamble.system, "cache_control": {"type": "ephemeral"}}],
        })
    }

    fn encode(&self, _: &Target, turn: Turn) -> Vec<Value> {
        let (role, content): (_, Value) = match turn {
            Turn::User { results, prompts } => {
                let results = results.iter().map(|(id, said, result)| {
                    // An error may hold only text.
                    let content = match said.images.is_empty() || result.is_error {
                        true => wire::words(said).into(),
                        false => blocks(said).collect::<Value>(),
                    };
                    json!({"type": "tool_result", "tool_use_id": id, "content": content, "is_error": result.is_error})
                });
                ("user", results.chain(prompts.iter().flat_map(blocks)).collect())
            }
            Turn::Assistant { content, ids, origin } => {
                let mut ids = ids.iter();
                ("assistant", content.iter().filter_map(|b| replay(b, &mut ids, origin)).collect())
            }
        };
        vec![Value::from_iter([("role", role.into()), ("content", content)])]
    }

    /// Of the user's two turns, one writes the cache, and one finds the last call's entry.
    fn add_turns(&self, body: &mut Body, turns: &[EncodedTurn]) {
        for turn in turns {
            if turn.is_users() {
                body.add_items(&turn.json.slice(..turn.json.len() - TURN_END.len()));
                body.append(MARKED_TURN_END.as_bytes());
            } else {
                body.add_items(&turn.json);
            }
        }
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<reply::Reply>::default()
    }
}

fn blocks(said: &Said) -> impl Iterator<Item = Value> {
    let text = json!({"type": "text", "text": wire::words(said)});
    [text].into_iter().chain(said.images.iter().map(image_block))
}

fn replay(block: &Block, ids: &mut std::slice::Iter<String>, origin: Origin) -> Option<Value> {
    let (mut replayed, extra) = match block {
        Block::Text { text, extra } => (json!({"type": "text", "text": text}), extra),
        Block::ToolUse(call) => {
            let (name, input) = wire::replayed(call);
            (
                json!({"type": "tool_use", "id": ids.next(), "name": name, "input": input}),
                &call.extra,
            )
        }
        Block::Other(fields) => {
            let is_signed = fields.get("signature").is_some_and(|s| !wire::string(s).is_empty());
            let is_sound = is_signed || !fields.contains_key("thinking");
            return (origin == Origin::Intact && is_sound).then(|| fields.clone().into());
        }
    };
    if origin == Origin::Intact {
        replayed.as_object_mut()?.extend(extra.clone());
    }
    Some(replayed)
}
