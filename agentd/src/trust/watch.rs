//! Noticing what sandboxed commands do to the files that decide what runs. The sandbox cannot keep
//! them from those files, which lie in the project; so a change costs the project its trust.

use std::path::{Path, PathBuf};

use anyhow::Result;
use protocol::Locations;

use super::{SETTINGS_FILES, fingerprint, git, record::Records};
use crate::workspace::Workspace;

/// Held by a run from its first sandboxed command to its end. What a process that outlives the run
/// does is noticed by the next one.
pub struct Watch {
    project: PathBuf,
    locations: Locations,
}

impl Watch {
    pub fn start(
        workspace: &Workspace,
        scripts: &[PathBuf],
        locations: &Locations,
    ) -> Result<Self> {
        let project = workspace.project.clone();
        let mut records = Records::lock(locations);
        let mut record = records.load(&project)?;
        record.had_remote |= workspace.repository.as_deref().is_some_and(git::has_remote);
        record.busy_since = Some(record.busy_since.map_or_else(|| records.now(), Ok)?);
        record.folders.insert(workspace.cwd.clone());
        for file in watched(&project).chain(scripts.iter().cloned()) {
            record.baseline.entry(file).or_insert_with_key(|file| fingerprint::of(file));
        }
        records.save(&record)?;
        records.in_use.push(project.clone());
        Ok(Self { project, locations: locations.clone() })
    }

    pub fn changed_files(&self) -> Result<Vec<PathBuf>> {
        let record = Records::lock(&self.locations).load(&self.project)?;
        Ok(record.changed_files().map(Path::to_owned).collect())
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut records = Records::lock(&self.locations);
        if let Some(place) = records.in_use.iter().position(|used| *used == self.project) {
            records.in_use.swap_remove(place);
        }
        // Loading marks the sandbox as idle. If that fails, the next run does it.
        let _ = records.load(&self.project);
    }
}

pub fn watched(project: &Path) -> impl Iterator<Item = PathBuf> {
    SETTINGS_FILES.into_iter().chain([".git"]).map(|name| project.join(name))
}
