//! Methods about sessions and their runs. A `session_id` may be any unique prefix.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Approval, Decision, Image, Mode, RunStarted, Usage, Variables, is_false};

/// Creates an empty session.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Create {
    /// The absolute path of its working directory.
    pub cwd: PathBuf,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Created {
    pub session_id: String,
}

/// Describes one session.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Get {
    pub session_id: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SessionInfo {
    pub session_id: String,
    pub cwd: PathBuf,
    /// The start of its first prompt; empty before there is one.
    pub title: String,
    pub state: SessionState,
    /// When a run last started or ended, in milliseconds since 1970.
    pub updated_ms: u64,
    /// What a `waiting` session asks, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<Approval>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SessionState {
    Idle,
    Running,
    Waiting,
}

impl std::fmt::Display for SessionState {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// Adds up a session's finished runs, for a client that replays only its latest events.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Total {
    pub session_id: String,
    /// Count only the events up to this `seq`.
    pub until: Option<u64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Totals {
    pub turns: u64,
    pub usage: Usage,
    /// The start of the last run that had a model.
    pub last_run: Option<RunStarted>,
}

/// Lists sessions, the last active first. Those of subagents are left out.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct List {
    /// Only the sessions of this working directory.
    pub cwd: Option<PathBuf>,
    /// Only the sessions that hold all these words, or words that start with them.
    pub search: Option<String>,
    pub limit: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Sessions {
    pub sessions: Vec<SessionInfo>,
}

/// Replays a session's stored events, then follows it, in `session.event` notifications.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Subscribe {
    pub session_id: String,
    /// Replay only the events after this `seq`.
    pub after: Option<u64>,
    /// Replay no more than this many of the latest events.
    pub last: Option<u64>,
    /// Leave out live progress other than `retrying`.
    #[serde(default, skip_serializing_if = "is_false")]
    pub quiet: bool,
    /// Send only events of these types, and `caught_up`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub types: Option<Vec<String>>,
}

/// Ends a subscription. Closing the connection does so too.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Unsubscribe {
    pub subscription: u64,
}

/// Starts a run and returns at once. The run is queued if another is going.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Prompt {
    pub session_id: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// If a run is going, give it the text instead of queueing another.
    #[serde(default, skip_serializing_if = "is_false")]
    pub steer: bool,
    #[serde(flatten)]
    pub options: RunOptions,
}

/// Runs a shell command of the user's own, unchecked, and adds it and its output to the
/// conversation.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Shell {
    pub session_id: String,
    pub command: String,
    #[serde(flatten)]
    pub options: RunOptions,
}

/// Starts a run that summarises the conversation.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Compact {
    pub session_id: String,
    /// What the summary should dwell on.
    pub focus: Option<String>,
    #[serde(flatten)]
    pub options: RunOptions,
}

/// What a run takes from its caller. No later run inherits it.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RunOptions {
    /// The whole environment of providers, hooks and tools. Default: the daemon's own.
    pub env: Option<Variables>,
    pub umask: Option<u32>,
    /// `PROVIDER/MODEL`.
    pub model: Option<String>,
    pub mode: Option<Mode>,
    /// Reasoning effort, as the provider names it.
    pub effort: Option<String>,
    /// The most model calls that the run may make. Default: 50.
    pub max_turns: Option<u64>,
    /// Make no more model calls once this many US dollars are spent.
    pub max_cost: Option<f64>,
    /// Ask nobody: a call that needs approval gets an error result.
    pub unattended: bool,
    /// Cancel the run when this connection closes.
    pub cancel_on_disconnect: bool,
    /// More MCP servers, in the form of `mcpServers` in the settings.
    pub mcp_servers: Map<String, Value>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Accepted {
    pub run_id: String,
    /// The run waits for another to end.
    #[serde(default, skip_serializing_if = "is_false")]
    pub queued: bool,
    /// The text went to a run that was already going.
    #[serde(default, skip_serializing_if = "is_false")]
    pub steered: bool,
}

/// Cancels a run, and returns once it has ended.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Cancel {
    pub session_id: String,
    /// Default: the run that is going.
    pub run_id: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Cancelled {
    /// False if there was no such run.
    pub cancelled: bool,
}

/// Copies a session.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Fork {
    pub session_id: String,
}

/// Copies a session without its last prompts, and undoes their `write` and `edit` calls.
/// Nothing is changed if one of those files has changed since.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rewind {
    pub session_id: String,
    /// Default: 1.
    pub prompts: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Rewound {
    pub session_id: String,
    /// The files that were put back or removed.
    pub restored: Vec<PathBuf>,
    /// The earliest prompt that was dropped, as it was typed.
    pub prompt: String,
}

/// Deletes an idle session and those of its subagents.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Remove {
    pub session_id: String,
}

/// Deletes every idle session that has not been active for this long.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Prune {
    pub older_than_ms: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Pruned {
    pub removed: usize,
}

/// Answers a question. The first answer wins; a later one is an error.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    pub session_id: String,
    pub approval_id: String,
    pub decision: Decision,
}
