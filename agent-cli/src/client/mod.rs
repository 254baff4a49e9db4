//! A typed connection to the daemon.

mod connection;
pub mod start;

use std::{os::unix::net::UnixStream, time::Duration};

use anyhow::{Context, Result};
use protocol::{
    Envelope, Event,
    api::{Hello, Identity, Method, Subscribe, Unsubscribe},
};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::mpsc;

use connection::Connection;

const HELLO_PATIENCE: Duration = Duration::from_secs(30);

pub struct Client {
    connection: Connection,
    pub daemon: Identity,
}

impl Client {
    pub async fn greet(stream: UnixStream) -> Result<Self> {
        let connection = Connection::over(start::into_async(stream)?);
        let hello = connection.call(&Hello { client: Some("agent".into()) }, None);
        let daemon = tokio::time::timeout(HELLO_PATIENCE, hello)
            .await
            .context("the daemon does not answer; see `agent daemon logs`")??;
        Ok(Self { connection, daemon })
    }

    pub fn is_connected(&self) -> bool {
        self.connection.is_open()
    }

    pub fn call<M: Method>(&self, params: M) -> impl Future<Output = Result<M::Reply>> + use<M> {
        self.connection.call(&params, None)
    }

    pub fn subscribe(&self, params: Subscribe) -> impl Future<Output = Result<Events>> + use<> {
        let (sender, queue) = mpsc::unbounded_channel();
        let (reply, connection) =
            (self.connection.call(&params, Some(sender)), self.connection.clone());
        async {
            Ok(Events {
                subscription: reply.await?,
                queue,
                connection,
                session_id: params.session_id,
            })
        }
    }
}

/// A session's events. Dropping it unsubscribes.
pub struct Events {
    subscription: u64,
    queue: mpsc::UnboundedReceiver<Box<RawValue>>,
    connection: Connection,
    session_id: String,
}

impl Drop for Events {
    fn drop(&mut self) {
        drop(self.connection.call(&Unsubscribe { subscription: self.subscription }, None));
    }
}

pub struct Received {
    pub event: Event,
    pub seq: Option<u64>,
    /// The event as the daemon sent it.
    pub json: Box<RawValue>,
}

impl Events {
    /// Fails when the daemon is gone. It is safe to use in `select!`.
    pub async fn next(&mut self) -> Result<Received> {
        let id = &self.session_id;
        let json = self.queue.recv().await.with_context(|| {
            format!(
                "lost the connection to the daemon. What you saw is saved; \
                 go on with `agent --resume {id}`"
            )
        })?;
        let (event, seq) = match serde_json::from_str(json.get()) {
            Ok(Envelope { event, seq, .. }) => (event, seq),
            Err(_) => {
                #[derive(Deserialize)]
                struct Numbered {
                    seq: u64,
                }
                let seq = serde_json::from_str(json.get()).ok().map(|Numbered { seq }| seq);
                (seq.map_or(Event::Unknown, Event::damaged), seq)
            }
        };
        Ok(Received { event, seq, json })
    }
}
