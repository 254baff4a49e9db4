//! A session in memory: its log, and who is watching, waiting or running. It exists only while
//! one of them does.

mod approvals;
mod feed;
mod queue;
mod recovery;
mod registry;
mod rewind;

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use protocol::{Event, Usage};

pub use queue::Ticket;
pub use registry::Sessions;

use crate::{
    history::History,
    store::{Record, Snapshot, Store},
};

pub struct Session {
    pub record: Record,
    parent: Option<Parent>,
    store: Arc<Store>,
    state: Mutex<State>,
}

/// The `task` call that a subagent's session belongs to.
struct Parent {
    session: Arc<Session>,
    tool_use_id: String,
}

#[derive(Default)]
struct State {
    last_seq: u64,
    /// Loaded by a run, and kept while a subscriber may send the next.
    history: Option<History>,
    subscribers: feed::Subscribers,
    /// The first is the one that is going.
    runs: Vec<queue::Entry>,
    questions: Vec<approvals::Question>,
    was_prompted: bool,
}

impl Session {
    fn new(record: Record, parent: Option<Parent>, store: Arc<Store>) -> Result<Arc<Self>> {
        let state = State { last_seq: store.last_seq(record.key)?, ..State::default() };
        Ok(Arc::new(Self { record, parent, store, state: Mutex::new(state) }))
    }

    pub fn id(&self) -> &str {
        &self.record.id
    }

    /// The session that the user started.
    pub fn root(&self) -> &Self {
        self.parent.as_ref().map_or(self, |parent| parent.session.root())
    }

    /// Stores an event, tells the subscribers, and returns its seq.
    pub fn record(&self, event: Event) -> Result<u64> {
        self.record_locked(&mut self.state.lock(), event)
    }

    /// Tells the user, who watches the root session.
    pub fn notice(&self, text: impl Into<String>) -> Result<()> {
        self.root().record(Event::Notice { text: text.into() }).map(drop)
    }

    fn record_locked(&self, state: &mut State, event: Event) -> Result<u64> {
        let seq = state.last_seq + 1;
        // Save before notifying, so that no client sees an event that a crash could erase.
        let json = self.store.append(self.record.key, seq, &event)?;
        state.last_seq = seq;
        state.subscribers.send_stored(seq, json);
        self.tell_parent(&event);
        if let Some(history) = &mut state.history {
            history.apply(seq, event);
        }
        Ok(seq)
    }

    /// Tells the subscribers of progress that is not stored.
    pub fn announce(&self, event: Event) {
        self.state.lock().subscribers.send_live(&event);
        self.tell_parent(&event);
    }

    fn tell_parent(&self, event: &Event) {
        if let Some(Parent { session, tool_use_id }) = &self.parent {
            let (tool_use_id, event) = (tool_use_id.clone(), Box::new(event.clone()));
            session.announce(Event::SubagentEvent { tool_use_id, event });
        }
    }

    /// Reads the history. Only a run may call this.
    pub fn history<T>(&self, read: impl FnOnce(&History) -> T) -> T {
        read(self.state.lock().history.as_ref().expect("a run has loaded the history"))
    }

    /// The replies of the run that is going, and their usage.
    pub fn spent(&self) -> (u64, Usage) {
        let state = self.state.lock();
        let run = state.history.as_ref().and_then(|history| history.open_run.as_ref());
        run.map(|run| (run.turns, run.usage)).unwrap_or_default()
    }

    /// Notes a prompt, and returns whether it is the first since a client took the session up.
    pub fn mark_prompted(&self) -> bool {
        !std::mem::replace(&mut self.state.lock().was_prompted, true)
    }

    /// Keeps what a rewind needs to undo a change. Call it before making the change.
    pub fn save_snapshot(&self, snapshot: &Snapshot) -> Result<()> {
        let root = self.root();
        let seq = root.state.lock().last_seq;
        self.store.save_snapshot(root.record.key, seq, snapshot)
    }

    /// The value of [`protocol::CALL_MARKER`] for the call that started at `seq`.
    pub fn call_marker(&self, seq: u64) -> String {
        format!("{}/{seq}", self.id())
    }
}
