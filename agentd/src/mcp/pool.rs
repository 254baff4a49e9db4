//! The servers that the daemon keeps warm. A run holds on to those it uses.

use std::{
    collections::HashMap,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    about,
    declaration::{Declaration, Entry},
    launch::{Launch, Resolver},
    server::Server,
};
use crate::{http::Clients, process::Environment};

const IDLE_LIMIT: Duration = Duration::from_secs(10 * 60);
/// Clients whose environments all differ must not pile up processes.
const MAX_IDLE: usize = 32;

#[derive(Default)]
pub struct Pool {
    slots: Mutex<HashMap<Arc<Launch>, Slot>>,
    http: Arc<Clients>,
    tasks: TaskTracker,
    stopping: CancellationToken,
}

struct Slot {
    server: Arc<Server>,
    /// What it was resolved from.
    entry: Entry,
    last_use: Instant,
}

impl Slot {
    fn is_in_use(&self) -> bool {
        Arc::strong_count(&self.server) > 1
    }
}

impl Pool {
    /// The server that `declaration` stands for in the environment of `client`. It starts now if there
    /// is none.
    pub fn start<'a>(
        &self,
        name: &str,
        declaration: &'a Declaration,
        client: &Environment,
        project: &Path,
        notices: &mut Vec<String>,
    ) -> Result<(Arc<Server>, &'a Entry)> {
        let entry = declaration.entry.as_ref().map_err(|error| anyhow!("{error:#}"))?;
        let is_literal = declaration.path.is_none();
        let mut resolver = Resolver::new(client, project, is_literal);
        let launch = resolver.launch(name, entry);
        let unset = resolver.unset.iter().map(|unset| format!("${{{unset}}} is not set"));
        notices.extend(unset.map(|problem| about(name, problem)));
        Ok((self.server(launch?, entry), entry))
    }

    fn server(&self, launch: Launch, entry: &Entry) -> Arc<Server> {
        let mut slots = self.slots.lock();
        if let Some(slot) = slots.get_mut(&launch) {
            slot.last_use = Instant::now();
            return slot.server.clone();
        }
        // What ran before its declaration was edited may hold a port or a lock.
        slots.retain(|old, slot| {
            let is_namesake = old.name == launch.name && old.project == launch.project;
            !is_namesake || slot.entry == *entry || slot.is_in_use()
        });
        let launch = Arc::new(launch);
        let stop = self.stopping.child_token();
        let server =
            Arc::new(Server::start(launch.clone(), self.http.clone(), self.tasks.clone(), stop));
        let slot = Slot { server: server.clone(), entry: entry.clone(), last_use: Instant::now() };
        slots.insert(launch, slot);
        drop(slots);
        self.stop_idle(Instant::now());
        server
    }

    /// Stops a project's servers of this name, each as soon as no run holds it.
    pub fn retire(&self, project: &Path, name: &str) {
        self.slots.lock().retain(|launch, _| launch.name != name || launch.project != project);
    }

    pub fn stop_idle(&self, now: Instant) {
        let mut slots = self.slots.lock();
        let mut idle = Vec::new();
        for (launch, slot) in slots.iter_mut() {
            match slot.is_in_use() {
                true => slot.last_use = now,
                false => idle.push((now.saturating_duration_since(slot.last_use), launch.clone())),
            }
        }
        idle.sort_unstable_by_key(|(unused_for, _)| *unused_for);
        for (place, (unused_for, launch)) in idle.into_iter().enumerate() {
            if place >= MAX_IDLE || unused_for >= IDLE_LIMIT {
                slots.remove(&launch);
            }
        }
    }

    /// Returns once every server has ended.
    pub async fn stop_all(&self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn server(pool: &Pool, name: &str) -> Arc<Server> {
        let entry = Entry { command: Some("cat".into()), ..Entry::default() };
        let launch =
            Resolver::new(&Environment::default(), Path::new("/"), false).launch(name, &entry);
        pool.server(launch.unwrap(), &entry)
    }

    #[tokio::test]
    async fn only_a_server_that_no_run_has_held_for_long_is_stopped() {
        let pool = Pool::default();
        let (_held, idle) = (server(&pool, "held"), Arc::downgrade(&server(&pool, "idle")));

        pool.stop_idle(Instant::now() + IDLE_LIMIT / 2);
        assert!(idle.upgrade().is_some());
        pool.stop_idle(Instant::now() + IDLE_LIMIT);

        assert!(idle.upgrade().is_none());
        assert_eq!(pool.slots.lock().len(), 1);
        pool.stop_all().await;
    }

    #[tokio::test]
    async fn idle_servers_do_not_pile_up() {
        let pool = Pool::default();
        (0..MAX_IDLE * 2).for_each(|number| drop(server(&pool, &number.to_string())));
        pool.stop_idle(Instant::now());
        assert_eq!(pool.slots.lock().len(), MAX_IDLE);
        pool.stop_all().await;
    }
}
