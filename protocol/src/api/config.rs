//! What is in force in a folder, and how to start a set-up of one's own.

use std::{collections::BTreeMap, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ServerInfo;
use crate::{Mode, Variables};

/// Describes what a run in a folder would be given. It runs nothing, and needs no trust.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Config {
    pub cwd: PathBuf,
    /// The caller's environment. Default: the daemon's own.
    pub env: Option<Variables>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Configuration {
    /// The folder whose `.agent/` and `.claude/` apply.
    pub project: PathBuf,
    /// The layers, merged. Values that may be secrets are masked.
    pub settings: Value,
    /// The settings files that were read, lowest first.
    pub files: Vec<PathBuf>,
    /// The file that gave each value of `settings`, by JSON pointer.
    pub origins: BTreeMap<String, PathBuf>,
    pub skills: Vec<Extension>,
    /// A command hides a skill of the same name from `/NAME`.
    pub commands: Vec<Extension>,
    pub agents: Vec<Extension>,
    /// The files that go into the system prompt, in order.
    pub instructions: Vec<PathBuf>,
    /// In the order in which they run.
    pub hooks: Vec<HookInfo>,
    pub mcp_servers: Vec<ServerInfo>,
    /// That of a run that names none.
    pub mode: Mode,
    /// What is wrong, each with its file: a run would say the same.
    pub notices: Vec<String>,
    /// What was written for another agent and has no effect here, each with its file.
    pub unsupported: Vec<String>,
}

impl Configuration {
    /// What the user can type after a slash, by name.
    pub fn slash_commands(&self) -> Vec<&Extension> {
        let all = self.skills.iter().chain(&self.commands).filter(|one| one.user_invocable);
        all.map(|one| (&one.name, one)).collect::<BTreeMap<_, _>>().into_values().collect()
    }
}

/// A skill, a command or an agent.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Extension {
    pub name: String,
    pub description: String,
    /// Its Markdown file, or `built-in`.
    pub path: PathBuf,
    /// What to type after `/NAME`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub argument_hint: Option<String>,
    /// All that an agent may use, as its file lists them. Without this it has its parent's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<String>>,
    /// The rules that `/NAME` grants for its run, once its file is trusted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allowed_tools: Vec<String>,
    /// Whether `/NAME` sends it.
    pub user_invocable: bool,
    /// Whether the model is told of it and may use it.
    pub model_invocable: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct HookInfo {
    pub event: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matcher: Option<String>,
    pub command: String,
    pub path: PathBuf,
}

/// Writes a small commented `.agent/`. A file that exists is left as it is.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Init {
    pub cwd: PathBuf,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Initialised {
    /// The `.agent/` folder.
    pub folder: PathBuf,
    /// The files that were created or added to.
    pub written: Vec<PathBuf>,
}
