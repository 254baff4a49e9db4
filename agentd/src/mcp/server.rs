//! One server over time: starting, ready, or down and waiting for another try.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, anyhow, bail};
use tokio::{
    sync::watch,
    time::{Instant, sleep_until, timeout, timeout_at},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    connection::{Connection, Link},
    definition::Offer,
    launch::Launch,
};
use crate::http::Clients;

/// How long runs wait for a server, counted from its start.
const PATIENCE: Duration = Duration::from_secs(10);
/// How long it may go on starting without them, as when `npx` has to download it.
const START_LIMIT: Duration = Duration::from_secs(120);
/// A failure that took longer is retried in the background, and a longer backoff fails a call.
const BRIEF: Duration = Duration::from_secs(2);
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(30);

/// Dropping it stops the server.
pub struct Server {
    launch: Arc<Launch>,
    http: Arc<Clients>,
    phase: watch::Sender<Phase>,
    tasks: TaskTracker,
    stop: CancellationToken,
}

#[derive(Clone)]
enum Phase {
    Starting { wait_until: Instant, last_failure: Option<String> },
    Ready(Arc<Connection>),
    Down(Outage),
}

#[derive(Clone)]
struct Outage {
    reason: String,
    failures_in_a_row: u32,
    retry_at: Instant,
    was_slow: bool,
    /// What it offered, if it got that far.
    offer: Option<Arc<Offer>>,
}

impl Server {
    pub fn start(
        launch: Arc<Launch>,
        http: Arc<Clients>,
        tasks: TaskTracker,
        stop: CancellationToken,
    ) -> Self {
        let starting =
            Phase::Starting { wait_until: Instant::now() + PATIENCE, last_failure: None };
        let server = Self { launch, http, phase: watch::Sender::new(starting), tasks, stop };
        server.spawn(0);
        server
    }

    /// Its tools, for a run that is starting.
    pub async fn offer(&self) -> Result<Arc<Offer>> {
        let now = Instant::now();
        self.restart_if(|outage| outage.retry_at <= now).await;
        match self.after_patience().await {
            Phase::Ready(connection) => {
                if connection.take_change() {
                    // If this fails, the tools that are known will do.
                    let _ = timeout_at(now + PATIENCE, connection.list_tools()).await;
                }
                Ok(connection.offer())
            }
            // A call will restart it, and meanwhile the provider's cache stays good.
            Phase::Down(Outage { offer: Some(offer), .. }) => Ok(offer),
            phase => Err(phase.problem()),
        }
    }

    /// Asks the server anew, whatever the backoff says.
    pub async fn check(&self) -> Result<Arc<Offer>> {
        if let Phase::Ready(connection) = self.phase() {
            match timeout(PATIENCE, connection.list_tools()).await {
                Ok(Ok(())) => return Ok(connection.offer()),
                _ if connection.is_closed() => {}
                Ok(Err(error)) => return Err(error),
                Err(_) => bail!("it has stopped answering"),
            }
        }
        self.restart_if(|outage| {
            outage.was_slow = false;
            true
        })
        .await;
        match self.after_patience().await {
            Phase::Ready(connection) => Ok(connection.offer()),
            phase => Err(phase.problem()),
        }
    }

    /// The connection for a call, after a restart if it takes one.
    pub async fn connection(&self) -> Result<Arc<Connection>> {
        if let Phase::Down(outage) = self.settled().await {
            let wait = outage.retry_at.saturating_duration_since(Instant::now());
            if wait > BRIEF {
                bail!(
                    "it keeps failing; the next try is in {} s: {}",
                    wait.as_secs(),
                    outage.reason
                );
            }
            sleep_until(outage.retry_at).await;
            self.restart_if(|outage| outage.retry_at <= Instant::now()).await;
        }
        match self.when(|phase| !matches!(phase, Phase::Starting { .. })).await {
            Phase::Ready(connection) => Ok(connection),
            phase => Err(phase.problem()),
        }
    }

