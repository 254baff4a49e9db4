//! What a protocol must say about itself, and the pieces that protocols have in common.

use std::borrow::Cow;

use protocol::{AssistantMessage, Block, Image, StopReason, ToolUse, Usage};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::stream::Deltas;
use crate::{
    provider::{
        Failure, Preamble,
        body::Body,
        catalog,
        encoded::{EncodedTurn, Said, Turn, is_name_character},
    },
    text,
};

pub trait Wire: Send + Sync {
    fn default_base_url(&self) -> &'static str {
        "https://api.openai.com/v1"
    }

    /// The paths, below the base URL, for a reply and for the list of models.
    fn paths(&self) -> Paths;

    /// Headers beside `authorization`.
    fn headers<'a>(&self, _key: Option<&'a str>) -> Vec<(&'static str, &'a str)> {
        Vec::new()
    }

    /// Whether a request must cap its output.
    fn needs_cap(&self) -> bool {
        false
    }

    /// The request without its turns. Fields that are null are left out.
    fn head(&self, target: &Target, preamble: &Preamble, cap: Option<u64>) -> Value;

    /// The field of the request that lists the turns.
    fn list_key(&self) -> &'static str {
        "messages"
    }

    fn encode(&self, target: &Target, turn: Turn) -> Vec<Value>;

    /// Adds the last three turns, or as many as there are.
    fn add_turns(&self, body: &mut Body, turns: &[EncodedTurn]) {
        turns.iter().for_each(|turn| body.add_items(&turn.json));
    }

    fn decoder(&self) -> Box<dyn Decoder>;
}

pub struct Paths {
    pub reply: &'static str,
    pub models: &'static str,
}

/// Whom a request is for.
pub struct Target {
    pub model: String,
    pub host: String,
    /// Whether the model is known to think unasked.
    pub reasons: bool,
}

impl Target {
    pub fn new(model: &str, host: &str) -> Self {
        let reasons = catalog::find(model).is_some_and(|known| known.reasons);
        Self { model: model.to_owned(), host: host.to_owned(), reasons }
    }
}

/// Builds one reply from the events of its stream.
pub trait Decoder: Send {
    /// Takes an event's name, which may be empty, and its data.
    fn take(&mut self, name: &str, data: &str, deltas: &mut Deltas) -> Result<Flow, Failure>;

    /// Whether the reply is whole, though the stream's last event may not have come.
    fn is_whole(&self) -> bool {
        false
    }

    fn finish(self: Box<Self>) -> Result<AssistantMessage, Failure>;
}

#[derive(PartialEq)]
pub enum Flow {
    More,
    Done,
}

/// A broken event may have held part of the reply, so it cannot be skipped.
pub fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Failure> {
    serde_json::from_str(json)
        .map_err(|error| Failure::transient(format!("the stream holds a broken event: {error}")))
}

/// Parses a field that was left raw because unknown events may use its name for anything.
pub fn parse_field<'a, T: Deserialize<'a> + Default>(
    field: Option<&'a RawValue>,
) -> Result<T, Failure> {
    field.map_or_else(|| Ok(T::default()), |json| parse(json.get()))
}

pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A call from the text of its arguments, which is never repaired.
pub fn call(id: &str, name: &str, arguments: &str) -> ToolUse {
    let (input, malformed) = match serde_json::from_str(arguments) {
        Ok(Value::Null) => (json!({}), None),
        Ok(input) => (input, None),
        Err(_) if arguments.trim().is_empty() => (json!({}), None),
        Err(error) => (json!({}), Some(format!("{error} in {}", text::head(arguments, 200)))),
    };
    let id = if id.is_empty() { format!("call_{}", text::new_id()) } else { id.to_owned() };
    ToolUse { id, name: name.to_owned(), input, malformed, ..ToolUse::default() }
}

/// Servers often end a turn that has calls as they end any other.
pub fn reply(content: Vec<Block>, stop_reason: StopReason, usage: Usage) -> AssistantMessage {
    let has_calls = content.iter().any(|block| block.as_call().is_some());
    let stop_reason = match stop_reason {
        StopReason::EndTurn if has_calls => StopReason::ToolUse,
        other => other,
    };
    AssistantMessage { content, stop_reason, usage, model: String::new() }
}

/// OpenAI's two protocols differ only in what they call input and output.
pub fn openai_usage(usage: &Value, input: &str, output: &str) -> Usage {
    let details = &usage[format!("{input}_details")];
    Usage {
        input_tokens: usage[input].as_u64().unwrap_or(0),
        output_tokens: usage[output].as_u64().unwrap_or(0),
        cache_read_tokens: details["cached_tokens"].as_u64(),
        cache_write_tokens: details["cache_write_tokens"].as_u64(),
        cost_usd: usage["cost"].as_f64().filter(|cost| *cost >= 0.0),
    }
}

/// The name and input of a call in a form that servers take back, whatever a model made up.
pub fn replayed(call: &ToolUse) -> (String, Cow<'_, Value>) {
    let name = call.name.chars().take(64).map(|c| if is_name_character(c) { c } else { '_' });
    let name = if call.name.is_empty() { "unnamed".to_owned() } else { name.collect() };
    (name, if call.input.is_object() { Cow::Borrowed(&call.input) } else { Cow::Owned(json!({})) })
}

/// The text to send, which servers want never to be blank.
pub fn words<'a>(said: &Said<'a>) -> Cow<'a, str> {
    match said.text {
        text if said.lost_images => {
            format!("{text}\n(An image was left out: it was refused.)").into()
        }
        text if text.trim().is_empty() => "(no output)".into(),
        text => text.into(),
    }
}

/// For protocols whose results have no error flag.
pub fn flagged_words<'a>(said: &Said<'a>, is_error: bool) -> Cow<'a, str> {
    if is_error { format!("Error: {}", words(said)).into() } else { words(said) }
}

pub fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.data)
}

/// Servers refuse an empty list where they would take none.
pub fn list_or_null(items: impl Iterator<Item = Value>) -> Value {
    let items: Vec<Value> = items.collect();
    if items.is_empty() { Value::Null } else { items.into() }
}
