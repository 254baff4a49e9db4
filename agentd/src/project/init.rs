//! A first `.agent/`. Everything in it is commented out, so it changes nothing until it is edited.

use std::path::Path;

use anyhow::Result;
use protocol::{Locations, api::Initialised};

use crate::{files, paths, settings, workspace::Workspace};

const SETTINGS: &str = include_str!("initial_settings.jsonc");

pub fn init(cwd: &Path, locations: &Locations) -> Result<Initialised> {
    // Not the working directory: a new `.agent/` there would hide the project's own.
    let folder = Workspace::open(cwd, locations)?.project.join(".agent");
    let mut written = Vec::new();
    let path = folder.join("settings.json");
    if !path.is_symlink() && !path.exists() {
        files::replace(&paths::real(&path)?, SETTINGS.as_bytes(), 0o644)?;
        written.push(path);
    }
    written.extend(settings::keep_local_out_of_git(&folder)?);
    Ok(Initialised { folder, written })
}
