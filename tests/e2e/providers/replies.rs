//! Replies as each protocol streams them.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::mock::Response;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Protocol {
    Anthropic,
    Chat,
    Responses,
}

#[derive(Clone, Copy)]
pub enum Part<'a> {
    Text(&'a str),
    /// A `bash` call with these arguments.
    Call(&'a str),
    /// Reasoning with this signature.
    Signed(&'a str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Normal,
    CutOff,
    Refused,
}

pub const TOUCH: Part = Part::Call(r#"{"command": "touch ran"}"#);
pub const TRUE: Part = Part::Call(r#"{"command": "true"}"#);

impl Protocol {
    pub const ALL: [Self; 3] = [Self::Anthropic, Self::Chat, Self::Responses];

    pub fn say(self, text: &str) -> Response {
        self.reply(&[Part::Text(text)])
    }

    pub fn reply(self, parts: &[Part]) -> Response {
        Response::events(&self.events(parts, End::Normal))
    }

    /// Every reply reads 100 tokens, 60 of them from the cache, and writes 7.
    pub fn events(self, parts: &[Part], end: End) -> Vec<Value> {
        match self {
            Self::Anthropic => anthropic(parts, end),
            Self::Chat => chat(parts, end),
            Self::Responses => responses(parts, end),
        }
    }

    /// The events before any that says that the reply is over.
    pub fn unfinished(self, parts: &[Part]) -> Vec<Value> {
        let mut events = self.events(parts, End::Normal);
        events.truncate(events.len() - if self == Self::Chat { 3 } else { 1 });
        events
    }

    pub fn error_event(self, code: &str, message: &str) -> Value {
        match self {
            Self::Anthropic => {
                json!({"type": "error", "error": {"type": code, "message": message}})
            }
            Self::Chat => json!({"error": {"code": code, "message": message}}),
            Self::Responses => {
                json!({"type": "response.failed", "response": {"error": {"code": code, "message": message}}})
            }
        }
    }
}

fn new_id(prefix: &str) -> String {
    static IDS: AtomicUsize = AtomicUsize::new(1);
    format!("{prefix}_{}", IDS.fetch_add(1, Ordering::Relaxed))
}

fn pieces(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(' ')
}

/// A whole Anthropic stream around blocks that each have a start and deltas.
pub fn anthropic_blocks(blocks: Vec<(Value, Vec<Value>)>, stop_reason: &str) -> Vec<Value> {
    let usage = json!({"input_tokens": 30, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 10, "output_tokens": 1});
    let mut events = vec![json!({"type": "message_start", "message": {"usage": usage}})];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        let wrap = |delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
        events.extend(deltas.into_iter().map(wrap));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let usage = json!({"input_tokens": 30, "cache_read_input_tokens": null, "output_tokens": 7});
    events.push(
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
    );
    events.push(json!({"type": "message_stop"}));
    events
}

fn anthropic(parts: &[Part], end: End) -> Vec<Value> {
    let block = |part: &Part| match *part {
        Part::Text(text) => (
            json!({"type": "text", "text": ""}),
            pieces(text).map(|text| json!({"type": "text_delta", "text": text})).collect(),
        ),
        Part::Call(json) => (
            json!({"type": "tool_use", "id": new_id("toolu"), "name": "bash", "input": {}}),
            pieces(json)
                .map(|json| json!({"type": "input_json_delta", "partial_json": json}))
                .collect(),
        ),
        Part::Signed(signature) => (
            json!({"type": "thinking", "thinking": "", "signature": ""}),
            vec![json!({"type": "signature_delta", "signature": signature})],
        ),
    };
    let stop_reason = match end {
        End::Normal if parts.iter().any(|part| matches!(part, Part::Call(_))) => "tool_use",
        End::Normal => "end_turn",
        End::CutOff => "max_tokens",
        End::Refused => "refusal",
    };
    anthropic_blocks(parts.iter().map(block).collect(), stop_reason)
}

/// A whole chat stream around these deltas.
pub fn chat_deltas(deltas: Vec<Value>, finish_reason: &str) -> Vec<Value> {
    let chunk = |delta| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}], "usage": null});
    let details = json!({"cached_tokens": 60, "cache_write_tokens": 10});
    let ending = [
        json!({"choices": [{"delta": {}, "finish_reason": finish_reason}]}),
        json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": details}}),
        json!("[DONE]"),
    ];
    deltas.into_iter().map(chunk).chain(ending).collect()
}

fn chat(parts: &[Part], end: End) -> Vec<Value> {
    let deltas = parts.iter().enumerate().flat_map(|(index, part)| match *part {
        Part::Text(text) => pieces(text).map(|text| json!({"content": text})).collect(),
        Part::Call(json) => {
            let start = json!({"index": index, "id": new_id("call"), "function": {"name": "bash"}});
            let rest =
                pieces(json).map(|json| json!({"index": index, "function": {"arguments": json}}));
            [start].into_iter().chain(rest).map(|call| json!({"tool_calls": [call]})).collect()
        }
        Part::Signed(data) => {
            vec![json!({"reasoning_details": [{"type": "reasoning.encrypted", "data": data}]})]
        }
    });
    let finish_reason = match end {
        End::Normal => "stop",
        End::CutOff => "length",
        End::Refused => "content_filter",
    };
    chat_deltas(deltas.collect(), finish_reason)
}

fn responses(parts: &[Part], end: End) -> Vec<Value> {
    let mut events = vec![json!({"type": "response.created", "response": {}})];
    for (index, part) in parts.iter().enumerate() {
        let item = match *part {
            Part::Text(text) => {
                events.extend(
                    pieces(text).map(|t| json!({"type": "response.output_text.delta", "delta": t})),
                );
                let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
                json!({"type": "message", "id": new_id("msg"), "role": "assistant", "phase": "commentary", "content": content})
            }
            Part::Call(json) => {
                json!({"type": "function_call", "id": new_id("fc"), "call_id": new_id("call"), "name": "bash", "arguments": json})
            }
            Part::Signed(data) => {
                json!({"type": "reasoning", "id": new_id("rs"), "summary": [], "encrypted_content": data})
            }
        };
        events.push(
            json!({"type": "response.output_item.done", "output_index": index, "item": item}),
        );
    }
    let details = json!({"cached_tokens": 60, "cache_write_tokens": 10});
    let usage = json!({"input_tokens": 100, "output_tokens": 7, "input_tokens_details": details});
    let (kind, reason) = match end {
        End::Normal => ("response.completed", None),
        End::CutOff => ("response.incomplete", Some("max_output_tokens")),
        End::Refused => ("response.incomplete", Some("content_filter")),
    };
    events.push(json!({"type": kind, "response": {"usage": usage, "incomplete_details": {"reason": reason}}}));
    events
}
