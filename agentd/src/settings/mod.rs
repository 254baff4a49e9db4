//! The layers of settings that apply to a workspace. Each feature reads its own keys from them.

mod layer;
#[cfg(test)]
pub mod schema;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use anyhow::Result;
use protocol::Locations;
use serde::de::DeserializeOwned;

pub use layer::{Dialect, Layer, Level, SYNTAX};

use crate::{files, paths, workspace::Workspace};

const KEYS: &[&str] = &[
    "$schema",
    "allow",
    "ask",
    "deny",
    "disabledMcpjsonServers",
    "effort",
    "hooks",
    "mcpServers",
    "model",
    "model_aliases",
    "permissions",
    "providers",
];

/// The keys of Claude Code's settings that count here.
pub const CLAUDE_KEYS: &[&str] =
    &["disableAllHooks", "disabledMcpjsonServers", "hooks", "mcpServers", "permissions"];
pub const MCP_FILE: &str = ".mcp.json";
const LOCAL_FILE: &str = "settings.local.json";

static BUILT_IN: LazyLock<Arc<Layer>> = LazyLock::new(|| {
    let text = include_str!("built_in.json").to_owned();
    let layer = Layer::parse("built-in".into(), Level::BuiltIn, Dialect::Own, text);
    Arc::new(layer.expect("the built-in settings are valid"))
});

#[derive(Debug)]
pub struct Settings {
    /// Lowest first.
    pub layers: Vec<Arc<Layer>>,
    /// The project's `.mcp.json`. It is read once, so the servers that start are those that
    /// were found trusted.
    pub mcp_file: Option<Arc<Layer>>,
}

impl Settings {
    pub fn load(workspace: &Workspace, locations: &Locations) -> Result<Self> {
        use {Dialect::*, Level::*};
        let home = locations.other_agents_home.as_ref();
        let project = |name| Some(workspace.project.join(name));
        let files = [
            (home.map(|home| home.join(".claude/settings.json")), User, Claude),
            (Some(locations.config.join("settings.json")), User, Own),
            (project(".claude/settings.json"), Project, Claude),
            (project(".agent/settings.json"), Project, Own),
            (project(".claude/settings.local.json"), Local, Claude),
            (project(".agent/settings.local.json"), Local, Own),
        ];
        let mut layers = vec![BUILT_IN.clone()];
        for (path, level, dialect) in files {
            // In the home folder, the project's files may be the user's own.
            let Some(path) = path.filter(|path| layers.iter().all(|seen| seen.path != *path))
            else {
                continue;
            };
            layers.extend(Layer::read(path, level, dialect)?.map(Arc::new));
        }
        let mcp_file = Layer::read(workspace.project.join(MCP_FILE), Project, Claude)?;
        Ok(Self { layers, mcp_file: mcp_file.map(Arc::new) })
    }

    /// The layers written for this product, lowest first.
    pub fn own_layers(&self) -> impl DoubleEndedIterator<Item = &Arc<Layer>> {
        self.layers.iter().filter(|layer| layer.dialect == Dialect::Own)
    }

    /// The value of a top-level key in the highest layer that sets it.
    pub fn scalar<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.own_layers().rev().find_map(|layer| layer.get(&[key]).transpose()).transpose()
    }

    /// The object under a top-level key, merged by its own keys.
    pub fn map<T: DeserializeOwned>(&self, key: &str) -> Result<BTreeMap<String, T>> {
        let mut merged = BTreeMap::new();
        for layer in self.own_layers() {
            merged.extend(layer.get::<BTreeMap<_, _>>(&[key])?.unwrap_or_default());
        }
        Ok(merged)
    }

    pub fn notices(&self) -> Vec<String> {
        self.own_layers().flat_map(|layer| layer.unknown_keys(&[], KEYS)).collect()
    }
}

/// Makes git ignore the local settings in `folder`. Returns the `.gitignore` if it had to change.
pub fn keep_local_out_of_git(folder: &Path) -> Result<Option<PathBuf>> {
    let path = folder.join(".gitignore");
    // Git follows no link here, and one that came with a clone may lead anywhere.
    if path.is_symlink() {
        return Ok(None);
    }
    let mut ignored = files::read(&path)?.unwrap_or_default();
    let is_listed = |line: &str| line.trim().trim_start_matches('/') == LOCAL_FILE;
    if String::from_utf8_lossy(&ignored).lines().any(is_listed) {
        return Ok(None);
    }
    let gap = if ignored.last().is_some_and(|last| *last != b'\n') { "\n" } else { "" };
    ignored.extend(format!("{gap}{LOCAL_FILE}\n").bytes());
    files::replace(&paths::real(&path)?, &ignored, 0o644)?;
    Ok(Some(path))
}
