//! What a path is to a project: inside or outside it, a secret, or something that decides what
//! runs.

use std::path::{Path, PathBuf};

use super::request::{Access, Target};

const GUARDED_NAMES: &[&str] = &[".agent", ".agents", ".claude", ".git", ".mcp.json"];
const ENV_TEMPLATES: &[&str] = &[".example", ".sample", ".template", ".dist"];

/// All paths have their links resolved.
#[derive(Debug, Clone, Default)]
pub struct Places {
    pub project: PathBuf,
    /// `additionalDirectories`, which count as the project.
    pub additional: Vec<PathBuf>,
    /// Skills' folders and saved output.
    pub readable: Vec<PathBuf>,
    /// What is guarded whatever its name: settings behind links, and the scripts that they run.
    pub guarded: Vec<PathBuf>,
}

/// Why a file asks even where its neighbours do not.
pub struct Guard {
    /// What a rule must spell out to allow it.
    pub name: String,
    pub reason: &'static str,
}

impl Places {
    pub fn holds(&self, path: &Path) -> bool {
        self.inner(path).is_some()
    }

    pub fn is_readable(&self, path: &Path) -> bool {
        self.holds(path) || self.readable.iter().any(|folder| path.starts_with(folder))
    }

    pub fn guard(&self, access: Access, target: &Target) -> Option<Guard> {
        [&target.real, &target.named].into_iter().find_map(|path| {
            if is_env_file(path) {
                return Some(Guard { name: ".env".into(), reason: "may hold secrets" });
            }
            let name = (access == Access::Edit).then(|| self.guarded_name(path))??;
            Some(Guard { name, reason: "decides what runs, or what is allowed" })
        })
    }

    fn guarded_name(&self, path: &Path) -> Option<String> {
        let is_guarded = |part: &&std::ffi::OsStr| {
            GUARDED_NAMES.iter().any(|name| part.eq_ignore_ascii_case(name))
        };
        let by_place = || self.guarded.iter().find(|place| path.starts_with(place))?.file_name();
        let name = self.inner(path).unwrap_or(path).iter().find(is_guarded).or_else(by_place)?;
        Some(name.to_string_lossy().into_owned())
    }

    fn inner<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let mut folders = [&self.project].into_iter().chain(&self.additional);
        folders.find_map(|folder| path.strip_prefix(folder).ok())
    }
}

pub fn is_env_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let Some((start, rest)) = name.split_at_checked(".env".len()) else { return false };
    start.eq_ignore_ascii_case(b".env")
        && rest.first().is_none_or(|next| *next == b'.')
        && !ENV_TEMPLATES.iter().any(|ending| rest.ends_with(ending.as_bytes()))
}
