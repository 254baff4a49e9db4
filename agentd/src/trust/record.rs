//! What is remembered of one project, in a file that no sandboxed command can reach.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use parking_lot::{Mutex, MutexGuard};
use protocol::{Locations, digest, locations::create_private_folder};
use serde::{Deserialize, Serialize};

use super::fingerprint;
use crate::{files, sandbox, workspace::Workspace};

/// Beyond this, the oldest two spans become one.
const MAX_SPANS: usize = 200;

/// The projects in which a run is using the sandbox, once for each run. It also guards all records.
static IN_USE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub project: PathBuf,
    /// The ids of the claims that the user agreed to.
    pub trusted: BTreeSet<String>,
    /// A command in the sandbox could remove the remote.
    pub had_remote: bool,
    /// Files that came from elsewhere, though their times may no longer show it.
    pub foreign_files: BTreeSet<PathBuf>,
    /// The fingerprints from before the sandbox: of every watched file while it is busy, and
    /// afterwards of those that it changed.
    pub baseline: BTreeMap<PathBuf, String>,
    /// The working directories of the sandbox while it is busy, and afterwards those that it made
    /// part of another project, by adding or removing a `.git`.
    pub folders: BTreeSet<PathBuf>,
    /// Since when a sandboxed process may have been alive.
    pub busy_since: Option<i64>,
    /// The earlier spans of time in which one was.
    spans: Vec<(i64, i64)>,
}

impl Record {
    pub fn changed_files(&self) -> impl Iterator<Item = &Path> {
        let changed = self.baseline.iter().filter(|(path, old)| fingerprint::of(path) != **old);
        changed.map(|(path, _)| &**path)
    }

    /// Takes the files as they are now for the user's own, and says whether any had changed.
    pub fn accept_changes(&mut self) -> bool {
        let had_changes = self.changed_files().next().is_some();
        self.baseline.retain(|path, old| {
            *old = fingerprint::of(path);
            self.busy_since.is_some()
        });
        had_changes
    }

    pub fn has_been_busy(&self) -> bool {
        self.busy_since.is_some() || !self.spans.is_empty()
    }

    /// Whether `path`, or the link by that name, last changed while the sandbox was busy.
    pub fn may_have_written(&self, path: &Path) -> bool {
        let open = self.busy_since.map(|start| (start, i64::MAX));
        let was_busy =
            |time| self.spans.iter().chain(&open).any(|(a, b)| (*a..=*b).contains(&time));
        let files = [path.metadata(), path.symlink_metadata()];
        files.iter().flatten().map(fingerprint::changed_at).any(was_busy)
    }
}

/// Sole access to the records.
pub struct Records<'a> {
    locations: &'a Locations,
    pub in_use: MutexGuard<'static, Vec<PathBuf>>,
}

impl<'a> Records<'a> {
    pub fn lock(locations: &'a Locations) -> Self {
        Self { locations, in_use: IN_USE.lock() }
    }

    /// The record of `project`, with its sandbox marked as idle if it now is.
    pub fn load(&self, project: &Path) -> Result<Record> {
        let path = self.path(project);
        let Some(bytes) = files::read(&path)? else {
            return Ok(Record { project: project.to_owned(), ..Record::default() });
        };
        let mut record: Record = serde_json::from_slice(&bytes).with_context(|| {
            format!("{} is damaged; delete it, then run `agent trust`", path.display())
        })?;
        if let Some(start) = record.busy_since
            && !self.in_use.iter().any(|used| used == project)
            && !sandbox::has_survivors(project)
        {
            record.busy_since = None;
            record.spans.push((start, self.now()?));
            let has_left = |cwd: &PathBuf| {
                Workspace::open(cwd, self.locations).is_ok_and(|now| now.project != project)
            };
            record.folders.retain(has_left);
            if record.spans.len() > MAX_SPANS {
                let (oldest, _) = record.spans.remove(0);
                record.spans[0].0 = oldest;
            }
        }
        if record.busy_since.is_none() && !record.baseline.is_empty() {
            // A file that is as it was is the user's to change again.
            record.baseline.retain(|path, old| fingerprint::of(path) != *old);
            self.save(&record)?;
        }
        Ok(record)
    }

    pub fn save(&self, record: &Record) -> Result<()> {
        create_private_folder(&self.folder())?;
        files::replace(&self.path(&record.project), &serde_json::to_vec(record)?, 0o600)
    }

    /// By the clock that stamps files, which lags the system's.
    pub fn now(&self) -> Result<i64> {
        let file = tempfile::tempfile_in(&self.locations.state)?;
        Ok(fingerprint::changed_at(&file.metadata()?))
    }

    fn folder(&self) -> PathBuf {
        self.locations.state.join("trust")
    }

    fn path(&self, project: &Path) -> PathBuf {
        self.folder().join(digest(project.as_os_str().as_encoded_bytes())).with_extension("json")
    }
}
