//! One skill, command or agent: its file, and what it is called.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;

use super::{
    catalog::Root,
    definition::{self, Definition},
};
use crate::{files, permission::names, settings::Level, text, workspace::Workspace};

pub const GENERAL_AGENT: &str = "general-purpose";
const GENERAL_DESCRIPTION: &str = "Researches a question or does a self-contained task.";
const GENERAL_BODY: &str = include_str!("general_purpose.md");

#[derive(Clone)]
pub struct Extension {
    pub name: String,
    /// A second name, which counts unless it is ambiguous.
    pub(super) alias: Option<String>,
    pub path: PathBuf,
    pub level: Level,
    pub family: Family,
    pub kind: Kind,
    pub model_invocable: bool,
    pub definition: Arc<Definition>,
}

/// Whose folder a file is in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Own,
    /// `.agents/` and `.codex/`.
    Codex,
    Claude,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Skill,
    Command,
    Agent,
}

impl Extension {
    pub(super) fn new(
        kind: Kind,
        root: &Root,
        folder: &Path,
        path: PathBuf,
        definition: Arc<Definition>,
    ) -> Self {
        let own = if kind == Kind::Skill {
            path.parent().and_then(Path::file_name)
        } else {
            path.file_stem()
        };
        let own = own.unwrap_or_default().to_string_lossy().into_owned();
        let label = definition.name.clone();
        let (name, alias) = match (kind, label) {
            (Kind::Command, _) => {
                let nested = path.strip_prefix(folder).unwrap_or(&path).with_extension("");
                (nested.to_string_lossy().replace('/', ":"), Some(own))
            }
            // Claude Code calls a skill by its folder, and nobody can type a space after a slash.
            (Kind::Skill, Some(label))
                if root.family == Family::Claude || label.contains(char::is_whitespace) =>
            {
                (own, Some(label))
            }
            (_, Some(label)) => (text::single_line(&label, 200), Some(own)),
            (_, None) => (own, None),
        };
        let model_invocable = definition.model_invocable
            && match (kind, root.family) {
                (Kind::Command, family) => family == Family::Claude && definition.is_described,
                (Kind::Skill, Family::Codex) => allows_implicit_invocation(&path),
                _ => true,
            };
        Self {
            name,
            alias,
            path,
            level: root.level,
            family: root.family,
            kind,
            model_invocable,
            definition,
        }
    }

    pub(super) fn general_agent() -> Self {
        let description = GENERAL_DESCRIPTION.into();
        Self {
            name: GENERAL_AGENT.into(),
            alias: None,
            path: "built-in".into(),
            level: Level::BuiltIn,
            family: Family::Own,
            kind: Kind::Agent,
            model_invocable: true,
            definition: Arc::new(Definition { description, ..Definition::default() }),
        }
    }

    /// The text after the front matter, as it is now.
    pub fn body(&self) -> Result<String> {
        match self.level {
            Level::BuiltIn => Ok(GENERAL_BODY.into()),
            _ => definition::read_body(&self.path),
        }
    }

    /// The `PROVIDER/MODEL` that an agent asks for. An alias that maps to nothing asks for none.
    pub fn model<'a>(&'a self, aliases: &'a BTreeMap<String, String>) -> Option<&'a str> {
        let name = self.definition.model.as_deref()?;
        let mapped = aliases.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name));
        mapped.map(|(_, model)| &**model).or(name.contains('/').then_some(name))
    }

    /// Whether an agent is given `tool`. A name that means nothing here gives nothing.
    pub fn may_use(&self, tool: &str) -> bool {
        let Definition { tools, disallowed_tools, permission_mode, .. } = &*self.definition;
        let lists = |entries: &Vec<String>| entries.iter().any(|entry| covers(entry, tool));
        let only_reads = permission_mode.as_deref() == Some("plan");
        tools.as_ref().is_none_or(lists)
            && !lists(disallowed_tools)
            && !(only_reads && matches!(tool, "bash" | "write" | "edit"))
    }

    /// The entries of an agent's `tools` that give the whole tool, whatever their pattern says.
    pub fn ignored_patterns(&self) -> impl Iterator<Item = String> {
        let entries = self.definition.tools.iter().flatten().filter(|_| self.kind == Kind::Agent);
        entries.filter(|entry| entry.contains('(')).map(|entry| {
            let path = self.path.display();
            format!("{path}: the pattern in {entry} is not supported; permission rules decide")
        })
    }

    /// What it asks for that needs the user's trust, in words.
    pub fn claims(&self) -> Option<String> {
        let Definition { allowed_tools, hooks, .. } = &*self.definition;
        let grants = self.kind != Kind::Agent && !allowed_tools.is_empty();
        let rules = grants.then(|| format!("allowed-tools: {}", allowed_tools.join(", ")));
        let hooks = hooks.as_ref().map(|hooks| format!("hooks: {hooks}"));
        rules.into_iter().chain(hooks).reduce(|rules, hooks| format!("{rules}; {hooks}"))
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// Tells the model where the files are that the body refers to.
    pub fn folder_note(&self) -> String {
        format!("This skill's folder: {}", self.folder().display())
    }

    /// What `${NAME}` stands for in the body and in `allowed-tools`.
    pub fn variables<'a>(
        &'a self,
        workspace: &'a Workspace,
        session_id: &'a str,
    ) -> [(&'a str, &'a str); 6] {
        let text = |path: &'a Path| path.to_str().unwrap_or_default();
        let (folder, project) = (text(self.folder()), text(&workspace.project));
        [
            ("AGENT_SKILL_DIR", folder),
            ("CLAUDE_SKILL_DIR", folder),
            ("AGENT_PROJECT_DIR", project),
            ("CLAUDE_PROJECT_DIR", project),
            ("AGENT_SESSION_ID", session_id),
            ("CLAUDE_SESSION_ID", session_id),
        ]
    }
}

/// Whether an entry of a list of tools, such as `Read`, `mcp__db` or `mcp__db__*`, names `tool`.
pub fn covers(entry: &str, tool: &str) -> bool {
    let name = entry.split('(').next().unwrap_or(entry);
    let is_server = |rest: &str| name.starts_with("mcp__") && rest.starts_with("__");
    match name.strip_suffix('*') {
        Some(start) => tool.starts_with(start),
        None => names::own_name(name) == tool || tool.strip_prefix(name).is_some_and(is_server),
    }
}

/// Codex keeps its counterpart of `disable-model-invocation` in a file beside the skill.
fn allows_implicit_invocation(skill: &Path) -> bool {
    let text = files::read_text(&skill.with_file_name("agents/openai.yaml")).ok().flatten();
    let parsed = text.and_then(|text| serde_saphyr::from_str::<serde_json::Value>(&text).ok());
    parsed.is_none_or(|options| options["policy"]["allow_implicit_invocation"] != false)
}
