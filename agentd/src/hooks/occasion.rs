//! What hooks may act on.

use protocol::ToolUse;
use serde_json::Value;

/// As the settings name them. A new event is one more line here, and a call to `Pipeline::fire`.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray, strum::VariantNames,
)]
pub enum Event {
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PostToolUse,
    SubagentStop,
    Stop,
}

#[derive(Clone, Copy)]
pub struct Occasion<'a> {
    pub event: Event,
    pub subject: Subject<'a>,
    /// An object of what else a hook is told. It is made only if one runs.
    pub details: &'a (dyn Fn() -> Value + Sync),
}

/// What a hook's matcher is tried on.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    None,
    Name(&'a str),
    Call(Call<'a>),
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub id: &'a str,
    pub tool: &'a str,
    pub input: &'a Value,
}

impl<'a> From<&'a ToolUse> for Subject<'a> {
    fn from(call: &'a ToolUse) -> Self {
        Self::Call(Call { id: &call.id, tool: &call.name, input: &call.input })
    }
}
