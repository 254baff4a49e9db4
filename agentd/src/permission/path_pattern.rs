//! The part in parentheses of a `read` or `edit` rule: a pattern like those of `.gitignore`.

use std::{
    path::{Component, Path, PathBuf},
    sync::OnceLock,
};

use anyhow::Result;
use globset::{Glob, GlobBuilder, GlobSet};

use crate::{paths, workspace::Workspace};

/// Whether the usual file system takes `.ENV` for `.env`.
const FOLDS_CASE: bool = cfg!(target_os = "macos");

/// What the start of a pattern can refer to.
pub struct Anchors<'a> {
    pub project: &'a Path,
    pub cwd: &'a Path,
    pub home: Option<&'a Path>,
    /// Where one leading slash leads for Claude Code.
    pub slash: &'a Path,
    /// Whether one leading slash also means the root of the file system.
    pub is_slash_absolute: bool,
}

impl<'a> Anchors<'a> {
    pub fn new(workspace: &'a Workspace, home: Option<&'a str>) -> Self {
        let Workspace { project, cwd, .. } = workspace;
        Self { project, cwd, home: home.map(Path::new), slash: project, is_slash_absolute: true }
    }
}

#[derive(Debug)]
pub struct PathPattern {
    /// The folders that `globs` are relative to.
    bases: Vec<PathBuf>,
    /// Whether it also applies outside them, from where the two paths part.
    floats: bool,
    globs: Vec<Glob>,
    compiled: OnceLock<GlobSet>,
}

impl PathPattern {
    /// A pattern that `restricts` is read as widely as it can be, and any other as narrowly.
    pub fn new(pattern: &str, restricts: bool, anchors: &Anchors) -> Result<Self> {
        let Anchors { project, cwd, home, slash, is_slash_absolute } = *anchors;
        let root = Path::new("/");
        let (bases, rest) = if let Some(rest) = pattern.strip_prefix("//") {
            (vec![root], rest)
        } else if pattern == "~" || pattern.starts_with("~/") {
            (home.into_iter().collect(), &pattern[1..])
        } else if pattern.starts_with('/') {
            let is_absolute = is_slash_absolute || restricts;
            ([slash].into_iter().chain(is_absolute.then_some(root)).collect(), pattern)
        } else {
            ([project].into_iter().chain(restricts.then_some(cwd)).collect(), pattern)
        };
        let segments: Vec<&str> = rest.split('/').filter(|part| !part.is_empty()).collect();
        let is_anchored = rest.len() < pattern.len()
            || pattern.starts_with('/')
            || matches!(segments.first(), Some(&("." | "..")));
        let is_anywhere = !is_anchored && (restricts || segments.len() == 1);

        // The plain folders at the start belong to the base, so that `..` and links in them work.
        let is_plain = |part: &&&str| !part.contains(['*', '?', '[', '{', '\\']);
        let plain = if is_anywhere { 0 } else { segments.iter().take_while(is_plain).count() };
        let (folders, tail) = (segments[..plain].join("/"), segments[plain..].join("/"));
        let mut starts = Vec::new();
        for base in bases {
            let written = normalize(&base.join(&folders));
            // A link in the project may be anyone's, and must not carry an `allow` out of it.
            if restricts || !written.starts_with(project) {
                starts.extend(paths::real(&written));
            }
            starts.push(written);
        }
        starts.dedup();

        let own = if is_anywhere { format!("**/{tail}") } else { tail };
        let names_folder = restricts || segments.last().is_none_or(|last| !last.contains('*'));
        let mut forms = vec![own.clone()];
        forms.extend(
            names_folder.then(|| if own.is_empty() { "**".into() } else { format!("{own}/**") }),
        );
        // `src/**` is about `src` too, which a search may start from.
        forms.extend(if own == "**" { Some("") } else { own.strip_suffix("/**") }.map(Into::into));
        let glob = |form: &String| {
            GlobBuilder::new(form)
                .literal_separator(true)
                .case_insensitive(restricts && FOLDS_CASE)
                .build()
        };
        let globs = forms.iter().map(glob).collect::<Result<_, _>>()?;
        Ok(Self {
            bases: starts,
            floats: is_anywhere && restricts,
            globs,
            compiled: OnceLock::new(),
        })
    }

    /// `None` if the pattern is too large to compile.
    pub fn matches(&self, path: &Path) -> Option<bool> {
        let compiled = self.compiled.get_or_init(|| GlobSet::new(&self.globs).unwrap_or_default());
        let is_match = |base: &PathBuf| {
            let mut bases = base.ancestors().take(if self.floats { usize::MAX } else { 1 });
            let relative = bases.find_map(|base| path.strip_prefix(base).ok());
            relative.is_some_and(|relative| compiled.is_match(relative))
        };
        (!compiled.is_empty()).then(|| self.bases.iter().any(is_match))
    }
}

/// Undoes `..` by name, and follows no link.
pub fn normalize(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(plain.pop()),
            _ => plain.push(component),
        }
    }
    plain
}
