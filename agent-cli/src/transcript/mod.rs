//! Putting events into words, for every front end.

pub mod markdown;

use std::{
    borrow::Cow,
    time::{Duration, UNIX_EPOCH},
};

use protocol::{Mode, Usage};
use serde_json::Value;

/// `text` without the control characters that would drive a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |character: char| {
        let reorders = matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
        reorders || character.is_control() && !matches!(character, '\n' | '\t')
    };
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let picture = |character: char| match character {
        '\0'..' ' if is_unsafe(character) => char::from_u32(0x2400 + character as u32),
        _ if is_unsafe(character) => Some(char::REPLACEMENT_CHARACTER),
        _ => Some(character),
    };
    text.replace("\r\n", "\n").chars().filter_map(picture).collect()
}

/// What a call is about: its command, pattern or file, or else its whole input.
pub fn subject(input: &Value) -> Cow<'_, str> {
    let keys = ["command", "pattern", "file_path", "path", "name", "prompt"];
    let found = keys.iter().find_map(|key| input.get(key)?.as_str());
    found.map_or_else(|| input.to_string().into(), Cow::from)
}

/// The start of `text`, as one printable line.
pub fn one_line(text: &str, max_characters: usize) -> String {
    let text = text.trim();
    let mut characters = text.char_indices().enumerate();
    match characters.find(|(count, (_, next))| *count == max_characters || *next == '\n') {
        Some((_, (end, _))) => format!("{}…", printable(text[..end].trim_end())),
        None => printable(text).into_owned(),
    }
}

pub fn bill(turns: u64, usage: &Usage) -> String {
    let plural = if turns == 1 { "" } else { "s" };
    let cached = usage.cache_read_tokens.filter(|tokens| *tokens > 0);
    let cached = cached.map(|tokens| format!(" ({tokens} cached)")).unwrap_or_default();
    let cost = usage.cost_usd.map(|cost| format!(", ${cost:.4}")).unwrap_or_default();
    let Usage { input_tokens, output_tokens, .. } = usage;
    format!("{turns} turn{plural}, {input_tokens} tokens in{cached}, {output_tokens} out{cost}")
}

pub fn age(time_ms: u64) -> String {
    let elapsed = (UNIX_EPOCH + Duration::from_millis(time_ms)).elapsed().unwrap_or_default();
    match elapsed.as_secs() / 60 {
        0 => "now".into(),
        minutes @ ..60 => format!("{minutes}m ago"),
        minutes @ ..1440 => format!("{}h ago", minutes / 60),
        minutes => format!("{}d ago", minutes / 1440),
    }
}

pub const MODES: [(Mode, &str); 5] = [
    (Mode::Plan, "reads only"),
    (Mode::Ask, "asks before edits and commands"),
    (Mode::Edits, "edits freely, asks before commands"),
    (Mode::Auto, "edits freely, runs commands in the sandbox"),
    (Mode::Yes, "allows everything, with no sandbox"),
];

/// What follows `streamed` in a `whole` reply, if it starts with that. White space may differ, since
/// nothing parts the deltas of two blocks.
pub fn after_streamed<'a>(whole: &'a str, streamed: &str) -> Option<&'a str> {
    whole.strip_prefix(streamed).or_else(|| {
        let mut visible = streamed.chars().filter(|character| !character.is_whitespace());
        let rest = visible.try_fold(whole, |rest, next| rest.trim_start().strip_prefix(next))?;
        Some(rest.strip_prefix('\n').filter(|_| streamed.ends_with('\n')).unwrap_or(rest))
    })
}
