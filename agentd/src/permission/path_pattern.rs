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
    /// A path that matches holds one of these. Most hold none, which is far quicker to tell.
    pub clues: Vec<String>,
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
        let floats = is_anywhere && restricts;
        let clues = match literal_in(&own) {
            _ if restricts && FOLDS_CASE => vec![String::new()],
            "" if !floats => starts.iter().map(|base| last_name(base)).collect(),
            literal => vec![literal.to_owned()],
        };
        Ok(Self { bases: starts, floats, globs, compiled: OnceLock::new(), clues })
    }

    /// `None` if the pattern is too large to compile.
    pub fn matches(&self, path: &Path) -> Option<bool> {
        let text = path.to_string_lossy();
        if !self.clues.iter().any(|clue| text.contains(clue)) {
            return Some(false);
        }
        let compiled = self.compiled.get_or_init(|| GlobSet::new(&self.globs).unwrap_or_default());
        let is_match = |base: &PathBuf| {
            let mut bases = base.ancestors().take(if self.floats { usize::MAX } else { 1 });
            let relative = bases.find_map(|base| path.strip_prefix(base).ok());
            relative.is_some_and(|relative| compiled.is_match(relative))
        };
        (!compiled.is_empty()).then(|| self.bases.iter().any(is_match))
    }
}

/// The longest text in `glob` that surely stands for itself.
fn literal_in(glob: &str) -> &str {
    let before_choices = glob.split(['[', '{', '\\']).next().unwrap_or_default();
    before_choices.split(['*', '?', '/']).max_by_key(|part| part.len()).unwrap_or_default()
}

fn last_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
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

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

    use super::*;

    fn joined(parts: &'static str) -> impl Strategy<Value = String> {
        vec(select(parts.split(' ').collect::<Vec<_>>()), 1..5).prop_map(|parts| parts.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn clues_never_change_what_matches(
            pattern in joined(r"a b / / * ** ? . .. ~ {a,b} [ab] \a"),
            paths in vec(joined("a b /a /b /p/ /p/a/"), 20),
            restricts: bool,
        ) {
            let (project, home) = (Path::new("/nowhere/p"), Some(Path::new("/nowhere/a")));
            let anchors = Anchors { project, cwd: project, home, slash: project, is_slash_absolute: true };
            let new = || PathPattern::new(&pattern, restricts, &anchors);
            let (Ok(quick), Ok(slow)) = (new(), new()) else { return Ok(()) };
            let slow = PathPattern { clues: vec![String::new()], ..slow };
            for path in paths.iter().map(|path| normalize(format!("/nowhere/{path}").as_ref())) {
                prop_assert_eq!(quick.matches(&path), slow.matches(&path), "{:?}", path);
            }
        }
    }
}
