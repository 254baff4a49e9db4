//! What one run keeps for its sandboxed commands: their temporary folder, and a watch on the files
//! that they could change to get out.

use std::{
    env,
    fs::Permissions,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context as _, Result};
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::Scope;
use crate::{
    session::Session,
    trust::{self, Watch},
};

pub struct Sandboxed {
    temporary: TempDir,
    watch: Watch,
    /// Those that this run may run outside the sandbox.
    scripts: Vec<PathBuf>,
    reported: Mutex<Vec<PathBuf>>,
}

impl Sandboxed {
    /// That of the run, which its first sandboxed command sets up.
    pub fn of(scope: &Scope) -> Result<Arc<Self>> {
        match &mut *scope.sandboxed.lock() {
            Some(sandboxed) => Ok(sandboxed.clone()),
            empty => Ok(empty.insert(Arc::new(Self::new(scope)?)).clone()),
        }
    }

    fn new(scope: &Scope) -> Result<Self> {
        let Scope { workspace, settings, environment, locations, .. } = scope;
        let named = environment.get("TMPDIR").map(PathBuf::from);
        let parent = named.filter(|folder| folder.is_absolute() && folder.is_dir());
        let mut builder = tempfile::Builder::new();
        builder.prefix("agent-sandbox-").permissions(Permissions::from_mode(0o700));
        let temporary = builder.tempdir_in(parent.unwrap_or_else(env::temp_dir));
        let temporary = temporary.context("cannot make the sandbox's temporary folder")?;
        let scripts = trust::scripts(settings, workspace, environment);
        let watch = Watch::start(workspace, &scripts, locations)?;
        Ok(Self { temporary, watch, scripts, reported: Mutex::default() })
    }

    pub fn temporary(&self) -> &Path {
        self.temporary.path()
    }

    /// Tells the user of watched files that have changed. If one is a script that this very run
    /// would run unconfined, the run ends.
    pub fn report_changes(&self, session: &Session, run: &CancellationToken) -> Result<()> {
        let mut reported = self.reported.lock();
        for file in self.watch.changed_files()? {
            if reported.contains(&file) {
                continue;
            }
            let is_script = self.scripts.contains(&file);
            let what = if file.ends_with(".git") { "the hooks or settings of " } else { "" };
            let stop =
                if is_script { ", and this one stops before it runs that script" } else { "" };
            if is_script {
                run.cancel();
            }
            session.notice(format!(
                "{what}{} changed under the sandbox: later runs need `agent trust`{stop}",
                file.display()
            ))?;
            reported.push(file);
        }
        Ok(())
    }
}
