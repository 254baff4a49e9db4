//! The instruction files that go into the system prompt, with what they import.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use protocol::Locations;

use super::{
    definition::read_markdown,
    front_matter::Document,
    markdown,
    scan::{Wanted, scan},
};
use crate::{paths, workspace::Workspace};

const MAX_IMPORT_HOPS: usize = 4;
const MAX_TOTAL_BYTES: usize = 2 << 20;

/// Of these, a folder's first that has text counts.
const MAIN_FILES: [&str; 4] = ["AGENTS.override.md", "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"];

#[derive(Default)]
pub struct Instructions {
    /// Each file with its text, the most general first.
    pub files: Vec<(PathBuf, String)>,
    /// The `CLAUDE.md` files that gave way to an `AGENTS.md`, and that nothing imports.
    pub passed_over: Vec<PathBuf>,
    pub notices: Vec<String>,
}

/// Why a project's file (the first) may not import or link to another (by its real path).
pub type Objection<'a> = &'a dyn Fn(&Path, &Path) -> Option<String>;

/// `home` is what `@~/` stands for.
pub fn load(
    workspace: &Workspace,
    locations: &Locations,
    home: Option<&str>,
    objection: Objection,
) -> Instructions {
    let mut loader = Loader {
        home,
        objection: &|_, _| None,
        seen: HashSet::new(),
        bytes: 0,
        loaded: Instructions::default(),
    };
    let others = locations.other_agents_home.as_deref();
    let own = ["AGENTS.md", "CLAUDE.md"].map(|name| locations.config.join(name));
    let foreign =
        others.map(|home| [".claude/CLAUDE.md", ".codex/AGENTS.md"].map(|n| home.join(n)));
    loader.first_of(own.into_iter().chain(foreign.into_iter().flatten()));
    others.into_iter().for_each(|home| loader.rules(home));

    loader.objection = objection;
    for folder in workspace.folders_upwards().collect::<Vec<_>>().into_iter().rev() {
        loader.first_of(MAIN_FILES.iter().map(|name| folder.join(name)));
        loader.rules(folder);
        loader.add(&folder.join("CLAUDE.local.md"));
    }
    let Loader { mut loaded, seen, .. } = loader;
    loaded.passed_over.retain(|path| path.canonicalize().is_ok_and(|real| !seen.contains(&real)));
    loaded
}

struct Loader<'a> {
    home: Option<&'a str>,
    objection: Objection<'a>,
    /// Real paths.
    seen: HashSet<PathBuf>,
    bytes: usize,
    loaded: Instructions,
}

impl Loader<'_> {
    fn first_of(&mut self, mut candidates: impl Iterator<Item = PathBuf>) {
        if candidates.any(|path| self.add(&path)) {
            let others = candidates.filter(|path| path.ends_with("CLAUDE.md") && path.is_file());
            self.loaded.passed_over.extend(others);
        }
    }

    /// Claude Code's `.claude/rules/`. A rule for certain paths is only pointed to.
    fn rules(&mut self, folder: &Path) {
        let found = scan(&folder.join(".claude/rules"), Wanted::Markdown, &mut self.loaded.notices);
        for (path, _) in found {
            let Some(text) = self.read(&path, &path) else { continue };
            let document = Document::parse(&text).ok();
            let text = match document.as_ref().and_then(|document| document.text("paths")) {
                Some(paths) => format!("Read this file before you work on {paths}."),
                None => document.map_or(&*text, |document| document.body).to_owned(),
            };
            self.include(&path, &text, 0);
        }
    }

    /// Returns whether the file has text.
    fn add(&mut self, path: &Path) -> bool {
        self.read(path, path).is_some_and(|text| self.include(path, &text, 0))
    }

    /// `source` is the file that asks for `path`.
    fn read(&mut self, source: &Path, path: &Path) -> Option<String> {
        let real = path.is_file().then(|| path.canonicalize().ok())??;
        if !self.seen.insert(real.clone()) {
            return None;
        }
        let objection = (real != source).then(|| (self.objection)(source, &real)).flatten();
        let is_full = self.bytes > MAX_TOTAL_BYTES;
        let full = || is_full.then(|| "the instructions are over the limit of 2 MB".to_owned());
        let text = match objection.or_else(full) {
            Some(reason) => {
                Err(format!("{} is left out of the instructions: {reason}", real.display()))
            }
            None => read_markdown(path).map_err(|error| format!("{error:#} (skipped)")),
        };
        text.map_err(|notice| self.loaded.notices.push(notice)).ok()
    }

    fn include(&mut self, path: &Path, text: &str, hops: usize) -> bool {
        let text = without_comments(text);
        if text.trim().is_empty() {
            return false;
        }
        self.bytes += text.len();
        self.loaded.files.push((path.to_owned(), text.trim().to_owned()));
        if hops < MAX_IMPORT_HOPS && text.contains('@') {
            let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
            for mention in markdown::mentions(&text) {
                if let Ok(import) =
                    paths::resolve(mention, real.parent().unwrap_or(&real), self.home)
                    && let Some(text) = self.read(path, &import)
                {
                    self.include(&import, &text, hops + 1);
                }
            }
        }
        true
    }
}

/// Drops the HTML comments that take up whole lines: they are notes for people.
fn without_comments(text: &str) -> String {
    let (mut kept, mut comment) = (String::with_capacity(text.len()), String::new());
    for (line, is_fenced) in markdown::lines(text) {
        if comment.is_empty() && (is_fenced || !line.starts_with("<!--")) {
            kept += line;
        } else if let Some((_, rest)) = line.split_once("-->") {
            comment.clear();
            kept += rest.trim_start();
        } else {
            comment += line;
        }
    }
    kept + &comment
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_closed_comments_outside_code_are_dropped() {
        let text = "a\n<!-- b\nc -->\nd <!-- e -->\n```\n<!-- f -->\n```\n<!-- g\nh";
        assert_eq!(without_comments(text), "a\nd <!-- e -->\n```\n<!-- f -->\n```\n<!-- g\nh");
    }
}
