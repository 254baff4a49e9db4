//! The files that `glob` and `grep` look at.

use std::{
    path::Path,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use anyhow::{Context as _, Result};
use ignore::{DirEntry, WalkBuilder, WalkState};

use super::Pattern;
use crate::{files, paths, tool::Context};

/// What a walk had to leave out.
#[derive(Default)]
pub struct Skipped {
    forbidden: AtomicUsize,
    unreadable: AtomicUsize,
}

impl Skipped {
    pub fn notes(&self) -> impl Iterator<Item = String> {
        [(&self.forbidden, "need permission to be read"), (&self.unreadable, "cannot be read")]
            .into_iter()
            .map(|(count, reason)| (count.load(Relaxed), reason))
            .filter(|(count, _)| *count > 0)
            .map(|(count, reason)| format!("[Left out because they {reason}: {count}]"))
    }
}

/// Visits, on several threads and in no order, the files and links under `root` that git would
/// not ignore and that fit `pattern`. Each thread gets a visitor of its own.
pub fn walk<V: FnMut(&DirEntry) -> Result<()> + Send>(
    context: &Context,
    tool: &'static str,
    root: &Path,
    pattern: Option<&Pattern>,
    new_visitor: impl Fn() -> V,
) -> Result<Skipped> {
    let cwd = &context.scope.workspace.cwd;
    let failure = || format!("cannot search {}", context.shown(root));
    if !root.metadata().with_context(failure)?.is_dir() {
        files::open_real(root).with_context(failure)?;
    }
    let may_read = context.scope.permissions.search_filter(tool, root);
    // The root is what the call named, so it has passed the permission check.
    let is_allowed = |entry: &DirEntry| {
        let may_follow = || paths::real(entry.path()).is_ok_and(|target| may_read(&target));
        entry.depth() == 0 || may_read(entry.path()) && (!entry.path_is_symlink() || may_follow())
    };
    let skipped = Skipped::default();
    builder(root, cwd).build_parallel().run(|| {
        let mut visit = new_visitor();
        let (skipped, is_allowed) = (&skipped, &is_allowed);
        Box::new(move |entry| {
            if context.cancel.is_cancelled() {
                return WalkState::Quit;
            }
            let count = match entry {
                Ok(entry) if pattern.is_some_and(|pattern| !pattern.admits(&entry)) => {
                    return WalkState::Skip;
                }
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) => None,
                Ok(entry) if !is_allowed(&entry) => Some(&skipped.forbidden),
                Ok(entry) => visit(&entry).err().map(|_| &skipped.unreadable),
                Err(error) => error.is_io().then_some(&skipped.unreadable),
            };
            count.map(|count| count.fetch_add(1, Relaxed));
            WalkState::Continue
        })
    });
    Ok(skipped)
}

fn builder(root: &Path, cwd: &Path) -> WalkBuilder {
    let is_in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    let mut builder = WalkBuilder::new(root);
    builder.hidden(false).filter_entry(|entry| entry.file_name() != ".git");
    // A `.gitignore` counts up to the repository's root or, without one, the working directory.
    builder.require_git(is_in_repository).parents(is_in_repository);
    if !is_in_repository {
        let above: Vec<_> = root.ancestors().skip(1).filter(|up| up.starts_with(cwd)).collect();
        for folder in above.into_iter().rev() {
            builder.current_dir(folder).add_ignore(folder.join(".gitignore"));
        }
    }
    builder.current_dir(cwd);
    builder
}
