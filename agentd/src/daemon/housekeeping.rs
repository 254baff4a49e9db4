//! What the daemon does between runs: indexing, expiry, and noticing that it is not needed.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::Daemon;
use crate::tool::capture;

const TICK: Duration = Duration::from_secs(1);
const IDLE_EXIT: Duration = Duration::from_secs(15 * 60);
const EXPIRY_INTERVAL: Duration = Duration::from_secs(3600);

pub struct Housekeeping {
    daemon: Arc<Daemon>,
    ticks: tokio::time::Interval,
    last_use: Instant,
    /// Whether the store has been tidied since the last use.
    is_tidy: bool,
    last_expiry: Option<Instant>,
}

impl Daemon {
    pub fn housekeeping(self: &Arc<Self>) -> Housekeeping {
        let mut ticks = tokio::time::interval_at(tokio::time::Instant::now() + TICK, TICK);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let (daemon, last_use) = (self.clone(), Instant::now());
        Housekeeping { daemon, ticks, last_use, is_tidy: false, last_expiry: None }
    }
}

impl Housekeeping {
    pub fn note_use(&mut self) {
        (self.last_use, self.is_tidy) = (Instant::now(), false);
    }

    pub fn has_idled_long(&self) -> bool {
        self.last_use.elapsed() >= IDLE_EXIT
    }

    /// Waits for the next round, and starts whatever is due.
    pub async fn tick(&mut self) {
        self.ticks.tick().await;
        let daemon = self.daemon.clone();
        if self.last_expiry.is_none_or(|time| time.elapsed() > EXPIRY_INTERVAL) {
            self.last_expiry = Some(Instant::now());
            capture::expire(&daemon.shared.locations.saved_output());
        }
        daemon.shared.mcp.stop_idle(Instant::now());
        let is_running = !daemon.runs.is_empty();
        if is_running || !daemon.connections.is_empty() {
            self.note_use();
        }
        if !is_running && !std::mem::replace(&mut self.is_tidy, true) {
            tokio::task::spawn_blocking(move || {
                // A failure here is the disk's, and the next run will report it.
                let store = &daemon.sessions().store;
                while daemon.runs.is_empty() && store.index_some().unwrap_or(false) {}
                release_memory();
            });
        }
    }
}

/// glibc keeps what large runs have freed until it is asked to give it back.
fn release_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "malloc_trim has no preconditions")]
    unsafe {
        libc::malloc_trim(0);
    }
}
