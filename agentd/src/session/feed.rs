//! Delivering events to subscribers. A session never waits for one: whoever falls too far behind
//! is cut off from the live events, and catches up from the store.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::Result;
use protocol::{Event, api::Subscribe};
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::mpsc;

use super::Session;
use crate::store::StoredEvent;

const MAX_BACKLOG_BYTES: usize = 8 << 20;
/// Waking this many subscribers for each event would take more time than the run itself, so
/// they get their events in batches.
const CROWD: usize = 10;
const BATCH_INTERVAL: Duration = Duration::from_millis(30);

#[derive(Clone)]
struct Item {
    seq: Option<u64>,
    json: Arc<RawValue>,
    is_for_crowd: bool,
}

struct Subscriber {
    queue: mpsc::UnboundedSender<Item>,
    backlog: Arc<AtomicUsize>,
    filter: Arc<Filter>,
}

struct Filter {
    quiet: bool,
    types: Option<Vec<String>>,
}

impl Filter {
    /// An event's JSON starts with its type.
    fn admits(&self, json: &RawValue) -> bool {
        let kind = || json.get().split('"').nth(3).unwrap_or_default();
        self.types.as_ref().is_none_or(|types| types.iter().any(|wanted| wanted == kind()))
    }
}

#[derive(Default)]
pub(super) struct Subscribers {
    live: Vec<Subscriber>,
    /// Includes those that are reading from the store.
    pub count: usize,
}

impl Subscribers {
    pub fn send_stored(&mut self, seq: u64, json: Box<RawValue>) {
        if self.live.iter().any(|subscriber| subscriber.filter.admits(&json)) {
            self.send(Some(seq), json.into(), true);
        }
    }

    pub fn send_live(&mut self, event: &Event) {
        let to_all = matches!(event, Event::RunFinished(_) | Event::Retrying { .. });
        if to_all || self.want_progress() {
            self.send(None, encode(event), to_all);
        }
    }

    pub fn want_progress(&self) -> bool {
        self.live.iter().any(|subscriber| !subscriber.filter.quiet)
    }

    fn send(&mut self, seq: Option<u64>, json: Arc<RawValue>, to_all: bool) {
        let item = Item { seq, json, is_for_crowd: self.live.len() >= CROWD };
        self.live.retain(|subscriber| {
            let keeps_up = || {
                subscriber.backlog.fetch_add(item.json.get().len(), Relaxed) < MAX_BACKLOG_BYTES
                    && subscriber.queue.send(item.clone()).is_ok()
            };
            let Subscriber { filter, .. } = subscriber;
            filter.quiet && !to_all || !filter.admits(&item.json) || keeps_up()
        });
    }

    pub fn disconnect(&mut self) {
        self.live.clear();
    }

    fn set_count(&mut self, clients: usize) {
        self.count = clients;
        self.live.retain(|subscriber| !subscriber.queue.is_closed());
        self.send_live(&Event::ClientsChanged { clients });
    }
}

fn encode(event: &Event) -> Arc<RawValue> {
    to_raw_value(event).expect("an event is JSON").into()
}

/// One subscriber's events: every stored one once and in order, with the live ones between.
pub struct Feed {
    session: Arc<Session>,
    /// The last seq that was delivered.
    seq: u64,
    replay: VecDeque<StoredEvent>,
    queue: Option<mpsc::UnboundedReceiver<Item>>,
    backlog: Arc<AtomicUsize>,
    filter: Arc<Filter>,
    has_caught_up: bool,
}

impl Session {
    pub fn subscribe(self: Arc<Self>, request: &Subscribe) -> Feed {
        let mut state = self.state.lock();
        let clients = state.subscribers.count + 1;
        state.subscribers.set_count(clients);
        let skipped = request.last.map(|last| state.last_seq.saturating_sub(last));
        let seq = request.after.max(skipped).unwrap_or(0).min(state.last_seq);
        drop(state);
        Feed {
            session: self,
            seq,
            replay: VecDeque::new(),
            queue: None,
            backlog: Arc::default(),
            filter: Arc::new(Filter { quiet: request.quiet, types: request.types.clone() }),
            has_caught_up: false,
        }
    }

    /// Whether anyone would get live events.
    pub fn is_watched(&self) -> bool {
        let is_parent_watched = || self.parent.as_ref().is_some_and(|up| up.session.is_watched());
        let wants_progress = self.state.lock().subscribers.want_progress();
        wants_progress || is_parent_watched()
    }

    pub(super) fn has_subscribers(&self) -> bool {
        self.state.lock().subscribers.count > 0
    }
}

impl Feed {
    /// The next event, as JSON.
    pub async fn next(&mut self) -> Result<Arc<RawValue>> {
        loop {
            while let Some(stored) = self.replay.pop_front() {
                self.seq = stored.seq;
                let json = stored.into_json();
                if self.filter.admits(&json) {
                    return Ok(json.into());
                }
            }
            if let Some(item) = self.receive().await {
                self.backlog.fetch_sub(item.json.get().len(), Relaxed);
                self.seq = item.seq.unwrap_or(self.seq);
                return Ok(item.json);
            }
            match self.go_live() {
                Some(caught_up) if !std::mem::replace(&mut self.has_caught_up, true) => {
                    return Ok(encode(&caught_up));
                }
                Some(_) => {}
                None => {
                    self.replay =
                        self.session.store.page(self.session.record.key, self.seq)?.into();
                    anyhow::ensure!(!self.replay.is_empty(), "the session was removed");
                }
            }
        }
    }

    /// The next live item, unless this subscriber is cut off.
    async fn receive(&mut self) -> Option<Item> {
        let queue = self.queue.as_mut()?;
        let starts_batch = queue.is_empty();
        let item = queue.recv().await?;
        if starts_batch && item.is_for_crowd {
            tokio::time::sleep(BATCH_INTERVAL).await;
        }
        Some(item)
    }

    /// Joins the live subscribers and returns the event that says so, unless there is more to replay.
    fn go_live(&mut self) -> Option<Event> {
        self.queue = None;
        let mut state = self.session.state.lock();
        if state.last_seq > self.seq {
            return None;
        }
        let (queue, receiver) = mpsc::unbounded_channel();
        self.queue = Some(receiver);
        self.backlog = Arc::default();
        let (backlog, filter) = (self.backlog.clone(), self.filter.clone());
        state.subscribers.live.push(Subscriber { queue, backlog, filter });
        Some(Event::CaughtUp { state: state.activity(), clients: state.subscribers.count })
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.queue = None;
        let state = &mut *self.session.state.lock();
        state.subscribers.set_count(state.subscribers.count - 1);
        state.unload_if_unused();
    }
}
