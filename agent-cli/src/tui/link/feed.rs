//! Following the session that the UI is in: its replay, and then each event as it comes.

use anyhow::{Context, Result};
use futures_util::FutureExt;
use protocol::{
    ErrorCode,
    api::{Get, SessionInfo, Subscribe, Total},
};
use tokio::sync::mpsc::UnboundedSender;

use super::Update;
use crate::client::{Client, Events, Received};

/// A few screens' worth, whatever the size of the session.
const REPLAYED_EVENTS: u64 = 60;

pub struct Feed {
    updates: UnboundedSender<Update>,
    session_id: Option<String>,
    events: Option<Events>,
    /// The last stored event that was passed on.
    seq: Option<u64>,
    /// How many events the replay left out, until their totals are fetched.
    skipped: Option<u64>,
}

impl Feed {
    pub fn new(updates: UnboundedSender<Update>) -> Self {
        Self { updates, session_id: None, events: None, seq: None, skipped: None }
    }

    pub fn session(&self) -> Result<String> {
        self.session_id.clone().context("there is no session yet; send a prompt first")
    }

    /// Returns once the whole replay is passed on.
    pub async fn join(&mut self, client: &Client, session: SessionInfo) -> Result<()> {
        self.forget();
        self.follow(client, session.session_id.clone()).await?;
        self.send(Update::Moved(Some(session)));
        loop {
            let received = self.next().await;
            let goes_on = received.as_ref().is_ok_and(|received| received.seq.is_some());
            self.pass_on(client, received).await?;
            if !goes_on {
                break;
            }
        }
        if let Some(until) = self.skipped.take() {
            let total = Total { session_id: self.session()?, until: Some(until) };
            self.send(Update::Earlier(client.call(total).await?));
        }
        Ok(())
    }

    pub async fn follow(&mut self, client: &Client, session_id: String) -> Result<()> {
        let last = self.seq.is_none().then_some(REPLAYED_EVENTS);
        let subscribe = Subscribe {
            session_id: session_id.clone(),
            after: self.seq,
            last,
            ..Subscribe::default()
        };
        self.events = Some(client.subscribe(subscribe).await?);
        self.session_id = Some(session_id);
        Ok(())
    }

    /// Never returns while no session is followed.
    pub async fn next(&mut self) -> Result<Received> {
        match &mut self.events {
            Some(events) => events.next().await,
            None => std::future::pending().await,
        }
    }

    pub async fn pass_on(&mut self, client: &Client, received: Result<Received>) -> Result<()> {
        let Received { event, seq, .. } = match received {
            Ok(received) => received,
            Err(error) => {
                self.interrupt();
                let found = client.call(Get { session_id: self.session()? }).await;
                if found.is_err_and(|error| ErrorCode::of(&error) == ErrorCode::NotFound) {
                    self.send(Update::Warning("This session was deleted.".into()));
                    self.leave();
                } else {
                    self.send(Update::Lost(error));
                }
                return Ok(());
            }
        };
        if let (None, Some(first @ 2..)) = (self.seq, seq) {
            self.skipped = Some(first - 1);
            self.send(Update::Skipped(first - 1));
        }
        self.seq = seq.or(self.seq);
        self.send(Update::Event(event.into()));
        Ok(())
    }

    /// Passes on the events that have already come.
    pub fn drain(&mut self) {
        while let Some(Ok(received)) = self.next().now_or_never() {
            self.send(Update::Event(received.event.into()));
        }
    }

    pub fn interrupt(&mut self) {
        self.events = None;
    }

    /// Goes on from where it was interrupted, if it was.
    pub async fn resume(&mut self, client: &Client) -> Result<()> {
        match self.session_id.clone().filter(|_| self.events.is_none()) {
            Some(session_id) => self.follow(client, session_id).await,
            None => Ok(()),
        }
    }

    pub fn leave(&mut self) {
        self.forget();
        self.send(Update::Moved(None));
    }

    /// Leaves without telling the UI.
    pub fn forget(&mut self) {
        (self.session_id, self.events, self.seq) = (None, None, None);
    }

    fn send(&self, update: Update) {
        // The UI may have ended.
        let _ = self.updates.send(update);
    }
}
