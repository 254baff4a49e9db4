//! What a run knows of its caller. It is settled when the run starts, shared with its subagents,
//! and never stored.

use std::{path::Path, sync::Arc};

use anyhow::Result;
use protocol::{Locations, Mode, api::RunOptions};

use crate::{
    http::Clients, process::Environment, provider::Registry, session::Sessions, settings::Settings,
    workspace::Workspace,
};

/// What outlives runs.
pub struct Shared {
    pub locations: Locations,
    pub sessions: Sessions,
    pub http: Clients,
}

pub struct Scope {
    pub shared: Arc<Shared>,
    pub workspace: Workspace,
    pub settings: Settings,
    /// The caller's, whole. Tools get [`crate::tool::Context::environment`].
    pub environment: Environment,
    pub mode: Mode,
    /// Without `env`, which is in `environment`.
    pub options: RunOptions,
}

impl Scope {
    pub fn resolve(shared: &Arc<Shared>, cwd: &Path, mut options: RunOptions) -> Result<Self> {
        let workspace = Workspace::open(cwd, &shared.locations)?;
        let settings = Settings::load(&workspace, &shared.locations)?;
        let variables = options.env.take().unwrap_or_else(protocol::own_variables);
        let environment = Environment { variables, umask: options.umask.map(|mask| mask & 0o777) };
        if options.effort.is_none() {
            options.effort = settings.scalar("effort")?;
        }
        let mode = options.mode.unwrap_or_default();
        Ok(Self { shared: shared.clone(), workspace, settings, environment, mode, options })
    }

    pub fn models(&self) -> Result<Registry<'_>> {
        Registry::new(&self.settings, &self.workspace, &self.environment, &self.shared.http)
    }
}
