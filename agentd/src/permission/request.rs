//! A call as the engine sees it. All that needs the file system, such as following links, is done
//! here.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use super::{
    path_pattern::normalize,
    rule::UNSANDBOXED,
    shell::{Command, FileUse, Script, Word},
};
use crate::paths;

/// Of the folders that a script may be in when it opens a file.
const MAX_FOLDERS: usize = 16;
const MAX_FILES: usize = 256;

#[derive(Debug)]
pub struct Request {
    /// The tool, or [`UNSANDBOXED`].
    pub tool: String,
    pub needs: Vec<Need>,
}

/// One thing that a call would do. Each is judged on its own.
#[derive(Debug)]
pub enum Need {
    /// The use of the tool at all, with the name of the skill or subagent.
    Call(Option<String>),
    /// The text of a script, for rules that span commands, such as `bash(curl * | sh)`.
    Script(String),
    Command(Command),
    File(Access, Target),
    /// A file that a command names. A rule can forbid it, but it needs none to allow it.
    Mention(Access, Target),
    /// A redirect to a file that only running the script would tell.
    UnknownFile,
    /// Why the script may do more than the other needs say.
    Doubt(&'static str),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Edit,
}

impl Access {
    pub fn of(tool: &str) -> Option<Self> {
        match tool {
            "read" | "glob" | "grep" => Some(Self::Read),
            "edit" | "write" => Some(Self::Edit),
            _ => None,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Target {
    /// Absolute, with no link followed.
    pub named: PathBuf,
    pub real: PathBuf,
}

impl Target {
    /// For a path whose links are resolved already.
    pub fn at(path: &Path) -> Self {
        Self { named: path.to_owned(), real: path.to_owned() }
    }
}

/// What relative paths and `~` start from.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub cwd: &'a Path,
    pub home: Option<&'a str>,
}

impl Request {
    /// An error means that the input is bad, and says how.
    pub fn new(tool: &str, input: &Value, origin: Origin) -> Result<Self> {
        let text = |key| input.get(key).and_then(Value::as_str);
        let needs = match (tool, Access::of(tool)) {
            ("bash" | UNSANDBOXED, _) => {
                let command = text("command").context("bad input: command must be a string")?;
                script_needs(command, origin)
            }
            (_, Some(access)) => {
                vec![Need::File(access, origin.target(paths::named_in(input)?.unwrap_or("."))?)]
            }
            ("skill", _) => vec![Need::Call(text("name").map(Into::into))],
            ("task", _) => vec![Need::Call(text("agent").map(Into::into))],
            _ => vec![Need::Call(None)],
        };
        Ok(Self { tool: tool.to_owned(), needs })
    }
}

impl Origin<'_> {
    pub fn target(&self, path: &str) -> Result<Target> {
        let real = paths::resolve(path, self.cwd, self.home)?;
        let in_home = Path::new(path).strip_prefix("~").ok().zip(self.home);
        let path = in_home.map_or_else(|| path.into(), |(rest, home)| Path::new(home).join(rest));
        Ok(Target { named: normalize(&self.cwd.join(path)), real })
    }
}

fn script_needs(source: &str, origin: Origin) -> Vec<Need> {
    let Script { mut commands, mut files, mut doubt } = Script::parse(source);
    if files.len() > MAX_FILES {
        files.truncate(MAX_FILES);
        doubt = Some("it names too many files");
    }
    if commands.iter().all(|command| command.is_implied) {
        commands.push(Command::default());
    }
    let mut needs = vec![Need::Call(None), Need::Script(source.to_owned())];
    needs.extend(commands.into_iter().map(Need::Command));
    needs.extend(doubt.map(Need::Doubt));

    let (folders, are_all_known) = folders_entered(&files, origin);
    for (usage, word) in files {
        let is_relative = !word.text.starts_with(['/', '~']);
        let folders = &folders[..if is_relative { folders.len() } else { 1 }];
        let targets: Vec<_> = folders.iter().filter_map(|cwd| locate(&word, cwd, origin)).collect();
        let is_known = targets.len() == folders.len() && (are_all_known || !is_relative);
        let need: fn(Target) -> Need = match usage {
            FileUse::Redirected => |target| Need::File(Access::Edit, target),
            FileUse::Read => |target| Need::Mention(Access::Read, target),
            FileUse::Changed => |target| Need::Mention(Access::Edit, target),
            FileUse::Entered => continue,
        };
        needs.extend(targets.into_iter().map(need));
        needs.extend((usage == FileUse::Redirected && !is_known).then_some(Need::UnknownFile));
    }
    needs
}

/// Every folder that the script may be in at some time, since any `cd` may fail or be skipped, and
/// whether that is all of them.
fn folders_entered(files: &[(FileUse, Word)], origin: Origin) -> (Vec<PathBuf>, bool) {
    let mut folders = vec![origin.cwd.to_owned()];
    let mut are_all_known = true;
    for (_, word) in files.iter().filter(|(usage, _)| *usage == FileUse::Entered) {
        if folders.len() > MAX_FOLDERS {
            return (folders, false);
        }
        for from in folders.clone() {
            match locate(word, &from, origin) {
                // The shell undoes `..` by name, and the system by the real parent.
                Some(Target { named, real }) => {
                    for folder in [named, real] {
                        if !folders.contains(&folder) {
                            folders.push(folder);
                        }
                    }
                }
                None => are_all_known = false,
            }
        }
    }
    (folders, are_all_known)
}

fn locate(word: &Word, cwd: &Path, origin: Origin) -> Option<Target> {
    word.is_literal.then(|| Origin { cwd, ..origin }.target(&word.text).ok())?
}