    /// What became of its process, if that has just ended.
    pub async fn last_words(&self) -> Option<String> {
        match self.settled().await {
            Phase::Down(outage) if !self.launch.is_remote() => Some(outage.reason),
            _ => None,
        }
    }

    pub fn name(&self) -> &str {
        &self.launch.name
    }

    fn phase(&self) -> Phase {
        self.phase.borrow().clone()
    }

    async fn when(&self, holds: impl FnMut(&Phase) -> bool) -> Phase {
        self.phase.subscribe().wait_for(holds).await.expect("this holds the sender").clone()
    }

    /// The phase, once a connection that has closed is cleared away.
    async fn settled(&self) -> Phase {
        self.when(|phase| !matches!(phase, Phase::Ready(ready) if ready.is_closed())).await
    }

    async fn after_patience(&self) -> Phase {
        if let Phase::Starting { wait_until, .. } = self.phase() {
            let started = self.when(|phase| !matches!(phase, Phase::Starting { .. }));
            let _ = timeout_at(wait_until, started).await;
        }
        self.phase()
    }

    async fn restart_if(&self, is_due: impl FnOnce(&mut Outage) -> bool) {
        self.settled().await;
        self.phase.send_if_modified(|phase| {
            let Phase::Down(outage) = phase else { return false };
            if !is_due(outage) {
                return false;
            }
            self.spawn(outage.failures_in_a_row);
            let patience = if outage.was_slow { Duration::ZERO } else { PATIENCE };
            let last_failure = outage.was_slow.then(|| outage.reason.clone());
            *phase = Phase::Starting { wait_until: Instant::now() + patience, last_failure };
            true
        });
    }

    fn spawn(&self, failures: u32) {
        let link = Link::new(self.launch.clone(), self.http.clone());
        self.tasks.spawn(live(link, self.phase.clone(), self.stop.clone(), failures));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

impl Phase {
    fn problem(self) -> anyhow::Error {
        match self {
            Self::Down(Outage { reason, .. })
            | Self::Starting { last_failure: Some(reason), .. } => anyhow!(reason),
            _ => anyhow!("it did not start within {} s, and is still at it", PATIENCE.as_secs()),
        }
    }
}

/// One life of a server, from its start to its end.
async fn live(mut link: Link, phase: watch::Sender<Phase>, stop: CancellationToken, failures: u32) {
    let started = Instant::now();
    let mut ready = None;
    let life = async {
        let too_slow = |_| anyhow!("it did not start within {} s", START_LIMIT.as_secs());
        let connection = timeout(START_LIMIT, link.open()).await.map_err(too_slow)??;
        phase.send_replace(Phase::Ready(ready.insert(connection).clone()));
        link.closed().await;
        anyhow::Ok(())
    };
    let error = stop.run_until_cancelled(life).await.and_then(Result::err);
    let was_slow = ready.is_none() && started.elapsed() > BRIEF;
    let reason = link.close(error).await;

    let was_useful = ready.as_ref().is_some_and(|connection| connection.has_answered());
    let failures_in_a_row = if was_useful { 1 } else { failures.saturating_add(1) };
    let retry_at = Instant::now() + backoff(failures_in_a_row);
    let offer = ready.map(|connection| connection.offer());
    phase.send_replace(Phase::Down(Outage {
        reason,
        failures_in_a_row,
        retry_at,
        was_slow,
        offer,
    }));
}

/// One failure may be bad luck, so the first restart is at once.
fn backoff(failures_in_a_row: u32) -> Duration {
    let doubled = |times: u32| FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(times));
    failures_in_a_row.checked_sub(2).map_or(Duration::ZERO, doubled).min(MAX_BACKOFF)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_backoff_doubles_up_to_its_cap() {
        let waits = [1, 2, 3, 4, 9, u32::MAX].map(|failures| backoff(failures).as_millis());
        assert_eq!(waits, [0, 500, 1000, 2000, 30_000, 30_000]);
    }
}
