//! What a project's files ask for: to run a program, to send a key somewhere, or to allow more.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use protocol::digest;
use serde_json::Value;

use super::fingerprint;
use crate::{
    paths,
    process::Environment,
    settings::{Layer, Level, MCP_FILE, Settings},
    workspace::Workspace,
};

pub const SETTINGS_FILES: [&str; 5] = [
    ".agent/settings.json",
    ".agent/settings.local.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    MCP_FILE,
];

/// Each key, and how many levels below it lie the entries that are trusted one by one.
const SENSITIVE: &[(&[&str], usize)] = &[
    (&["providers"], 1),
    (&["hooks"], 2),
    (&["disableAllHooks"], 0),
    (&["env"], 1),
    (&["mcpServers"], 1),
    (&["enableAllProjectMcpServers"], 0),
    (&["enabledMcpjsonServers"], 1),
    (&["allow"], 1),
    (&["permissions", "allow"], 1),
    (&["permissions", "additionalDirectories"], 1),
    (&["permissions", "defaultMode"], 0),
];
const HARMLESS_PROVIDER_KEYS: &[&str] = &["context_window", "max_tokens", "prices"];
const INTERPRETERS: &[&str] = &[".", "bash", "node", "python", "python3", "sh", "source", "zsh"];
const SCRIPT_ENDINGS: &[&str] =
    &[".bash", ".cjs", ".js", ".lua", ".mjs", ".php", ".pl", ".py", ".rb", ".sh", ".ts", ".zsh"];

#[derive(Debug, Clone)]
pub struct Claim {
    pub file: PathBuf,
    pub what: String,
    /// Changes with whatever the user would be agreeing to.
    pub id: String,
}

impl Claim {
    fn new(file: &Path, what: String, content: &str) -> Self {
        let id = digest(format!("{}\0{what}\0{content}", file.display()));
        Self { file: file.to_owned(), what, id }
    }

    /// A claim that stands for all that is in a file.
    pub fn whole(file: &Path, what: impl Into<String>) -> Self {
        Self::new(file, what.into(), &fingerprint::of(file))
    }
}

pub fn of_project(settings: &Settings) -> Vec<Claim> {
    let layers = settings.layers.iter().filter(|layer| layer.level >= Level::Project);
    layers.chain(&settings.mcp_file).flat_map(|layer| of_layer(layer)).collect()
}

pub fn of_layer(layer: &Layer) -> Vec<Claim> {
    let mut entries = Vec::new();
    if layer.path.ends_with(MCP_FILE) && layer.at(&["mcpServers"]).is_none() {
        collect("mcpServers".into(), &layer.value, 1, &mut entries);
    }
    for (keys, depth) in SENSITIVE {
        if let Some(value) = layer.at(keys) {
            collect(keys.join("."), value, *depth, &mut entries);
        }
    }
    entries.retain(|(name, value)| !is_harmless(name, value));
    let claim = |(name, value)| Claim::new(&layer.path, format!("{name}: {value}"), "");
    entries.into_iter().map(claim).collect()
}

fn collect<'a>(name: String, value: &'a Value, depth: usize, found: &mut Vec<(String, &'a Value)>) {
    match value {
        Value::Object(entries) if depth > 0 => {
            for (key, value) in entries {
                collect(format!("{name}.{key}"), value, depth - 1, found);
            }
        }
        Value::Array(items) if depth > 0 => {
            items.iter().for_each(|item| collect(name.clone(), item, depth - 1, found));
        }
        _ => found.push((name, value)),
    }
}

fn is_harmless(name: &str, value: &Value) -> bool {
    match value {
        Value::Object(provider) if name.starts_with("providers.") => {
            provider.keys().all(|key| HARMLESS_PROVIDER_KEYS.contains(&&**key))
        }
        _ if name == "permissions.defaultMode" => {
            matches!(value.as_str(), Some("plan" | "ask" | "default" | "dontAsk"))
        }
        Value::Bool(false) => name == "enableAllProjectMcpServers",
        _ => false,
    }
}

/// The project's files that hooks, providers and MCP servers name as their program or script.
pub fn scripts(
    settings: &Settings,
    workspace: &Workspace,
    environment: &Environment,
) -> Vec<PathBuf> {
    let layers = settings.layers.iter().chain(&settings.mcp_file);
    let mut commands: Vec<&str> = environment.get("AGENT_MODEL_CMD").into_iter().collect();
    layers.for_each(|layer| find_commands(&layer.value, &mut commands));

    let (mut found, folders) = (Vec::new(), BTreeSet::from([&workspace.project, &workspace.cwd]));
    for words in commands.into_iter().filter_map(shlex::split) {
        for (index, word) in words.iter().enumerate() {
            let word = word.trim_end_matches(';');
            let before = index.checked_sub(1).map_or("exec", |before| &words[before]);
            let is_program = match before {
                "exec" | "&&" | "||" | "|" => word.contains('/'),
                _ => INTERPRETERS.contains(&before) && !word.starts_with('-'),
            };
            if is_program || SCRIPT_ENDINGS.iter().any(|ending| word.ends_with(ending)) {
                // A variable at the start is taken for the project's folder.
                let variable = word.split_once('/').filter(|_| word.starts_with('$'));
                let path = variable.map_or(word, |(_, rest)| rest);
                for named in folders.iter().map(|folder| folder.join(path)) {
                    // A link can be replaced, and a script that is missing can be made.
                    found.extend(
                        paths::real(&named).into_iter().chain([named.components().collect()]),
                    );
                }
            }
        }
    }
    found.retain(|path| path.starts_with(&workspace.project) && !path.is_dir());
    found.sort();
    found.dedup();
    found
}

fn find_commands<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    match value {
        Value::Object(entries) => {
            let arguments = value["args"].as_array().into_iter().flatten();
            found.extend(arguments.chain([&value["command"]]).filter_map(Value::as_str));
            entries.values().for_each(|value| find_commands(value, found));
        }
        Value::Array(items) => items.iter().for_each(|item| find_commands(item, found)),
        _ => {}
    }
}
