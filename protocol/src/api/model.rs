//! Methods about models.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Variables;

/// Lists the models that a run in `cwd` could use. It calls none.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListModels {
    pub cwd: PathBuf,
    /// Default: the daemon's own.
    pub env: Option<Variables>,
    /// A `PROVIDER/MODEL` to take as the default, as a run's `model` would.
    pub model: Option<String>,
    /// Also ask each usable provider's server for its models, which can take a few seconds.
    /// Without it, nothing touches the network.
    #[serde(default)]
    pub probe: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Models {
    /// The `PROVIDER/MODEL` that a run would use, if any is set up.
    pub default: Option<String>,
    /// Why a run could not start, and how to fix it.
    pub problem: Option<String>,
    pub models: Vec<ModelInfo>,
    pub providers: Vec<ProviderInfo>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ModelInfo {
    /// `PROVIDER/MODEL`.
    pub name: String,
    pub context_window: Option<u64>,
    /// US dollars for a million tokens.
    pub input_price: Option<f64>,
    pub output_price: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ProviderInfo {
    pub name: String,
    /// The variable that holds its key.
    pub api_key_env: Option<String>,
    /// Why it cannot be used, or why its server listed nothing.
    pub problem: Option<String>,
}
