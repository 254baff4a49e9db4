//! One rule, such as `bash(git *)`, in this product's spelling or in Claude Code's.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use protocol::api::Effect;

use super::{
    command_pattern::{CommandPattern, wildcard},
    names,
    path_pattern::{Anchors, PathPattern},
    request::{Access, Target},
    shell::Command,
};

/// Rules of this name are about a command that asks to leave the sandbox.
pub const UNSANDBOXED: &str = "unsandboxed";

#[derive(Debug)]
pub struct Rule {
    pub effect: Effect,
    pub text: String,
    pub file: PathBuf,
    /// Our name for the tool, which may hold `*`.
    pub tool: String,
    specifier: Specifier,
}

#[derive(Debug)]
enum Specifier {
    Everything,
    Command(CommandPattern),
    Path(PathPattern),
    /// Of a skill or a subagent.
    Name(String),
}

impl Rule {
    pub fn parse(text: &str, effect: Effect, file: &Path, anchors: &Anchors) -> Result<Self> {
        let text = text.trim();
        let (name, inside) = match text.split_once('(') {
            Some((name, rest)) => {
                (name.trim_end(), rest.strip_suffix(')').context("it must end with \")\"")?)
            }
            None => (text, "*"),
        };
        let is_name = |c: char| c.is_alphanumeric() || "_-.*".contains(c);
        ensure!(
            !name.is_empty() && name.chars().all(is_name),
            "write TOOL or TOOL(PATTERN), such as bash(git *)"
        );
        let tool = names::own_name(name).to_owned();
        let restricts = effect != Effect::Allow;
        let server = tool.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"));
        ensure!(
            restricts || !tool.contains('*') || server.is_some_and(|(name, _)| !name.contains('*')),
            "an allow rule must name its tool, or the server of its tools"
        );
        let specifier = match (&*tool, inside.trim()) {
            (_, "") => anyhow::bail!("its parentheses are empty"),
            (_, "*") => Specifier::Everything,
            ("bash" | UNSANDBOXED, pattern) => Specifier::Command(CommandPattern::new(pattern)),
            (_, pattern) if Access::of(&tool).is_some() => {
                let is_slash_absolute = anchors.is_slash_absolute && name == tool;
                let anchors = Anchors { is_slash_absolute, ..*anchors };
                Specifier::Path(PathPattern::new(pattern, restricts, &anchors)?)
            }
            (_, pattern) => Specifier::Name(pattern.to_owned()),
        };
        Ok(Self { effect, text: text.to_owned(), file: file.to_owned(), tool, specifier })
    }

    pub fn restricts(&self) -> bool {
        self.effect != Effect::Allow
    }

    pub fn has_pattern(&self) -> bool {
        !matches!(self.specifier, Specifier::Everything)
    }

    /// Whether it is about this tool. `mcp__db` is about every tool of that server.
    pub fn names(&self, tool: &str) -> bool {
        let is_server = self.tool.starts_with("mcp__")
            && tool.strip_prefix(&self.tool).is_some_and(|rest| rest.starts_with("__"));
        is_server || wildcard(&self.tool, tool)
    }

    /// For a call that has no command or path. `name` is that of a skill or subagent.
    pub fn matches_call(&self, tool: &str, name: Option<&str>) -> bool {
        self.names(tool)
            && match (&self.specifier, name) {
                (Specifier::Everything, _) => true,
                (Specifier::Name(pattern), Some(name)) => {
                    wildcard(pattern.trim_end_matches(" *").trim_end_matches(":*"), name)
                }
                // A pattern that cannot be applied allows nothing and forbids everything.
                (Specifier::Name(_), None) => self.restricts(),
                _ => false,
            }
    }

    /// `tool` is `bash` or [`UNSANDBOXED`]. What forbids the first forbids the second.
    pub fn matches_command(&self, tool: &str, command: &Command) -> bool {
        self.binds_command(tool)
            && match &self.specifier {
                Specifier::Command(pattern) if self.restricts() => pattern.catches(command),
                Specifier::Command(pattern) => pattern.covers(command),
                _ => true,
            }
    }

    /// The pattern of a `deny` or `ask` rule about commands.
    pub fn forbidden_commands(&self, tool: &str) -> Option<&CommandPattern> {
        match &self.specifier {
            Specifier::Command(pattern) if self.restricts() && self.binds_command(tool) => {
                Some(pattern)
            }
            _ => None,
        }
    }

    pub fn binds_command(&self, tool: &str) -> bool {
        self.names(tool) || self.restricts() && self.names("bash")
    }

    /// A `read` rule binds every tool that reads, and an `edit` rule every one that writes.
    pub fn binds_file(&self, tool: &str, access: Access) -> bool {
        tool != "bash" && self.names(tool)
            || match (&*self.tool, access) {
                ("read", Access::Read) | ("edit", Access::Edit) => true,
                // An edit shows what is in the file.
                ("read", Access::Edit) => self.effect == Effect::Deny && self.has_pattern(),
                ("write", Access::Edit) => tool == "bash" || self.restricts() && self.has_pattern(),
                _ => false,
            }
    }

    /// Texts of which every path that it is about holds one.
    pub fn clues(&self) -> Vec<&str> {
        match &self.specifier {
            Specifier::Path(pattern) => pattern.clues.iter().map(String::as_str).collect(),
            _ => vec![""],
        }
    }

    pub fn matches_file(&self, tool: &str, access: Access, target: &Target) -> bool {
        match &self.specifier {
            _ if !self.binds_file(tool, access) => false,
            Specifier::Everything => true,
            Specifier::Path(pattern) => {
                let matches = |path| pattern.matches(path).unwrap_or(self.restricts());
                matches(&target.real)
                    || self.restricts() && target.named != target.real && matches(&target.named)
            }
            _ => false,
        }
    }
}
