//! The `providers` key of the settings.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Result;
use protocol::Usage;
use serde::Deserialize;

use crate::settings::{Layer, Settings};

#[derive(Debug, Clone, Default, Deserialize)]
pub struct Config {
    #[serde(rename = "type")]
    pub kind: Option<Kind>,
    pub command: Option<String>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub context_window: Option<u64>,
    pub max_tokens: Option<u64>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    pub prices: Option<Prices>,
    /// The file that gave `command`.
    #[serde(skip)]
    pub command_origin: Option<Arc<Layer>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Command,
    Anthropic,
    Openai,
    OpenaiResponses,
}

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, Deserialize)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

impl Prices {
    pub fn cost_of(&self, usage: &Usage) -> f64 {
        let read = usage.cache_read_tokens.unwrap_or(0);
        let written = usage.cache_write_tokens.unwrap_or(0);
        let fresh = usage.input_tokens.saturating_sub(read).saturating_sub(written);
        let priced = [
            (fresh, self.input),
            (read, self.cache_read.unwrap_or(self.input)),
            (written, self.cache_write.unwrap_or(self.input)),
            (usage.output_tokens, self.output),
        ];
        priced.iter().map(|(tokens, price)| *tokens as f64 * price).sum::<f64>() / 1e6
    }
}

/// Every declared provider, with its layers merged.
pub fn providers(settings: &Settings) -> Result<BTreeMap<String, Config>> {
    let mut merged = BTreeMap::<String, Config>::new();
    for layer in settings.own_layers() {
        let declared: BTreeMap<String, Config> = layer.get(&["providers"])?.unwrap_or_default();
        for (name, mut upper) in declared {
            upper.command_origin = upper.command.is_some().then(|| layer.clone());
            let lower = merged.remove(&name).unwrap_or_default();
            merged.insert(name, upper.over(lower));
        }
    }
    Ok(merged)
}

impl Config {
    fn over(self, lower: Self) -> Self {
        Self {
            kind: self.kind.or(lower.kind),
            command: self.command.or(lower.command),
            command_origin: self.command_origin.or(lower.command_origin),
            base_url: self.base_url.or(lower.base_url),
            api_key_env: self.api_key_env.or(lower.api_key_env),
            context_window: self.context_window.or(lower.context_window),
            max_tokens: self.max_tokens.or(lower.max_tokens),
            headers: lower.headers.into_iter().chain(self.headers).collect(),
            prices: self.prices.or(lower.prices),
        }
    }
}
