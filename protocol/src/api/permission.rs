//! Methods about what a run may do, and whose settings it may follow.

use std::{fmt, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Mode, Variables, is_false};

/// Says what a run would do with a call. Nothing is run, hooks included.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    pub cwd: PathBuf,
    pub tool: String,
    /// The command of `bash`, the path of a file tool, or the name of a skill or subagent.
    #[serde(default)]
    pub argument: String,
    /// Default: the one that the settings name, or `ask`.
    pub mode: Option<Mode>,
    /// The caller's environment, for `~`. Default: the daemon's own.
    pub env: Option<Variables>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Checked {
    pub decision: Effect,
    /// The mode that the call was judged in.
    pub mode: Mode,
    pub reason: String,
    /// The rule that decided, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The file of that rule.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<PathBuf>,
    /// For `ask`: the rules that would allow the call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suggested_rules: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

/// From the most permissive to the least.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Allow,
    Ask,
    Deny,
}

impl fmt::Display for Effect {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Says what in a project needs the user's trust and why, and grants or withdraws it.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Trust {
    pub cwd: PathBuf,
    /// The `digest` of the status that the user agreed to. It is an error if the project has
    /// changed since.
    pub grant: Option<String>,
    /// Withdraw all trust in the project.
    #[serde(default, skip_serializing_if = "is_false")]
    pub revoke: bool,
    /// The caller's environment. Default: the daemon's own.
    pub env: Option<Variables>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TrustStatus {
    pub project: PathBuf,
    /// False if a run, other than in mode `yes`, would be refused.
    pub trusted: bool,
    /// What waits for trust. A project can be `trusted` and still have some: the `allowed-tools`
    /// of its commands and skills refuse no run, and grant nothing until then.
    pub pending: Vec<Untrusted>,
    /// Stands for `pending`.
    pub digest: String,
}

/// Its text comes from the project: make it printable before showing it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Untrusted {
    pub file: PathBuf,
    /// What the file asks for, such as `hooks.Stop: {"command":"sh done.sh"}`.
    pub what: String,
    /// Why it is not taken for the user's own, such as `the repository has a remote`.
    pub why: String,
}
