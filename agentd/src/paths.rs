//! Which file a call means. The permission check and the tools both ask here, so that the path
//! that is judged is the path that is used.

use std::{
    fs,
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

/// As in Linux.
const MAX_LINKS: u32 = 40;
const MAX_PATH_BYTES: usize = 4096;

/// The path that a call's input names: `file_path`, or else `path`.
pub fn named_in(input: &Value) -> Result<Option<&str>> {
    for key in ["file_path", "path"] {
        match &input[key] {
            Value::Null => {}
            Value::String(path) if path.is_empty() => {}
            Value::String(path) => return Ok(Some(path)),
            _ => bail!("bad input: {key} must be a string"),
        }
    }
    Ok(None)
}

/// The absolute path, free of links and `..`, that `path` stands for. It need not exist: a
/// dangling link gives the file that a write through it would create.
pub fn resolve(path: &str, cwd: &Path, home: Option<&str>) -> Result<PathBuf> {
    ensure!(path.len() < MAX_PATH_BYTES, "a path cannot be {MAX_PATH_BYTES} bytes or longer");
    ensure!(!path.contains('\0'), "a path cannot hold a NUL character");
    match Path::new(path).strip_prefix("~") {
        Ok(rest) => {
            let home = home.context("HOME is not set, so `~` means nothing; give a full path")?;
            real(&cwd.join(home).join(rest))
        }
        Err(_) => real(&cwd.join(path)),
    }
}

/// [`resolve`] for a path that is absolute already.
pub fn real(path: &Path) -> Result<PathBuf> {
    ensure!(path.is_absolute(), "{} is not an absolute path", path.display());
    let mut resolved = PathBuf::new();
    follow(&mut resolved, path, &mut 0)
        .with_context(|| format!("{} leads through a loop of symbolic links", path.display()))?;
    Ok(resolved)
}

fn follow(resolved: &mut PathBuf, path: &Path, links: &mut u32) -> Option<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            Component::RootDir | Component::Prefix(_) => resolved.push(component),
            Component::Normal(name) => {
                resolved.push(name);
                if let Ok(target) = fs::read_link(&resolved) {
                    *links = Some(*links + 1).filter(|links| *links <= MAX_LINKS)?;
                    resolved.pop();
                    follow(resolved, &target, links)?;
                } else if cfg!(target_os = "macos")
                    && let Ok(as_stored) = resolved.canonicalize()
                {
                    // There `.ENV` opens `.env`.
                    *resolved = as_stored;
                }
            }
        }
    }
    Some(())
}

/// How a result names `path`: relative if it is in the working directory.
pub fn shown(path: &Path, cwd: &Path) -> String {
    let path = path.strip_prefix(cwd).unwrap_or(path);
    if path.as_os_str().is_empty() { ".".into() } else { path.to_string_lossy().into_owned() }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use serde_json::json;

    use super::*;

    #[test]
    fn links_dots_and_missing_files_resolve_as_the_system_would() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("a/b")).unwrap();
        symlink("a/b", root.join("deep")).unwrap();
        symlink(root.join("deep/../new"), root.join("dangling")).unwrap();
        symlink("loop", root.join("loop")).unwrap();
        let resolve = |path| resolve(path, &root, root.join("a").to_str());

        for (path, expected) in [
            (".", ""),
            ("./a//b/", "a/b"),
            ("deep/../x", "a/x"),
            ("dangling", "a/new"),
            ("no/such/../../deep/x", "a/b/x"),
            ("~", "a"),
            ("~/b", "a/b"),
            ("~x", "~x"),
            ("./~", "~"),
        ] {
            assert_eq!(resolve(path).unwrap(), root.join(expected), "{path}");
        }
        assert_eq!(resolve("/../..").unwrap(), Path::new("/"));
        assert!(resolve("loop/x").unwrap_err().to_string().contains("loop of symbolic links"));
        assert!(resolve("a\0b").is_err());
    }

    #[test]
    fn file_path_wins_and_a_wrong_type_is_never_skipped() {
        let named = |input| named_in(&input).map(|path| path.map(str::to_owned));
        assert_eq!(named(json!({"path": "b", "file_path": "a"})).unwrap().unwrap(), "a");
        assert_eq!(named(json!({"file_path": null, "path": "b"})).unwrap().unwrap(), "b");
        assert_eq!(named(json!([])).unwrap(), None);
        assert!(named(json!({"file_path": 1, "path": "b"})).is_err());
    }
}
