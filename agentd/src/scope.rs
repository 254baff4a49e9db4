//! What a run knows of its caller. It is settled when the run starts, shared with its subagents,
//! and never stored.

mod permissions;
mod sandboxed;

use std::{
    collections::BTreeMap,
    path::Path,
    sync::{Arc, OnceLock},
};

use anyhow::Result;
use parking_lot::Mutex;
use protocol::{Locations, Mode, api::RunOptions};

use crate::{
    extensions::{self, Catalog},
    hooks::Hooks,
    http::Clients,
    mcp,
    permission::{Permissions, Sources},
    process::Environment,
    provider::{self, Registry},
    session::Sessions,
    settings::Settings,
    trust,
    workspace::Workspace,
};

pub use sandboxed::Sandboxed;

/// What outlives runs.
pub struct Shared {
    pub locations: Locations,
    pub sessions: Sessions,
    pub http: Clients,
    pub definitions: extensions::Cache,
    pub mcp: mcp::Pool,
    /// What rules and agents may name, beside the tools of MCP servers.
    pub tool_names: Vec<String>,
}

pub struct Scope {
    pub shared: Arc<Shared>,
    /// The daemon's store and socket, with the caller's own files.
    pub locations: Locations,
    pub workspace: Workspace,
    pub settings: Settings,
    /// The caller's, whole. Tools get [`crate::tool::Context::environment`].
    pub environment: Environment,
    pub mode: Mode,
    pub permissions: Permissions,
    /// Set up by the run's first sandboxed command.
    sandboxed: Mutex<Option<Arc<Sandboxed>>>,
    /// Without `env`, which is in `environment`.
    pub options: RunOptions,
    pub hooks: Hooks,
    pub catalog: Catalog,
    /// What the `model` of an agent may stand for.
    pub model_aliases: BTreeMap<String, String>,
    /// Why the run is to end, once a hook has asked for that.
    pub halt: OnceLock<String>,
}

impl Scope {
    pub fn resolve(shared: &Arc<Shared>, cwd: &Path, mut options: RunOptions) -> Result<Self> {
        let locations = shared.locations.for_caller(options.env.as_ref());
        let workspace = Workspace::open(cwd, &locations)?;
        let settings = Settings::load(&workspace, &locations)?;
        let variables = options.env.take().unwrap_or_else(protocol::own_variables);
        let environment = Environment { variables, umask: options.umask.map(|mask| mask & 0o777) };
        if options.effort.is_none() {
            options.effort = settings.scalar("effort")?;
        }
        let sources = Sources {
            workspace: &workspace,
            settings: &settings,
            environment: &environment,
            locations: &locations,
            tools: &shared.tool_names,
            follows_project: true,
        };
        let permissions = Permissions::load(sources, options.mode)?;
        let (mode, sandboxed) = (permissions.mode(), Mutex::default());
        Ok(Self {
            hooks: Hooks::load(&settings)?,
            catalog: Catalog::load(&workspace, &locations, &shared.definitions),
            model_aliases: settings.map("model_aliases")?,
            halt: OnceLock::new(),
            shared: shared.clone(),
            locations,
            workspace,
            settings,
            environment,
            mode,
            permissions,
            sandboxed,
            options,
        })
    }

    /// Fails if the project's settings wait for trust. Call it before running a program that they
    /// name, or sending a key where they say.
    pub fn require_trust(&self) -> Result<()> {
        match self.mode {
            Mode::Yes => Ok(()),
            _ => trust::require(&self.workspace, &self.settings, &self.locations),
        }
    }

    /// Whether the `allowed-tools` and hooks of a command, skill or subagent may be followed.
    pub fn trusts_file(&self, file: &Path) -> Result<bool> {
        Ok(self.mode == Mode::Yes || trust::accepts(&self.workspace, &self.locations, file)?)
    }

    /// What is wrong in the set-up, but not enough to refuse a run.
    pub fn notices(&self) -> impl Iterator<Item = String> {
        let own = [&self.permissions.notices, &self.hooks.notices, &self.catalog.notices]
            .into_iter()
            .flatten()
            .cloned();
        self.settings.notices().into_iter().chain(provider::notices(&self.settings)).chain(own)
    }

    pub fn models(&self) -> Result<Registry<'_>> {
        Registry::new(&self.settings, &self.workspace, &self.environment, &self.shared.http)
    }
}
