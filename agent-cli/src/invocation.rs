//! The flags and the environment, resolved once.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use protocol::{
    Locations, Mode,
    api::{Get, List, RunOptions, SessionInfo},
};

use crate::{
    cli::{Flags, Format, Start},
    client::Client,
};

#[derive(Clone)]
pub struct Invocation {
    /// Absolute, with links resolved.
    pub cwd: PathBuf,
    pub locations: Locations,
    pub format: Format,
    /// What every run of this client gets.
    pub options: RunOptions,
}

impl Invocation {
    pub fn resolve(flags: &Flags) -> Result<Self> {
        let named = flags.directory.clone().unwrap_or_else(|| ".".into());
        let problem =
            || format!("cannot work in {}; name an existing folder with -C", named.display());
        let cwd = named.canonicalize().with_context(problem)?;
        ensure!(cwd.is_dir(), problem());
        let umask = rustix::process::umask(rustix::fs::Mode::empty());
        rustix::process::umask(umask);
        let options = RunOptions {
            env: Some(protocol::own_variables()),
            umask: Some(umask.bits() as _),
            model: flags.model.clone(),
            mode: if flags.yes { Some(Mode::Yes) } else { flags.mode },
            effort: flags.effort.clone(),
            max_turns: flags.max_turns,
            max_cost: flags.max_cost,
            ..RunOptions::default()
        };
        let locations = Locations::from_environment()?;
        Ok(Self { cwd, locations, format: flags.output_format, options })
    }

    /// A person who watches a run can end it, so it has no cap on turns unless they gave one.
    pub fn interactive_options(&self) -> RunOptions {
        /// The API has no word for "no cap". This is the largest number that every JSON reader holds.
        const NO_CAP: u64 = (1 << 53) - 1;
        RunOptions { max_turns: self.options.max_turns.or(Some(NO_CAP)), ..self.options.clone() }
    }

    /// Connects to the daemon, starting one if need be.
    pub async fn connect(&self) -> Result<Client> {
        Client::connect_or_start(&self.locations).await
    }

    /// The session that `--continue` or `--resume` names.
    pub async fn resumed(&self, client: &Client, start: &Start) -> Result<Option<SessionInfo>> {
        if !start.continue_last && start.resume.is_none() {
            return Ok(None);
        }
        self.session(client, start.resume.clone()).await.map(Some)
    }

    /// The session `id`, or else this folder's last active one.
    pub async fn session(&self, client: &Client, id: Option<String>) -> Result<SessionInfo> {
        if let Some(session_id) = id {
            return client.call(Get { session_id }).await;
        }
        let list = List { cwd: Some(self.cwd.clone()), limit: Some(100), ..List::default() };
        let mut sessions = client.call(list).await?.sessions.into_iter();
        let is_used = |session: &SessionInfo| {
            !session.title.is_empty() || session.state != protocol::api::SessionState::Idle
        };
        sessions.find(is_used).with_context(|| {
            format!(
                "there is no session in {}; `agent sessions --all` lists the others",
                self.cwd.display()
            )
        })
    }
}
