//! A first `.agent/`. Everything in it is commented out, so it changes nothing until it is edited.

use std::path::Path;

use anyhow::Result;
use protocol::{Locations, api::Initialised};

use crate::{files, paths, workspace::Workspace};

const SETTINGS: &str = include_str!("initial_settings.jsonc");
const LOCAL_SETTINGS: &str = "settings.local.json";

pub fn init(cwd: &Path, locations: &Locations) -> Result<Initialised> {
    // Not the working directory: a new `.agent/` there would hide the project's own.
    let folder = Workspace::open(cwd, locations)?.project.join(".agent");
    let mut written = Vec::new();
    let mut write = |name: &str, bytes: &[u8]| {
        written.push(folder.join(name));
        files::replace(&paths::real(&folder.join(name))?, bytes, 0o644)
    };
    if !folder.join("settings.json").is_symlink() && !folder.join("settings.json").exists() {
        write("settings.json", SETTINGS.as_bytes())?;
    }
    let ignored = files::read(&folder.join(".gitignore"))?.unwrap_or_default();
    let is_listed = |line: &str| line.trim().trim_start_matches('/') == LOCAL_SETTINGS;
    if !String::from_utf8_lossy(&ignored).lines().any(is_listed) {
        let gap = if ignored.last().is_some_and(|last| *last != b'\n') { "\n" } else { "" };
        write(".gitignore", &[ignored, format!("{gap}{LOCAL_SETTINGS}\n").into()].concat())?;
    }
    Ok(Initialised { folder, written })
}
