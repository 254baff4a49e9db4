//! Closing what a run left open. A cancel, a panic, a full disk and a crash all end here.

use anyhow::Result;
use protocol::{Decision, Event, RunFinished};

use super::{Session, State};
use crate::{history::History, process};

const REASON: &str = "the run was interrupted before its end";

impl Session {
    /// Ends what the calls of a dead daemon left running, and closes their run.
    pub(super) fn recover(sessions: &[impl AsRef<Self>]) {
        let mut markers = Vec::new();
        for session in sessions.iter().map(AsRef::as_ref) {
            let calls = session.fold().map(|history| history.unfinished_calls());
            let started = calls.into_iter().flatten().filter_map(|(_, started)| started);
            markers.extend(started.map(|seq| session.call_marker(seq)));
        }
        // First, so that no process goes on with a call that the log shows as over.
        process::end_marked(&markers);
        for session in sessions.iter().map(AsRef::as_ref) {
            if let Err(error) = session.repair() {
                tracing::error!("cannot recover session {}: {error:#}", session.id());
            }
        }
    }

    /// Closes an open run in a session that has none going.
    pub(super) fn repair(&self) -> Result<()> {
        let mut state = self.state.lock();
        let loaded = self.load_history(&mut state);
        state.history = None;
        loaded
    }

    fn fold(&self) -> Result<History> {
        let mut history = History::default();
        self.store.replay(self.record.key, |seq, event| history.apply(seq, event))?;
        Ok(history)
    }

    /// The history is in memory for as long as a run goes, so one that is open on loading is dead.
    pub(super) fn load_history(&self, state: &mut State) -> Result<()> {
        if state.history.is_some() {
            return Ok(());
        }
        let history = state.history.insert(self.fold()?);
        let Some(end) = history.open_run.as_ref().map(|run| run.interrupted(REASON)) else {
            return Ok(());
        };
        self.close_run(state, end).inspect_err(|_| state.history = None)
    }

    pub(super) fn close_run(&self, state: &mut State, end: RunFinished) -> Result<()> {
        let history = state.history.as_ref().expect("a run has loaded the history");
        let withdrawn = history.open_questions.iter().map(|id| Event::ApprovalResolved {
            approval_id: id.clone(),
            decision: Decision::Deny,
        });
        let results = history.unfinished_calls().into_iter().map(|call| Event::ToolResult(call.0));
        for event in withdrawn.chain(results).collect::<Vec<_>>() {
            self.record_locked(state, event)?;
        }
        self.deliver_steering_locked(state)?;
        self.record_locked(state, Event::RunFinished(end)).map(drop)
    }
}
