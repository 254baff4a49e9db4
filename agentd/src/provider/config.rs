//! The `providers` key of the settings.

use std::{collections::BTreeMap, num::NonZeroU64, sync::Arc, time::Duration};

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{kind::Kind, prices::Prices};
use crate::settings::{Layer, Level, Settings};

const KEYS: &[&str] = &[
    "api_key_env",
    "base_url",
    "body",
    "command",
    "context_window",
    "headers",
    "idle_timeout",
    "max_tokens",
    "prices",
    "retries",
    "type",
];
const PRICE_KEYS: &[&str] = &["cache_read", "cache_write", "input", "output"];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Config {
    #[serde(rename = "type")]
    pub kind: Option<Kind>,
    pub command: Option<String>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub context_window: Option<NonZeroU64>,
    pub max_tokens: Option<NonZeroU64>,
    pub idle_timeout: Option<Seconds>,
    pub retries: Option<u8>,
    pub headers: BTreeMap<String, String>,
    /// Fields that are laid over each request's own.
    pub body: Map<String, Value>,
    prices: BTreeMap<String, Dollars>,
    /// The file that gave `command`.
    #[serde(skip)]
    pub command_origin: Option<Arc<Layer>>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Seconds(pub Duration);

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        let duration = Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
        duration.map(Self).ok_or("expected a number of seconds above 0")
    }
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
struct Dollars(f64);

impl TryFrom<f64> for Dollars {
    type Error = &'static str;

    fn try_from(price: f64) -> Result<Self, Self::Error> {
        (price >= 0.0).then_some(Self(price)).ok_or("a price cannot be negative")
    }
}

/// Every declared provider, with its layers merged.
pub fn providers(settings: &Settings) -> Result<BTreeMap<String, Config>> {
    let mut merged = BTreeMap::<String, Config>::new();
    for layer in settings.own_layers().rev() {
        let declared: BTreeMap<String, Config> = layer.get(&["providers"])?.unwrap_or_default();
        for (name, mut lower) in declared {
            lower.command_origin = lower.command.is_some().then(|| layer.clone());
            let upper = merged.entry(name).or_default();
            // A provider with a type of its own must not be given the built-in one's key.
            if layer.level != Level::BuiltIn || upper.kind.is_none() {
                *upper = std::mem::take(upper).over(lower);
            }
        }
    }
    Ok(merged)
}

/// A notice for each key of a provider that means nothing.
pub fn notices(settings: &Settings) -> Vec<String> {
    let mut notices = Vec::new();
    for layer in settings.own_layers() {
        let declared = layer.at(&["providers"]).and_then(Value::as_object);
        for name in declared.into_iter().flat_map(Map::keys) {
            notices.extend(layer.unknown_keys(&["providers", name], KEYS));
            notices.extend(layer.unknown_keys(&["providers", name, "prices"], PRICE_KEYS));
        }
    }
    notices
}

impl Config {
    /// The declared prices, with `known` ones for an input or output price that is left out.
    pub fn prices(&self, known: Option<Prices>) -> Option<Prices> {
        if self.prices.is_empty() {
            return known;
        }
        let declared = |key| self.prices.get(key).map(|price: &Dollars| price.0);
        let input = declared("input").or(known.map(|known| known.input))?;
        Some(Prices {
            input,
            output: declared("output").or(known.map(|known| known.output))?,
            cache_read: declared("cache_read").unwrap_or(input),
            cache_write: declared("cache_write").unwrap_or(input),
            surcharge: None,
        })
    }

    fn over(self, lower: Self) -> Self {
        // The names of headers match in any case.
        let headers = lower.headers.into_iter().chain(self.headers);
        Self {
            kind: self.kind.or(lower.kind),
            command: self.command.or(lower.command),
            command_origin: self.command_origin.or(lower.command_origin),
            base_url: self.base_url.or(lower.base_url),
            api_key_env: self.api_key_env.or(lower.api_key_env),
            context_window: self.context_window.or(lower.context_window),
            max_tokens: self.max_tokens.or(lower.max_tokens),
            idle_timeout: self.idle_timeout.or(lower.idle_timeout),
            retries: self.retries.or(lower.retries),
            headers: headers.map(|(name, value)| (name.to_lowercase(), value)).collect(),
            body: lower.body.into_iter().chain(self.body).collect(),
            prices: lower.prices.into_iter().chain(self.prices).collect(),
        }
    }
}

#[test]
fn the_schema_has_every_key() {
    use crate::settings::schema::assert_describes;
    assert_describes("/$defs/provider", KEYS);
    assert_describes("/$defs/provider/properties/prices", PRICE_KEYS);
}
