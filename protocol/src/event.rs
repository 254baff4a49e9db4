//! What happens in a session. Stored events are its only state; live ones are progress.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::IntoDeserializer};
use serde_json::Value;

use crate::{Block, Image, StopReason, ToolResult, Usage, api::SessionState};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Envelope<E = Event> {
    #[serde(flatten)]
    pub event: E,
    /// 1, 2, 3 … per session. Only stored events have one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seq: Option<u64>,
    /// When the event was stored, in milliseconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_ms: Option<u64>,
}

impl<E> Envelope<E> {
    pub fn live(event: E) -> Self {
        Self { event, seq: None, time_ms: None }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    RunStarted(RunStarted),
    UserMessage(UserMessage),
    /// Text for a run that is going. It becomes a `user_message` before the next model call.
    SteeringQueued {
        text: String,
    },
    AssistantMessage(AssistantMessage),
    /// The call passed its checks and is about to run. A refused call has only a result.
    ToolStarted {
        tool_use_id: String,
        name: String,
        input: Value,
    },
    ToolResult(ToolResult),
    ApprovalRequested(Approval),
    ApprovalResolved {
        approval_id: String,
        decision: Decision,
    },
    /// A `task` call opened a child session.
    SubagentStarted {
        tool_use_id: String,
        session_id: String,
        agent: String,
    },
    /// The model, tools or instructions are new, so earlier signed reasoning is void.
    PrefixChanged {
        digest: String,
    },
    /// `summary` now stands for all but the last `kept` messages of the conversation.
    Compacted {
        summary: String,
        kept: usize,
    },
    /// Something that the user should know. The model does not see it.
    Notice {
        text: String,
    },
    RunFinished(RunFinished),

    /// Live only.
    TextDelta {
        text: String,
    },
    /// Live only.
    ReasoningDelta {
        text: String,
    },
    /// Live only. Fast output is thinned.
    ToolOutput {
        tool_use_id: String,
        text: String,
    },
    /// Live only. The model call failed and will be made again: drop its deltas.
    Retrying {
        attempt: u32,
        delay_ms: u64,
        reason: String,
    },
    /// Live only. Older turns are being summarised.
    Compacting,
    /// Live only. An event of the child session of a `task` call.
    SubagentEvent {
        tool_use_id: String,
        event: Box<Event>,
    },
    /// Live only. Another subscriber came or went; `clients` counts all of them.
    ClientsChanged {
        clients: usize,
    },
    /// Live only. The replay is over.
    CaughtUp {
        state: SessionState,
        clients: usize,
    },
    /// An event of a later release.
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

impl Event {
    /// Stands in for a stored event that cannot be read.
    pub fn damaged(seq: u64) -> Self {
        Self::Notice { text: format!("stored event {seq} is damaged and was left out") }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunStarted {
    pub session_id: String,
    pub run_id: String,
    pub mode: Mode,
    /// `PROVIDER/MODEL`. A run of `session.shell` has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context_window: Option<u64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UserMessage {
    /// What the model reads.
    pub text: String,
    /// What the user typed, where a command or a hook made `text` differ from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub typed: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    pub source: Source,
}

impl UserMessage {
    pub fn new(source: Source, text: impl Into<String>) -> Self {
        Self { text: text.into(), source, ..Self::default() }
    }

    pub fn as_typed(&self) -> &str {
        self.typed.as_deref().unwrap_or(&self.text)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    #[default]
    Prompt,
    Steering,
    /// A command that the user ran, with its output.
    Shell,
    /// The loop or a hook, asking the model to go on.
    System,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AssistantMessage {
    pub content: Vec<Block>,
    pub stop_reason: StopReason,
    #[serde(default)]
    pub usage: Usage,
    /// `PROVIDER/MODEL`.
    #[serde(default)]
    pub model: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    pub approval_id: String,
    pub tool_use_id: String,
    pub tool: String,
    pub input: Value,
    /// Why the call needs an answer.
    pub reason: String,
    /// The rules that `always` would save.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,
    /// What the call would change, as a unified diff.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Allow,
    Always,
    Deny,
}

/// The last event of a run. It has no `seq` if the run never left the queue or the disk is full.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunFinished {
    pub run_id: String,
    pub status: Status,
    /// The answer; empty unless the status is `done`.
    pub result: String,
    /// Why there is no answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Model calls, those of subagents and compaction included.
    pub turns: u64,
    pub usage: Usage,
}

impl RunFinished {
    pub fn without_answer(run_id: &str, status: Status, error: impl Into<String>) -> Self {
        Self {
            run_id: run_id.to_owned(),
            status,
            result: String::new(),
            error: Some(error.into()),
            turns: 0,
            usage: Usage::default(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Done,
    Error,
    Cancelled,
    /// The daemon stopped or died.
    Interrupted,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Plan,
    #[default]
    Ask,
    Edits,
    Auto,
    Yes,
}

impl FromStr for Mode {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.into_deserializer())
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}
