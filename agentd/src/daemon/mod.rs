//! The daemon's state: the runs that are going, and whether it is stopping.

mod housekeeping;
pub mod log;
pub mod socket;

use std::sync::Arc;

use anyhow::Result;
use protocol::{
    ErrorCode, Locations,
    api::{Accepted, RunOptions},
};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::sync::Semaphore;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    run::{self, Run, Work},
    scope::Shared,
    session::{Session, Sessions},
};

/// Enough for any real load, and low enough for the programs that inherit the limit.
const WANTED_FILES: u64 = 16_384;
/// A run's pipes and connection, and room for the clients of the runs that wait.
const FILES_PER_RUN: u64 = 12;

pub struct Daemon {
    pub shared: Arc<Shared>,
    pub stopping: CancellationToken,
    pub runs: TaskTracker,
    pub connections: TaskTracker,
    /// Runs wait for a slot rather than fail for lack of file descriptors.
    slots: Semaphore,
    /// Read at start-up: the file may be replaced while this process lives.
    pub build: Option<String>,
}

impl Daemon {
    pub fn open(locations: Locations) -> Result<Arc<Self>> {
        let sessions = Sessions::open(&locations.store())?;
        let program = std::env::current_exe().ok();
        Ok(Arc::new(Self {
            shared: Arc::new(Shared {
                locations,
                sessions,
                definitions: Default::default(),
                mcp: Default::default(),
                http: Default::default(),
                tool_names: run::tool_names(),
            }),
            stopping: CancellationToken::new(),
            runs: TaskTracker::new(),
            connections: TaskTracker::new(),
            slots: Semaphore::new((raise_file_limit() / FILES_PER_RUN).max(1) as usize),
            build: program.and_then(|program| protocol::locations::build_of(&program)),
        }))
    }

    pub fn sessions(&self) -> &Sessions {
        &self.shared.sessions
    }

    /// Queues a run. `connection` fires when its caller disconnects, and when the daemon stops.
    pub fn submit(
        self: &Arc<Self>,
        session: Arc<Session>,
        work: Work,
        options: RunOptions,
        connection: &CancellationToken,
    ) -> Result<Accepted> {
        if self.stopping.is_cancelled() {
            return Err(ErrorCode::Busy.error("the daemon is stopping; try again"));
        }
        let owner = if options.cancel_on_disconnect { connection } else { &self.stopping };
        let takes_steering = matches!(work, Work::Prompt { .. });
        let run = Run::prepare(&self.shared, &session, work, options)?;
        let ticket = session.enqueue(owner.child_token(), takes_steering);
        let accepted =
            Accepted { run_id: ticket.run_id.clone(), queued: ticket.is_queued(), steered: false };
        let daemon = self.clone();
        self.runs.spawn(async move { run.execute(ticket, &daemon.slots, &daemon.stopping).await });
        Ok(accepted)
    }

    pub fn stop(&self, only_if_idle: bool) -> Result<()> {
        if only_if_idle && (!self.runs.is_empty() || self.sessions().have_subscribers()) {
            return Err(ErrorCode::Busy.error("the daemon is in use"));
        }
        self.stopping.cancel();
        Ok(())
    }
}

/// Returns the number of files that may be open.
fn raise_file_limit() -> u64 {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.unwrap_or(WANTED_FILES);
    let wanted = maximum.unwrap_or(WANTED_FILES).min(WANTED_FILES).max(current);
    setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum })
        .map_or(current, |()| wanted)
}
