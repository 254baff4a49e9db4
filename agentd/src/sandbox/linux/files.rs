//! Which files a sandboxed command may read and write.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use landlock::{
    Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
    path_beneath_rules,
};

use super::{NEWEST, Sandbox};

const WRITABLE_DEVICES: [&str; 3] = ["/dev/null", "/dev/zero", "/dev/full"];

/// What the kernel is too old for is left out: `ensure_supported` has checked the essentials.
pub fn restrict(sandbox: &Sandbox, temporary: &Path) -> Result<()> {
    let everything = AccessFs::from_all(NEWEST);
    let read = AccessFs::from_read(NEWEST);
    let write = everything & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let mut readable = sandbox.revealed.clone();
    add_all_but(&sandbox.hidden, Path::new("/"), &mut readable);
    let status = Ruleset::default()
        .handle_access(everything)?
        .scope(Scope::AbstractUnixSocket)?
        .scope(Scope::Signal)?
        .create()?
        // Test runners list every folder above the project.
        .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(&readable, read))?
        .add_rules(path_beneath_rules(WRITABLE_DEVICES, write))?
        .add_rules(path_beneath_rules([&*sandbox.project, temporary], write))?
        .restrict_self()?;
    ensure!(status.ruleset != RulesetStatus::NotEnforced, "the kernel does not enforce it");
    Ok(())
}

/// Landlock can only grant, so a file is hidden by granting all that lies beside the way to it.
fn add_all_but(hidden: &[PathBuf], path: &Path, granted: &mut Vec<PathBuf>) {
    if !hidden.iter().any(|place| place.starts_with(path)) {
        granted.push(path.to_owned());
    } else if !hidden.iter().any(|place| place == path) {
        let entries = fs::read_dir(path).into_iter().flatten().flatten();
        // A rule for a link would apply to its target, which may be hidden.
        for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()))
        {
            add_all_but(hidden, &entry.path(), granted);
        }
    }
}
