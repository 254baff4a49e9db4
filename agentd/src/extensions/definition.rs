//! What the front matter of a skill, a command or an agent means.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use super::front_matter::{Document, Problem};
use crate::{files, text};

const MAX_FILE_BYTES: u64 = 1 << 20;
/// Of a first paragraph that stands in for a description.
const MAX_SUMMARY_BYTES: usize = 200;

/// Keys that change behaviour in Claude Code and not here.
const UNSUPPORTED_KEYS: &[&str] = &[
    "background",
    "context",
    "effort",
    "isolation",
    "maxTurns",
    "mcpServers",
    "memory",
    "paths",
    "shell",
    "skills",
];

/// Everything but the body, which is read when it is used.
#[derive(Debug, Default)]
pub struct Definition {
    pub name: Option<String>,
    pub description: String,
    /// Whether `description` was written as one, rather than taken from the body.
    pub is_described: bool,
    pub when_to_use: Option<String>,
    pub argument_hint: Option<String>,
    /// Names for the positional arguments.
    pub arguments: Vec<String>,
    pub user_invocable: bool,
    pub model_invocable: bool,
    /// Rules that a command grants for its run.
    pub allowed_tools: Vec<String>,
    /// All that an agent may use. `None` inherits.
    pub tools: Option<Vec<String>>,
    pub disallowed_tools: Vec<String>,
    pub permission_mode: Option<String>,
    pub model: Option<String>,
    /// As under `hooks` in Claude Code's settings.
    pub hooks: Option<Value>,
    pub unsupported_keys: Vec<&'static str>,
    pub doubts: Vec<Problem>,
}

impl Definition {
    pub fn read(path: &Path) -> Result<Self> {
        with_document(path, |document| {
            let described = document.text("description");
            ensure!(
                described.is_some() || !document.body.trim().is_empty(),
                "{}:1: the file is empty",
                path.display()
            );
            // A link in a cloned repository must not put the start of a key file into the prompt.
            ensure!(
                document.has_front_matter || super::is_markdown(&path.canonicalize()?),
                "{}:1: this links to a file that is not Markdown",
                path.display()
            );
            let list = |key| document.list(key).unwrap_or_default();
            Ok(Self {
                name: document.text("name"),
                is_described: described.is_some(),
                description: described.unwrap_or_else(|| summary(document.body)),
                when_to_use: document.text("when_to_use"),
                argument_hint: document.text("argument-hint"),
                arguments: list("arguments"),
                user_invocable: document.flag("user-invocable") != Some(false),
                model_invocable: document.flag("disable-model-invocation") != Some(true),
                allowed_tools: list("allowed-tools"),
                tools: document.list("tools").filter(|tools| !tools.iter().any(|one| one == "*")),
                disallowed_tools: list("disallowed-tools"),
                permission_mode: document.text("permissionMode"),
                model: document.text("model").filter(|model| model != "inherit"),
                hooks: document.get("hooks").cloned(),
                unsupported_keys: (UNSUPPORTED_KEYS.iter().copied())
                    .filter(|key| document.has(key))
                    .collect(),
                doubts: document.doubts,
            })
        })
    }
}

pub fn read_body(path: &Path) -> Result<String> {
    with_document(path, |document| Ok(document.body.to_owned()))
}

fn with_document<T>(path: &Path, read: impl FnOnce(Document) -> Result<T>) -> Result<T> {
    let text = read_markdown(path)?;
    let located = |Problem { line, text }| anyhow!("{}:{line}: {text}", path.display());
    read(Document::parse(&text).map_err(located)?)
}

/// A file that is meant for a prompt, with LF line ends.
pub fn read_markdown(path: &Path) -> Result<String> {
    let name = path.display();
    let metadata = path.metadata().with_context(|| format!("cannot read {name}"))?;
    ensure!(metadata.len() <= MAX_FILE_BYTES, "{name} is over the limit of 1 MB; shorten it");
    let text = files::read_text(path)?.with_context(|| format!("{name} is gone"))?;
    let text =
        if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text };
    match text.find('\0') {
        Some(at) => Err(anyhow!("{name}:{}: this is not text", text[..=at].lines().count())),
        None => Ok(text),
    }
}

/// The first paragraph, or the heading that comes before it.
fn summary(body: &str) -> String {
    let paragraph = body.trim_start().split("\n\n").next().unwrap_or_default();
    let heading = paragraph.strip_prefix('#').and_then(|rest| rest.lines().next());
    let summary = heading.map_or(paragraph, |heading| heading.trim_start_matches('#'));
    text::single_line(summary, MAX_SUMMARY_BYTES)
}
