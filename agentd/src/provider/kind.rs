//! The types of provider.

use serde::Deserialize;

use super::remote::{Wire, anthropic, chat, responses};
use crate::text;

/// A new protocol is one more line here.
const KINDS: &[(&str, Kind)] = &[
    ("command", Kind::Command),
    ("anthropic", Kind::Remote(&anthropic::Anthropic)),
    ("openai", Kind::Remote(&chat::Chat)),
    ("openai-responses", Kind::Remote(&responses::Responses)),
];

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub enum Kind {
    Command,
    Remote(&'static dyn Wire),
}

impl TryFrom<String> for Kind {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let found = KINDS.iter().find(|(known, _)| *known == name);
        found.map(|(_, kind)| *kind).ok_or_else(|| {
            let choices = text::choices(&name, KINDS.iter().map(|(known, _)| *known));
            format!("there is no type \"{name}\"; {choices}")
        })
    }
}
