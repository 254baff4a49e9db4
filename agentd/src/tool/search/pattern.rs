//! File patterns, read as git and ripgrep read them: one without a slash fits a name at any depth.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow, ensure};
use globset::{GlobBuilder, GlobSet};
use ignore::DirEntry;

const MAX_PATTERN_BYTES: usize = 1000;

pub struct Pattern {
    glob: GlobSet,
    is_negated: bool,
    /// The folder that the pattern spells out at its start. No other needs a visit.
    folder: PathBuf,
    /// The length of the part of a path that comes before what the pattern describes.
    root_bytes: usize,
}

impl Pattern {
    pub fn new(given: &str, root: &Path) -> Result<Self> {
        ensure!(
            (1..=MAX_PATTERN_BYTES).contains(&given.len()),
            "bad input: a glob must have 1 to {MAX_PATTERN_BYTES} bytes"
        );
        // A pattern for a single file describes its name.
        let root = if root.is_file() { root.parent().unwrap_or(root) } else { root };
        let root = root.join("");
        let (is_negated, text) =
            given.strip_prefix('!').map_or((false, given), |rest| (true, rest));
        let anchored =
            root.to_str().and_then(|root| text.strip_prefix(root)).or(text.strip_prefix("./"));
        let mut text = match anchored {
            Some(text) => text.to_owned(),
            None if text.trim_end_matches('/').contains('/') || text == "/" => text.to_owned(),
            None => format!("**/{text}"),
        };
        // Only `path` passes the permission check, so a pattern must not lead out of it.
        ensure!(
            !text.starts_with('/')
                && !text.starts_with("~/")
                && !text.split('/').any(|part| part == ".."),
            "the glob {given} is not under {}; give its folder as `path` and the rest as the glob",
            root.display()
        );
        if text.ends_with('/') {
            text += "**";
        }
        let glob = GlobBuilder::new(&text).literal_separator(true).build();
        let glob = glob.map_err(|error| anyhow!("bad glob {given}: {}", error.kind()))?;
        let literal = &text[..text.find(['*', '?', '[', '{', '\\']).unwrap_or(text.len())];
        Ok(Self {
            glob: GlobSet::new([glob])?,
            is_negated,
            folder: root.join(literal.rsplit_once('/').map_or("", |(folder, _)| folder)),
            root_bytes: root.as_os_str().len(),
        })
    }

    /// Whether a file fits, or a folder may hold one that does.
    pub fn admits(&self, entry: &DirEntry) -> bool {
        self.admits_path(entry.path(), entry.file_type().is_some_and(|kind| kind.is_dir()))
    }

    fn admits_path(&self, path: &Path, is_folder: bool) -> bool {
        let relative = path.as_os_str().as_bytes().get(self.root_bytes..).unwrap_or_default();
        if self.is_negated {
            relative.is_empty() || !self.glob.is_match(OsStr::from_bytes(relative))
        } else if is_folder {
            path.starts_with(&self.folder) || self.folder.starts_with(path)
        } else {
            self.glob.is_match(OsStr::from_bytes(relative))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILES: [&str; 4] = ["a.rs", "src/b.rs", "src/deep/c.rs", "src/d.md"];

    fn fitting(pattern: &str) -> Result<String> {
        let root = Path::new("/no [such] root");
        let pattern = Pattern::new(pattern, root)?;
        let is_reached = |file: &&str| {
            let mut way = Path::new(file).ancestors().enumerate();
            way.all(|(up, path)| pattern.admits_path(&root.join(path), up > 0))
        };
        Ok(FILES.into_iter().filter(is_reached).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn a_slash_anchors_a_pattern() {
        for (pattern, expected) in [
            ("*.rs", "a.rs src/b.rs src/deep/c.rs"),
            ("**/*.rs", "a.rs src/b.rs src/deep/c.rs"),
            ("./*.rs", "a.rs"),
            ("src/*.{rs,md}", "src/b.rs src/d.md"),
            ("src/**/c.rs", "src/deep/c.rs"),
            ("{src/deep,x}/*", "src/deep/c.rs"),
            ("/no [such] root/src/*.md", "src/d.md"),
            ("deep/", "src/deep/c.rs"),
            ("!*.rs", "src/d.md"),
            ("!src", "a.rs"),
        ] {
            assert_eq!(fitting(pattern).unwrap(), expected, "{pattern}");
        }
        for pattern in ["", "../*", "src/../../*", "/etc/*", "~/x/*", "a[", "{a"] {
            assert!(fitting(pattern).is_err(), "{pattern}");
        }
    }

    #[test]
    fn no_pattern_panics() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces = ["*", "**", "/", ".", "{", "}", ",", "[", "]", "!", "\\", "-", "\u{65e5}"];
        for _ in 0..300 {
            let _ = fitting(
                &(0..random.usize(1..7))
                    .map(|_| random.choice(pieces).unwrap())
                    .collect::<String>(),
            );
        }
    }
}
