//! OpenAI's chat completions, which most other servers speak too: what is sent.

mod reply;

use protocol::{Block, ToolUse, text_of};
use serde_json::{Value, json};

use super::wire::{self, Decoder, Paths, Target, Wire};
use crate::provider::{
    Preamble,
    encoded::{Origin, Said, Turn},
};

/// The type of the block that keeps a reply's reasoning: `thinking`, the `field` that it came in,
/// and OpenRouter's `details`.
const REASONING: &str = "chat_reasoning";
/// Where Gemini signs a call.
const SIGNATURE: &str = "extra_content";

pub struct Chat;

impl Wire for Chat {
    fn paths(&self) -> Paths {
        Paths { reply: "/chat/completions", models: "/models" }
    }

    fn head(&self, target: &Target, preamble: &Preamble, cap: Option<u64>) -> Value {
        let is_openai = [".openai.com", ".azure.com"].iter().any(|end| target.host.ends_with(end));
        let cap_key = if is_openai { "max_completion_tokens" } else { "max_tokens" };
        let tools = preamble.tools.iter().map(|tool| {
            let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.input_schema});
            Value::from_iter([("type", "function".into()), ("function", function)])
        });
        // A router caches Anthropic's models only when asked to.
        let is_routed_claude = target.model.starts_with("anthropic/");
        json!({
            "model": target.model,
            "stream": true,
            "stream_options": {"include_usage": true},
            cap_key: cap,
            "reasoning_effort": preamble.effort,
            "cache_control": is_routed_claude.then(|| json!({"type": "ephemeral"})),
            "tools": wire::list_or_null(tools),
            "messages": [{"role": "system", "content": preamble.system}],
        })
    }

    fn encode(&self, target: &Target, turn: Turn) -> Vec<Value> {
        match turn {
            Turn::User { results, prompts } => {
                let answers = results.iter().map(|(id, said, result)| {
                    let content = wire::flagged_words(said, result.is_error);
                    json!({"role": "tool", "tool_call_id": id, "content": content})
                });
                // A result holds only text, so its images follow in the user's name.
                let shown = results.iter().filter(|(_, said, _)| !said.images.is_empty());
                let shown =
                    shown.map(|(_, said, _)| Said { text: "From the call above:", ..*said });
                answers.chain(user(&shown.chain(prompts).collect::<Vec<_>>())).collect()
            }
            Turn::Assistant { content, ids, origin } => {
                vec![assistant(target, content, ids, origin)]
            }
        }
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<reply::Reply>::default()
    }
}

fn user(prompts: &[Said]) -> Option<Value> {
    let parts = |said: &Said| {
        let text = json!({"type": "text", "text": wire::words(said)});
        let images = said.images.iter().map(wire::data_url);
        let images = images.map(|url| json!({"type": "image_url", "image_url": {"url": url}}));
        [text].into_iter().chain(images).collect::<Vec<_>>()
    };
    // Not every server takes a list of parts.
    let content: Value = match prompts.iter().all(|said| said.images.is_empty()) {
        true => prompts.iter().map(wire::words).collect::<Vec<_>>().join("\n\n").into(),
        false => prompts.iter().flat_map(parts).collect(),
    };
    (!prompts.is_empty()).then(|| json!({"role": "user", "content": content}))
}

fn assistant(target: &Target, content: &[Block], ids: &[String], origin: Origin) -> Value {
    let text = Some(text_of(content)).filter(|text| !text.is_empty());
    let mut message = json!({"role": "assistant", "content": text});
    // DeepSeek demands the field even on turns that are not its own.
    if target.model.starts_with("deepseek-") {
        message["reasoning_content"] = "".into();
    }
    for block in content.iter().filter(|_| origin != Origin::Foreign) {
        let Block::Other(kept) = block else { continue };
        match (kept.get("details"), kept.get("field").and_then(Value::as_str)) {
            (Some(details), _) if origin == Origin::Intact => {
                message["reasoning_details"] = details.clone();
            }
            // Plain reasoning has no signature to void, and some servers insist on having it.
            (None, Some(field)) => message[field] = block.as_reasoning().into(),
            _ => {}
        }
    }
    let calls = content.iter().filter_map(Block::as_call).zip(ids);
    let calls: Vec<_> = calls.map(|(call, id)| replay(target, call, id, origin)).collect();
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

fn replay(target: &Target, call: &ToolUse, id: &str, origin: Origin) -> Value {
    let (name, input) = wire::replayed(call);
    let function = json!({"name": name, "arguments": input.to_string()});
    let mut replayed = json!({"id": id, "type": "function", "function": function});
    match call.extra.get(SIGNATURE) {
        Some(signature) if origin == Origin::Intact => replayed[SIGNATURE] = signature.clone(),
        _ if origin != Origin::Intact && target.model.starts_with("gemini-") => {
            let waiver = json!({"thought_signature": "skip_thought_signature_validator"});
            replayed[SIGNATURE] = json!({"google": waiver});
        }
        _ => {}
    }
    replayed
}
