//! A first `.agent/`. Everything in it is commented out, so it changes nothing until it is edited.

use std::path::Path;

use anyhow::Result;
use protocol::{Locations, api::Initialised};

use crate::{files, paths, text, workspace::Workspace};

const SETTINGS: &str = include_str!("initial_settings.jsonc");
const LOCAL_SETTINGS: &str = "settings.local.json";

pub fn init(cwd: &Path, locations: &Locations) -> Result<Initialised> {
    // Not the working directory: a new `.agent/` there would hide the project's own.
    let folder = Workspace::open(cwd, locations)?.project.join(".agent");
    let mut written = Vec::new();
    let mut write = |name: &str, text: &str| {
        written.push(folder.join(name));
        files::replace(&paths::real(&folder.join(name))?, text.as_bytes(), 0o644)
    };
    if !folder.join("settings.json").is_symlink() && !folder.join("settings.json").exists() {
        write("settings.json", SETTINGS)?;
    }
    let mut ignored = files::read_text(&folder.join(".gitignore"))?.unwrap_or_default();
    if !ignored.lines().any(|line| line.trim().trim_start_matches('/') == LOCAL_SETTINGS) {
        text::append_line(&mut ignored, &format!("{LOCAL_SETTINGS}\n"));
        write(".gitignore", &ignored)?;
    }
    Ok(Initialised { folder, written })
}
