//! What a repository's own files say of where it came from and what git would run in it. Git
//! itself is not asked: it would run those very things.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::fingerprint::{self, small_file};

/// Settings that everyday commands write, and that name no program.
const HARMLESS: &[(&str, &[&str])] = &[
    ("advice", &["detachedhead"]),
    ("branch", &["description", "merge", "rebase", "remote", "vscode-merge-base"]),
    ("color", &["ui"]),
    ("commit", &["gpgsign"]),
    (
        "core",
        &[
            "autocrlf",
            "bare",
            "eol",
            "filemode",
            "ignorecase",
            "logallrefupdates",
            "precomposeunicode",
            "quotepath",
            "repositoryformatversion",
            "safecrlf",
            "symlinks",
        ],
    ),
    ("extensions", &["objectformat", "refstorage"]),
    ("fetch", &["prune"]),
    ("gc", &["auto"]),
    ("init", &["defaultbranch"]),
    ("merge", &["conflictstyle", "ff"]),
    ("pull", &["ff", "rebase"]),
    ("push", &["autosetupremote", "default"]),
    ("rebase", &["autosquash", "autostash"]),
    ("remote", &["fetch"]),
    ("tag", &["gpgsign"]),
    ("user", &["email", "name"]),
];

pub fn has_remote(repository: &Path) -> bool {
    let config = text(&folders(&repository.join(".git")).1.join("config"));
    config.lines().any(|line| section(line.trim()).is_some_and(|(name, _)| name == "remote"))
}

/// The hooks, and the settings that may name a program. It is empty for a new repository.
pub fn programs(dot_git: &Path) -> Vec<String> {
    let (own, common) = folders(dot_git);
    let hooks = fs::read_dir(common.join("hooks")).into_iter().flatten().flatten();
    let hooks =
        hooks.map(|hook| hook.path()).filter(|path| path.extension() != Some("sample".as_ref()));
    let mut found: Vec<String> =
        hooks.map(|hook| format!("{} {}", hook.display(), fingerprint::of(&hook))).collect();
    found.sort();
    for config in [common.join("config"), own.join("config.worktree")] {
        match small_file(&config) {
            Some(bytes) => found.extend(risky_lines(&String::from_utf8_lossy(&bytes))),
            None => found.extend(config.exists().then(|| fingerprint::of(&config))),
        }
    }
    found
}

fn risky_lines(config: &str) -> Vec<String> {
    let (mut current, mut risky) = (String::new(), Vec::new());
    for line in config.lines().map(str::trim) {
        let header = section(line);
        let key = line.split('=').next().unwrap_or_default().trim().to_lowercase();
        let is_harmless = match header {
            Some((name, rest)) => {
                current = name;
                rest.is_empty()
            }
            None => HARMLESS.iter().any(|(name, keys)| *name == current && keys.contains(&&*key)),
        };
        // A backslash can join two lines, and so hide a header.
        if !line.is_empty() && (!is_harmless || line.contains('\\')) {
            risky.push(format!("{current} {line}"));
        }
    }
    risky
}

/// The name in a header such as `[remote "origin"]`, and what follows it on its line.
fn section(line: &str) -> Option<(String, &str)> {
    let (inside, rest) = line.strip_prefix('[')?.split_once(']')?;
    Some((inside.split([' ', '\t', '.', '"']).next()?.to_lowercase(), rest))
}

/// The folder of this work tree, and the one that all work trees share.
fn folders(dot_git: &Path) -> (PathBuf, PathBuf) {
    let own = match text(dot_git).strip_prefix("gitdir:") {
        Some(path) => dot_git.with_file_name("").join(path.trim()),
        None => dot_git.to_owned(),
    };
    let common = own.join(text(&own.join("commondir")).trim());
    (own, common)
}

fn text(path: &Path) -> String {
    String::from_utf8_lossy(&small_file(path).unwrap_or_default()).into_owned()
}
