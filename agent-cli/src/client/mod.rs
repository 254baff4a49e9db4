//! A typed connection to the daemon.

pub mod start;
mod transport;

use std::{os::unix::net::UnixStream, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use jsonrpsee::core::{
    client::{self, ClientT, Subscription, SubscriptionClientT},
    traits::ToRpcParams,
};
use protocol::{
    Envelope, ErrorCode, Event, MAX_LINE_BYTES,
    api::{Hello, Identity, Method, Subscribe, UNSUBSCRIBE},
};
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};

const HELLO_PATIENCE: Duration = Duration::from_secs(30);

pub struct Client {
    rpc: client::Client,
    pub daemon: Identity,
}

impl Client {
    pub async fn greet(stream: UnixStream) -> Result<Self> {
        let (sender, receiver) = transport::over(start::into_async(stream)?);
        let rpc = client::ClientBuilder::new()
            .request_timeout(Duration::from_secs(24 * 3600))
            // The library drops a subscription whose buffer is full. It allocates only what is used.
            .max_buffer_capacity_per_subscription(1 << 30)
            .build_with_tokio(sender, receiver);
        let hello = call(&rpc, Hello { client: Some("agent".into()) });
        let daemon = tokio::time::timeout(HELLO_PATIENCE, hello)
            .await
            .context("the daemon does not answer; see `agent daemon logs`")??;
        Ok(Self { rpc, daemon })
    }

    pub fn is_connected(&self) -> bool {
        self.rpc.is_connected()
    }

    pub async fn call<M: Method>(&self, params: M) -> Result<M::Reply> {
        call(&self.rpc, params).await
    }

    pub async fn subscribe(&self, params: Subscribe) -> Result<Events> {
        let subscribed = self.rpc.subscribe(Subscribe::NAME, Named::of(&params)?, UNSUBSCRIBE);
        let subscription = subscribed.await.map_err(explain)?;
        Ok(Events { subscription, session_id: params.session_id })
    }
}

async fn call<M: Method>(rpc: &client::Client, params: M) -> Result<M::Reply> {
    rpc.request(M::NAME, Named::of(&params)?).await.map_err(explain)
}

fn explain(error: client::Error) -> anyhow::Error {
    match error {
        client::Error::Call(error) => ErrorCode::from_number(error.code()).error(error.message()),
        other => anyhow!("lost the connection to the daemon ({other}); see `agent daemon logs`"),
    }
}

struct Named(Box<RawValue>);

impl Named {
    fn of(params: &impl Method) -> Result<Self> {
        const ENVELOPE_BYTES: usize = 200;
        let json = to_raw_value(params)?;
        ensure!(
            json.get().len() + ENVELOPE_BYTES <= MAX_LINE_BYTES,
            "the request is over the limit of {} MB; save the text to a file and name that instead",
            MAX_LINE_BYTES >> 20
        );
        Ok(Self(json))
    }
}

impl ToRpcParams for Named {
    fn to_rpc_params(self) -> serde_json::Result<Option<Box<RawValue>>> {
        Ok(Some(self.0))
    }
}

/// A session's events. Dropping it unsubscribes.
pub struct Events {
    subscription: Subscription<Box<RawValue>>,
    session_id: String,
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
        let json = self.subscription.next().await.with_context(|| {
            format!(
                "lost the connection to the daemon. What you saw is saved; \
                 go on with `agent --resume {id}`"
            )
        })??;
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
