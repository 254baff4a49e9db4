//! What a set-up made for another agent asks for and does not get here.

use std::path::PathBuf;

use serde_json::{Map, Value};

use crate::{
    extensions::{self, Extension, Kind},
    hooks::Hooks,
    permission,
    scope::Scope,
    settings::{CLAUDE_KEYS, Dialect, MCP_FILE},
};

/// In the project's folder or the home folder.
const FOREIGN_FILES: [&str; 7] = [
    ".claude.json",
    ".claude/output-styles",
    ".claude/plugins",
    ".codex/agents",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".codex/rules",
];

pub fn list(scope: &Scope, passed_over: &[PathBuf]) -> Vec<String> {
    let mut found = Vec::new();
    for layer in scope.settings.layers.iter().filter(|layer| layer.dialect == Dialect::Claude) {
        for (parent, known) in [(&[][..], CLAUDE_KEYS), (&["permissions"], permission::KEYS)] {
            let keys = layer.at(parent).and_then(Value::as_object).into_iter().flat_map(Map::keys);
            for key in keys.filter(|key| *key != "$schema" && !known.contains(&key.as_str())) {
                let place = layer.place(&[parent, &[key]].concat());
                found.push(format!("{place}: the setting \"{key}\" is not supported"));
            }
        }
    }
    found.extend(scope.hooks.unsupported.iter().cloned());

    for extension in scope.catalog.iter() {
        found.extend(extension.ignored_patterns());
        if let Some(hooks) = &extension.definition.hooks {
            let tried = Hooks::default().adopt(&extension.path, extension.level, hooks, None);
            found.extend(tried.unwrap_or_else(|error| vec![format!("{error:#}")]));
        }
        let gaps = gaps_of(extension, scope).into_iter();
        found.extend(gaps.map(|gap| format!("{}: {gap}", extension.path.display())));
    }
    found.extend(passed_over.iter().map(|path| {
        format!("{}: not read, since AGENTS.md is; import it there with @", path.display())
    }));
    let folders = scope.locations.other_agents_home.iter().chain([&scope.workspace.project]);
    let files = folders.flat_map(|folder| FOREIGN_FILES.map(|name| folder.join(name)));
    found.extend(
        files.filter(|path| path.exists()).map(|path| format!("{}: not read", path.display())),
    );
    found.extend(beyond_the_project(scope));
    found
}

/// Settings count only in the project's folder, so a nearer `.claude/` hides a guard above it.
fn beyond_the_project(scope: &Scope) -> impl Iterator<Item = String> {
    let project = &scope.workspace.project;
    let folders = scope.workspace.folders_upwards().filter(move |folder| folder != project);
    let names = [".agent/settings.json", ".claude/settings.json", MCP_FILE];
    let files = folders.flat_map(move |folder| names.map(|name| folder.join(name)));
    let is_read = |path: &PathBuf| scope.settings.layers.iter().any(|layer| layer.path == *path);
    files.filter(move |path| path.is_file() && !is_read(path)).map(|path| {
        format!("{}: not read, since the project's folder is {}", path.display(), project.display())
    })
}

fn gaps_of(extension: &Extension, scope: &Scope) -> Vec<String> {
    let definition = &extension.definition;
    let is_agent = extension.kind == Kind::Agent;
    let mut keys = definition.unsupported_keys.clone();
    if definition.permission_mode.as_deref().is_some_and(|mode| !matches!(mode, "plan" | "default"))
    {
        keys.push("permissionMode");
    }
    if !is_agent && definition.model.is_some() {
        keys.push("model");
    }
    let mut gaps: Vec<_> = keys.iter().map(|key| format!("\"{key}\" is not supported")).collect();
    if !is_agent {
        return gaps;
    }
    if let Some(model) = &definition.model
        && extension.model(&scope.model_aliases).is_none()
    {
        gaps.push(format!("\"model_aliases\" has no \"{model}\", so it inherits the model"));
    }
    let is_real = |entry: &&str| {
        entry.starts_with("mcp__")
            || scope.shared.tool_names.iter().any(|tool| extensions::covers(entry, tool))
    };
    let entries = definition.tools.iter().flatten().map(String::as_str);
    let unknown: Vec<_> = entries.filter(|entry| !is_real(entry)).collect();
    if !unknown.is_empty() {
        gaps.push(format!("these tools do not exist here: {}", unknown.join(", ")));
    }
    gaps
}
