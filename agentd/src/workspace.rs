//! Where a run works: its working directory, and the project and repository around it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use protocol::{ErrorCode, Locations};

/// Hooks and MCP servers find the project's folder in these.
pub const PROJECT_VARIABLES: [&str; 2] = ["AGENT_PROJECT_DIR", "CLAUDE_PROJECT_DIR"];

#[derive(Debug, Clone)]
pub struct Workspace {
    /// Absolute, with links resolved.
    pub cwd: PathBuf,
    /// The folder whose `.agent/` and `.claude/` apply.
    pub project: PathBuf,
    pub repository: Option<PathBuf>,
}

impl Workspace {
    pub fn open(cwd: &Path, locations: &Locations) -> Result<Self> {
        let cwd = working_directory(cwd)?;
        let repository = cwd.ancestors().find(|folder| folder.join(".git").exists());
        let is_project = |folder: &&Path| {
            // `~/.claude` belongs to the user, even when the home folder is a repository.
            locations.other_agents_home.as_deref() != Some(folder)
                && [".agent", ".claude"].iter().any(|name| folder.join(name).is_dir())
        };
        let project = repository.and_then(|root| {
            cwd.ancestors().take_while(|folder| folder.starts_with(root)).find(is_project)
        });
        Ok(Self {
            project: project.unwrap_or(&cwd).to_owned(),
            repository: repository.map(Path::to_owned),
            cwd,
        })
    }

    /// The root of the repository, or else the working directory.
    pub fn top(&self) -> &Path {
        self.repository.as_ref().unwrap_or(&self.cwd)
    }

    /// The working directory and each folder above it, up to [`Self::top`].
    pub fn folders_upwards(&self) -> impl Iterator<Item = &Path> {
        self.cwd.ancestors().take_while(|folder| folder.starts_with(self.top()))
    }
}

/// Resolves a folder that a client named.
pub fn working_directory(cwd: &Path) -> Result<PathBuf> {
    ensure!(
        cwd.is_absolute(),
        ErrorCode::InvalidParams
            .error(format!("the working directory must be an absolute path: {}", cwd.display()))
    );
    let resolved = cwd
        .canonicalize()
        .with_context(|| format!("cannot use the working directory {}", cwd.display()))?;
    ensure!(resolved.is_dir(), "the working directory {} is not a folder", cwd.display());
    ensure!(resolved.to_str().is_some(), "the path {} is not UTF-8; rename it", resolved.display());
    Ok(resolved)
}
