//! The files that `glob` and `grep` look at.

use std::{
    path::Path,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use anyhow::{Context as _, Result};
use ignore::{DirEntry, WalkBuilder, WalkState};

use super::Context;
use crate::paths;

/// Judges the files that a search comes upon, by their absolute paths with links resolved.
fn may_read(_context: &Context) -> Result<impl Fn(&Path) -> bool + Sync> {
    Ok(|_: &Path| true)
}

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
/// not ignore and that `is_wanted`. Each thread gets a visitor of its own.
pub fn walk<V: FnMut(&DirEntry) -> Result<()> + Send>(
    context: &Context,
    root: &Path,
    is_wanted: impl Fn(&DirEntry) -> bool + Sync,
    new_visitor: impl Fn() -> V,
) -> Result<Skipped> {
    let cwd = &context.scope.workspace.cwd;
    root.metadata().with_context(|| format!("cannot search {}", paths::shown(root, cwd)))?;
    let may_read = may_read(context)?;
    // The root is what the call named, so it has passed the permission check.
    let is_allowed = |entry: &DirEntry| {
        let may_follow = || paths::real(entry.path()).is_ok_and(|target| may_read(&target));
        entry.depth() == 0 || may_read(entry.path()) && (!entry.path_is_symlink() || may_follow())
    };
    let skipped = Skipped::default();
    builder(root, cwd).build_parallel().run(|| {
        let mut visit = new_visitor();
        let (skipped, is_wanted, is_allowed) = (&skipped, &is_wanted, &is_allowed);
        Box::new(move |entry| {
            if context.cancel.is_cancelled() {
                return WalkState::Quit;
            }
            let count = match entry {
                Ok(entry) if !is_wanted(&entry) => return WalkState::Skip,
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
    builder.hidden(false).current_dir(cwd).filter_entry(|entry| entry.file_name() != ".git");
    // A `.gitignore` counts without a repository too, but one above a repository does not.
    builder.require_git(is_in_repository);
    builder.parents(is_in_repository || root != cwd && root.starts_with(cwd));
    builder
}
