//! Methods about the MCP servers of a folder.

use std::{fmt, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Variables;

/// Lists the servers that a run would get, and asks each for its tools. This starts them, unless
/// the project lacks trust.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListServers {
    pub cwd: PathBuf,
    /// The caller's environment. Default: the daemon's own.
    pub env: Option<Variables>,
    pub umask: Option<u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Servers {
    pub servers: Vec<ServerStatus>,
    pub notices: Vec<String>,
}

/// A server as it is declared, without what may be a secret.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ServerInfo {
    pub name: String,
    /// Its command without arguments, or the scheme and host of its URL.
    pub target: String,
    /// The highest file that names it.
    pub path: PathBuf,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ServerStatus {
    #[serde(flatten)]
    pub server: ServerInfo,
    pub health: Health,
    /// As the model and the permission rules name them.
    pub tools: Vec<String>,
    /// Why it has failed, or why some of its tools are left out.
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ready,
    Failed,
    Disabled,
    Untrusted,
}

impl fmt::Display for Health {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Declares a server in a settings file. It is an error if that file has one of this name.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AddServer {
    pub cwd: PathBuf,
    pub name: String,
    /// An entry of `mcpServers`.
    pub server: Value,
    /// Default: `local`.
    pub scope: Option<SettingsScope>,
    /// The caller's environment. Default: the daemon's own.
    pub env: Option<Variables>,
}

/// Removes a server from a settings file or from `.mcp.json`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct RemoveServer {
    pub cwd: PathBuf,
    pub name: String,
    /// Default: the highest file that names it.
    pub scope: Option<SettingsScope>,
    /// The caller's environment. Default: the daemon's own.
    pub env: Option<Variables>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SettingsScope {
    /// This user, in this project.
    Local,
    /// Everyone who works on the project.
    Project,
    /// This user, in every project.
    User,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Edited {
    pub path: PathBuf,
}
