//! A session's runs take turns, in the order in which they came. Steering goes to the first.

use std::sync::Arc;

use anyhow::Result;
use protocol::{Approval, Event, RunFinished, RunStarted, Source, UserMessage, api::SessionState};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{Session, State};
use crate::text;

pub(super) struct Entry {
    id: String,
    cancel: CancellationToken,
    /// Whether the run will make another model call.
    takes_steering: bool,
    /// True once the run is first; closed once it has ended.
    is_first: watch::Sender<bool>,
}

/// A run's place in the queue.
pub struct Ticket {
    pub session: Arc<Session>,
    pub run_id: String,
    pub cancel: CancellationToken,
    is_first: watch::Receiver<bool>,
    has_started: bool,
}

impl Session {
    pub fn enqueue(self: Arc<Self>, cancel: CancellationToken, takes_steering: bool) -> Ticket {
        let run_id = text::new_id();
        let mut state = self.state.lock();
        let (sender, is_first) = watch::channel(state.runs.is_empty());
        let entry =
            Entry { id: run_id.clone(), cancel: cancel.clone(), takes_steering, is_first: sender };
        state.runs.push(entry);
        drop(state);
        Ticket { session: self, run_id, cancel, is_first, has_started: false }
    }

    /// Cancels a run, by default the first, and waits for its end. False if there is none.
    pub async fn cancel(&self, run_id: Option<&str>) -> bool {
        let run = self.state.lock().runs.iter().find_map(|run| {
            run_id
                .is_none_or(|id| id == run.id)
                .then(|| (run.cancel.clone(), run.is_first.subscribe()))
        });
        let Some((cancel, mut is_first)) = run else { return false };
        cancel.cancel();
        while is_first.changed().await.is_ok() {}
        true
    }

    /// Gives `text` to the run that is going and returns its id, if that run can still read it.
    pub fn steer(&self, text: &str) -> Result<Option<String>> {
        let mut state = self.state.lock();
        let run = state.runs.first().filter(|run| run.takes_steering && !run.cancel.is_cancelled());
        let Some(run_id) = run.map(|run| run.id.clone()) else { return Ok(None) };
        self.load_history(&mut state)?;
        self.record_locked(&mut state, Event::SteeringQueued { text: text.to_owned() })?;
        Ok(Some(run_id))
    }

    /// The oldest steering that waits. Recording it as a user message ends its wait.
    pub fn next_steering(&self) -> Option<String> {
        self.history(|history| history.steering.front().cloned())
    }

    /// Moves the steering that a run leaves behind into the conversation.
    pub(super) fn deliver_steering_locked(&self, state: &mut State) -> Result<()> {
        while let Some(text) = state.history.as_ref().and_then(|history| history.steering.front()) {
            let message = UserMessage::new(Source::Steering, text);
            self.record_locked(state, Event::UserMessage(message))?;
        }
        Ok(())
    }

    /// Takes no more steering for this run, unless some has come: then it returns false.
    pub fn close_steering(&self) -> bool {
        let state = &mut *self.state.lock();
        let has_steering = state.history.as_ref().is_some_and(|past| !past.steering.is_empty());
        if let Some(run) = state.runs.first_mut() {
            run.takes_steering = has_steering;
        }
        !has_steering
    }

    pub fn activity(&self) -> (SessionState, Vec<Approval>) {
        let state = self.state.lock();
        (
            state.activity(),
            state.questions.iter().map(|question| question.approval.clone()).collect(),
        )
    }
}

impl State {
    pub(super) fn unload_if_unused(&mut self) {
        if self.runs.is_empty() && self.subscribers.count == 0 {
            self.history = None;
        }
    }

    pub(super) fn activity(&self) -> SessionState {
        match (self.runs.is_empty(), self.questions.is_empty()) {
            (true, _) => SessionState::Idle,
            (false, true) => SessionState::Running,
            (false, false) => SessionState::Waiting,
        }
    }
}

impl Ticket {
    pub fn is_queued(&self) -> bool {
        !*self.is_first.borrow()
    }

    pub async fn turn(&mut self) {
        let _ = self.is_first.wait_for(|is_first| *is_first).await;
    }

    pub fn start(&mut self, run: RunStarted) -> Result<()> {
        let mut state = self.session.state.lock();
        self.session.load_history(&mut state)?;
        self.session.record_locked(&mut state, Event::RunStarted(run))?;
        self.has_started = true;
        let damaged = state.history.as_mut().map(|history| std::mem::take(&mut history.damaged));
        for seq in damaged.into_iter().flatten() {
            self.session.record_locked(&mut state, Event::damaged(seq))?;
        }
        Ok(())
    }

    /// Ends the run and lets the next one go, in one step: whoever sees the end finds the
    /// session free.
    pub fn finish(self, end: RunFinished) {
        let session = &self.session;
        let mut state = session.state.lock();
        let is_stored = self.has_started && {
            let closed = session.close_run(&mut state, end.clone());
            closed.inspect_err(|error| tracing::error!("cannot end a run: {error:#}")).is_ok()
        };
        if self.has_started {
            state.questions.clear();
        }
        if !is_stored {
            state.subscribers.send_live(&Event::RunFinished(end));
        }
        state.runs.retain(|run| run.id != self.run_id);
        if self.has_started && !is_stored {
            state.history = None;
        }
        state.unload_if_unused();
        if let Some(next) = state.runs.first() {
            next.is_first.send_replace(true);
        }
    }
}
