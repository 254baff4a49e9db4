//! The servers that the settings, `.mcp.json` and a run's caller declare, as they are written.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::settings::{Dialect, Layer, Level, MCP_FILE, Settings};

pub const KEY: &str = "mcpServers";
const ENTRY_KEYS: &[&str] = &[
    "args",
    "command",
    "cwd",
    "description",
    "disabled",
    "env",
    "headers",
    "timeout",
    "type",
    "url",
];

/// By name, so that the order of the tools never depends on that of the files.
#[derive(Default)]
pub struct Declarations {
    pub servers: BTreeMap<String, Declaration>,
    pub notices: Vec<String>,
}

pub struct Declaration {
    /// An error names the file and the line.
    pub entry: Result<Entry>,
    /// The highest file that names the server. `None` for one of the run's caller.
    pub path: Option<PathBuf>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, expecting = "an object with \"command\" or \"url\"")]
pub struct Entry {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub command: Option<String>,
    pub args: Option<Vec<Text>>,
    pub cwd: Option<String>,
    pub env: Option<BTreeMap<String, Text>>,
    pub url: Option<String>,
    pub headers: Option<BTreeMap<String, Text>>,
    /// For one call, in milliseconds.
    pub timeout: Option<u64>,
    pub disabled: Option<bool>,
}

/// People write `"PORT": 8080` as often as `"PORT": "8080"`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Text(pub String);

impl TryFrom<Value> for Text {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(text) => Ok(Self(text)),
            Value::Number(_) | Value::Bool(_) => Ok(Self(value.to_string())),
            _ => Err("expected a string"),
        }
    }
}

impl Declarations {
    pub fn load(settings: &Settings) -> Result<Self> {
        let mut found = Self::default();
        for (layer, keys) in sources(settings) {
            found.add_layer(layer, keys)?;
            if layer.path.ends_with(MCP_FILE) {
                for other in &settings.layers {
                    let disabled = other.get::<Vec<String>>(&["disabledMcpjsonServers"])?;
                    disabled.iter().flatten().for_each(|name| found.disable(name, layer));
                }
            }
        }
        Ok(found)
    }

    /// The caller's servers replace any others of their names.
    pub fn add_callers(&mut self, servers: &Map<String, Value>) {
        for (name, value) in servers {
            let declaration = Declaration { entry: Entry::parse(value), path: None };
            self.servers.insert(name.clone(), declaration);
        }
    }

    fn add_layer(&mut self, layer: &Layer, keys: &[&str]) -> Result<()> {
        let names = layer.get::<BTreeMap<String, serde::de::IgnoredAny>>(keys)?;
        for name in names.into_iter().flat_map(BTreeMap::into_keys) {
            let keys = [keys, &[&name]].concat();
            if layer.dialect == Dialect::Own {
                self.notices.extend(layer.unknown_keys(&keys, ENTRY_KEYS));
            }
            let off = || Entry { disabled: Some(true), ..Entry::default() };
            let entry = layer.get(&keys).map(|entry| entry.unwrap_or_else(off));
            let entry = match (entry, self.servers.remove(&name).map(|lower| lower.entry)) {
                (Ok(entry), Some(Ok(lower))) => Ok(entry.over(lower)),
                (entry, _) => entry,
            };
            let path = Some(layer.path.clone());
            self.servers.insert(name, Declaration { entry, path });
        }
        Ok(())
    }

    fn disable(&mut self, name: &str, layer: &Layer) {
        if let Some(Declaration { entry, path: Some(path), .. }) = self.servers.get_mut(name)
            && *path == layer.path
        {
            let known = entry.as_ref().cloned().unwrap_or_default();
            *entry = Ok(Entry { disabled: Some(true), ..known });
        }
    }
}

/// A file, and the keys under which it keeps its servers.
pub type Source<'a> = (&'a Layer, &'static [&'static str]);

/// Lowest first. `.mcp.json` is the lowest of the project's files.
pub fn sources(settings: &Settings) -> Vec<Source<'_>> {
    let mut sources: Vec<Source> =
        settings.layers.iter().map(|layer| (&**layer, &[KEY][..])).collect();
    if let Some(shared) = &settings.mcp_file {
        let place = sources.partition_point(|(layer, _)| layer.level < Level::Project);
        sources.insert(place, (shared, keys_in(shared)));
    }
    sources
}

/// Some files leave out the wrapper.
fn keys_in(shared: &Layer) -> &'static [&'static str] {
    let is_server = |value: &Value| ["command", "url"].iter().any(|key| value[key].is_string());
    let mut values = shared.value.as_object().into_iter().flat_map(Map::values);
    if shared.at(&[KEY]).is_none() && values.any(is_server) { &[] } else { &[KEY] }
}

impl Declaration {
    pub fn is_disabled(&self) -> bool {
        self.entry.as_ref().is_ok_and(|entry| entry.disabled == Some(true))
    }
}

impl Entry {
    pub fn parse(value: &Value) -> Result<Self> {
        serde_path_to_error::deserialize(value).map_err(|error| anyhow!("{error}"))
    }

    /// An entry that says what to run or reach stands alone, so it inherits nobody's secrets.
    /// Any other adjusts the one below it.
    fn over(self, lower: Self) -> Self {
        if self.command.is_some() || self.url.is_some() {
            return self;
        }
        let merge = |upper: Option<BTreeMap<_, _>>, lower: Option<BTreeMap<_, _>>| {
            Some(lower.into_iter().chain(upper).flatten().collect())
        };
        Self {
            kind: self.kind.or(lower.kind),
            args: self.args.or(lower.args),
            cwd: self.cwd.or(lower.cwd),
            env: merge(self.env, lower.env),
            headers: merge(self.headers, lower.headers),
            timeout: self.timeout.or(lower.timeout),
            disabled: self.disabled.or(lower.disabled),
            ..lower
        }
    }
}
