//! Hooks: the user's programs, run at set points of a run. They are written in two forms, ours and
//! Claude Code's; the form decides what a hook is told and how its reply is read, and nothing else.

mod config;
mod flat;
mod matcher;
mod nested;
mod occasion;
mod runner;
mod shell;

use std::{sync::Arc, time::Duration};

use protocol::Mode;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

pub use config::Hooks;
pub use occasion::{Call, Event, Occasion, Subject};

use crate::{process::Environment, settings::Layer, workspace::Workspace};
use matcher::Matcher;

#[derive(Clone)]
pub struct Hook {
    pub event: Event,
    pub command: String,
    /// The file that declares it.
    pub layer: Arc<Layer>,
    pub matcher: Matcher,
    form: Form,
    /// With these, `command` is a program and no shell is used.
    arguments: Option<Vec<String>>,
    /// A permission rule that a call must match.
    condition: Option<String>,
    timeout: Duration,
    /// Nothing waits for it, and its reply is not read.
    is_async: bool,
    /// The agent whose front matter declares it, and in whose loops alone it runs.
    agent: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Flat,
    Nested,
}

/// The loop in which an occasion arises.
pub struct Site<'a> {
    pub workspace: &'a Workspace,
    pub environment: &'a Environment,
    pub cancel: &'a CancellationToken,
    pub mode: Mode,
    /// Of the session that the user started.
    pub session_id: &'a str,
    /// A subagent's name and the id of its own session.
    pub subagent: Option<(&'a str, &'a str)>,
    /// Whether a call matches a permission rule.
    pub matches_rule: &'a (dyn Fn(&str, Call) -> bool + Sync),
}

/// What one hook asks for, or all those of an occasion.
#[derive(Debug, Default, PartialEq)]
pub struct Verdict {
    /// Why the call, the prompt or the stop may not go ahead.
    pub block: Option<String>,
    pub advice: Advice,
    /// What the call is to run with instead.
    pub input: Option<Value>,
    /// For the model.
    pub additions: Vec<String>,
    /// For the user.
    pub notices: Vec<String>,
    /// Why the whole run is to end.
    pub halt: Option<String>,
}

/// What a hook says of a call that it does not block. The greater wins.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Advice {
    #[default]
    None,
    /// Skips a question, unless a rule raised it or the call would leave the sandbox.
    Allow,
    /// Raises a question, with this reason.
    Ask(String),
}

/// How a hook's process ended.
struct Finished {
    code: i32,
    stdout: String,
    stderr: String,
}
