//! Finding the Markdown files under a folder. Links are followed, and no folder is entered twice.

use std::{
    collections::HashSet,
    fs::{self, Metadata},
    io::ErrorKind,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::is_markdown;

const MAX_DEPTH: usize = 6;
/// A skill's own folder is not counted, since it is not searched.
const MAX_FOLDERS: usize = 2_000;
const SKILL_FILE: &str = "SKILL.md";

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    /// The `SKILL.md` of each folder that has one.
    Skills,
    Markdown,
}

/// The files, in an order that depends only on their names.
pub fn scan(folder: &Path, wanted: Wanted, notices: &mut Vec<String>) -> Vec<(PathBuf, Metadata)> {
    let mut scan = Scan { wanted, notices, entered: HashSet::new(), found: Vec::new() };
    scan.visit(folder.to_owned(), 0);
    if scan.entered.len() > MAX_FOLDERS {
        let folder = folder.display();
        scan.notices.push(format!("{folder}: only {MAX_FOLDERS} folders were searched"));
    }
    scan.found
}

struct Scan<'a> {
    wanted: Wanted,
    notices: &'a mut Vec<String>,
    entered: HashSet<(u64, u64)>,
    found: Vec<(PathBuf, Metadata)>,
}

impl Scan<'_> {
    fn visit(&mut self, path: PathBuf, depth: usize) {
        if self.wanted == Wanted::Skills && depth > 0 {
            let file = path.join(SKILL_FILE);
            if let Ok(metadata) = file.metadata() {
                return self.found.push((file, metadata));
            }
        }
        let outcome = path.metadata().and_then(|metadata| {
            if metadata.is_dir() {
                return self.enter(&path, &metadata, depth);
            }
            let is_wanted = match self.wanted {
                Wanted::Skills => {
                    depth > 1
                        && path.file_name().is_some_and(|n| n.eq_ignore_ascii_case(SKILL_FILE))
                }
                Wanted::Markdown => is_markdown(&path),
            };
            self.found.extend(is_wanted.then(|| (path.clone(), metadata)));
            Ok(())
        });
        if let Err(error) = outcome {
            let is_absent = matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
            if depth > 0 || !is_absent {
                self.notices.push(format!("cannot read {}: {error}", path.display()));
            }
        }
    }

    fn enter(&mut self, folder: &Path, metadata: &Metadata, depth: usize) -> std::io::Result<()> {
        if depth >= MAX_DEPTH
            || self.entered.len() > MAX_FOLDERS
            || !self.entered.insert((metadata.dev(), metadata.ino()))
        {
            return Ok(());
        }
        // Links come last, so that what is reached in two ways goes by its own name.
        let describe =
            |e: fs::DirEntry| (e.file_type().is_ok_and(|t| t.is_symlink()), e.file_name());
        let mut entries: Vec<_> = fs::read_dir(folder)?.flatten().map(describe).collect();
        entries.retain(|(_, name)| name != "node_modules" && name.as_encoded_bytes()[0] != b'.');
        entries.sort_unstable();
        for (_, name) in entries {
            self.visit(folder.join(name), depth + 1);
        }
        Ok(())
    }
}
