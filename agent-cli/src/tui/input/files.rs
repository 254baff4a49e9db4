//! The paths that `@` completes.

use std::path::Path;

use super::Item;

const MAX_PATHS: usize = 100_000;

/// Files and folders that git does not ignore, the shortest first.
pub fn list(cwd: &Path) -> Vec<Item> {
    let mut walk = ignore::WalkBuilder::new(cwd);
    walk.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git");
    let name = |entry: ignore::DirEntry| {
        let slash = if entry.file_type()?.is_dir() { "/" } else { "" };
        Some(format!("{}{slash}", entry.path().strip_prefix(cwd).ok()?.to_str()?))
    };
    let mut paths: Vec<_> =
        walk.build().skip(1).flatten().filter_map(name).take(MAX_PATHS).collect();
    paths.sort_unstable_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    paths.into_iter().map(|path| Item::new(path, "")).collect()
}
