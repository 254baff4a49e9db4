//! Methods about the daemon itself. They stay the same across protocol versions, so that any
//! client can recognise and stop any daemon.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Says who the daemon is.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Hello {
    /// The caller's name, for the log.
    pub client: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    pub protocol: u32,
    pub version: String,
    pub pid: u32,
    /// Tells two builds of one version apart.
    pub build: Option<String>,
    #[serde(default)]
    pub socket: PathBuf,
}

/// Stops the daemon. Runs that are going end as `interrupted`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Stop {
    /// Refuse if there is a run or a subscriber.
    #[serde(default)]
    pub if_idle: bool,
}

/// Returns this API as an OpenRPC document.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Discover {}
