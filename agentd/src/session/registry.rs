//! All sessions: those in the store, and the one copy in memory of each that is in use.

use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, Weak},
};

use anyhow::Result;
use parking_lot::Mutex;
use protocol::{
    ErrorCode, Event,
    api::{List, SessionInfo, SessionState, Totals},
};

use super::{Parent, Session};
use crate::store::{Key, Record, Store, now_ms};

type Loaded = HashMap<Key, Weak<Session>>;

pub struct Sessions {
    pub store: Arc<Store>,
    loaded: Mutex<Loaded>,
}

impl Sessions {
    /// Opens the store, and closes whatever runs a dead daemon left open in it.
    pub fn open(path: &Path) -> Result<Self> {
        let sessions = Self { store: Arc::new(Store::open(path)?), loaded: Mutex::default() };
        let open = sessions.store.open_sessions()?.into_iter();
        let open: Result<Vec<_>> = open.map(|record| sessions.load(record, None)).collect();
        Session::recover(&open?);
        Ok(sessions)
    }

    pub fn create(&self, cwd: &Path) -> Result<Record> {
        self.store.create(cwd, None)
    }

    /// A session for the subagent `agent`, which the call `tool_use_id` of `parent` starts.
    pub fn create_child(
        &self,
        parent: &Arc<Session>,
        tool_use_id: &str,
        agent: &str,
    ) -> Result<Arc<Session>> {
        let record = self.store.create(&parent.record.cwd, Some(parent.record.key))?;
        // Before its id is known: a client that asked for it first would load it with no parent.
        let link = Parent { session: parent.clone(), tool_use_id: tool_use_id.into() };
        let child = self.load(record, Some(link))?;
        parent.record(Event::SubagentStarted {
            tool_use_id: tool_use_id.to_owned(),
            session_id: child.id().to_owned(),
            agent: agent.to_owned(),
        })?;
        Ok(child)
    }

    pub fn get(&self, id: &str) -> Result<Arc<Session>> {
        self.load(self.store.find(id)?, None)
    }

    pub(super) fn load(&self, record: Record, parent: Option<Parent>) -> Result<Arc<Session>> {
        let mut loaded = self.loaded.lock();
        if let Some(session) = loaded.get(&record.key).and_then(Weak::upgrade) {
            return Ok(session);
        }
        loaded.retain(|_, session| session.strong_count() > 0);
        let session = Session::new(record, parent, self.store.clone())?;
        loaded.insert(session.record.key, Arc::downgrade(&session));
        Ok(session)
    }

    pub fn describe(&self, id: &str) -> Result<SessionInfo> {
        let record = self.store.find(id)?;
        Ok(describe(record, &self.loaded.lock()))
    }

    pub fn total(&self, id: &str, until: Option<u64>) -> Result<Totals> {
        let mut totals = Totals::default();
        for stored in self.store.run_bounds(self.store.find(id)?.key, until.unwrap_or(u64::MAX))? {
            match stored.parse() {
                Event::RunStarted(run) if run.model.is_some() => totals.last_run = Some(run),
                Event::RunFinished(end) => {
                    totals.turns += end.turns;
                    totals.usage += end.usage;
                }
                _ => {}
            }
        }
        Ok(totals)
    }

    pub fn list(&self, filter: &List) -> Result<Vec<SessionInfo>> {
        // A folder that is gone still has its sessions.
        let cwd = filter.cwd.as_ref().map(|cwd| cwd.canonicalize().unwrap_or(cwd.clone()));
        let query = filter.search.as_deref().filter(|query| !query.trim().is_empty());
        let hits = query.map(|query| self.store.search(query)).transpose()?;
        let mut records =
            self.store.list(cwd.as_deref(), filter.limit.filter(|_| hits.is_none()))?;
        records.retain(|record| hits.as_ref().is_none_or(|hits| hits.contains(&record.key)));
        records.truncate(filter.limit.unwrap_or(usize::MAX));
        let loaded = self.loaded.lock();
        Ok(records.into_iter().map(|record| describe(record, &loaded)).collect())
    }

    pub fn fork(&self, id: &str) -> Result<Record> {
        let source = self.store.find(id)?;
        let copy = self.store.copy(&source, u64::from(u32::MAX))?;
        // The source may be in the middle of a run.
        self.load(copy.clone(), None)?.repair()?;
        Ok(copy)
    }

    pub fn remove(&self, id: &str) -> Result<()> {
        let session = self.get(id)?;
        session.ensure_idle()?;
        self.store.remove(&[session.record.key])?;
        session.mark_removed();
        Ok(())
    }

    /// Removes the sessions that are this old and not in use, and returns their number.
    pub fn prune(&self, age_ms: u64) -> Result<usize> {
        let cutoff = now_ms().saturating_sub(age_ms);
        let loaded = self.loaded.lock();
        let in_use = |key| loaded.get(key).is_some_and(|session| session.strong_count() > 0);
        let records = self.store.list(None, None)?;
        let old = records.iter().filter(|old| old.updated_ms <= cutoff && !in_use(&old.key));
        let old: Vec<Key> = old.map(|record| record.key).collect();
        self.store.remove(&old)?;
        Ok(old.len())
    }

    pub fn have_subscribers(&self) -> bool {
        self.loaded.lock().values().filter_map(Weak::upgrade).any(|one| one.has_subscribers())
    }
}

impl Session {
    pub(super) fn ensure_idle(&self) -> Result<()> {
        if self.activity().0 == SessionState::Idle {
            return Ok(());
        }
        let id = self.id();
        Err(ErrorCode::Busy.error(format!("session {id} is running; wait, or `agent cancel {id}`")))
    }

    /// Sends the subscribers back to the store, where they find that the session is gone.
    fn mark_removed(&self) {
        let mut state = self.state.lock();
        state.last_seq += 1;
        state.subscribers.disconnect();
    }
}

fn describe(record: Record, loaded: &Loaded) -> SessionInfo {
    let session = loaded.get(&record.key).and_then(Weak::upgrade);
    let (state, questions) = session.map_or((SessionState::Idle, Vec::new()), |s| s.activity());
    let Record { id: session_id, cwd, title, updated_ms, .. } = record;
    SessionInfo { session_id, cwd, title, state, updated_ms, questions }
}
