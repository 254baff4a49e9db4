//! Calls and events on the daemon's socket. The daemon answers in order, so a queue pairs replies
//! with calls. jsonrpsee's client would do, but starts a thread that slows every short command.

use std::{
    collections::HashMap,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use anyhow::{Context, Result, ensure};
use jsonrpsee::types::{ErrorObjectOwned, TwoPointZero};
use protocol::{ErrorCode, MAX_LINE_BYTES, api::Method};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, BufWriter},
    net::{
        UnixStream,
        unix::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::{mpsc, oneshot},
};

type Json = Box<RawValue>;

static NEXT_ID: AtomicU64 = AtomicU64::new(1);

/// It closes when the last clone is dropped.
#[derive(Clone)]
pub struct Connection(mpsc::UnboundedSender<(Vec<u8>, Caller)>);

struct Caller {
    id: u64,
    reply: oneshot::Sender<Result<Json>>,
    /// For a call whose reply is the id of a subscription.
    events: Option<mpsc::UnboundedSender<Json>>,
}

#[derive(Serialize)]
struct Request<'a, M> {
    jsonrpc: TwoPointZero,
    id: u64,
    method: &'a str,
    params: &'a M,
}

#[derive(Deserialize)]
struct Message {
    id: Option<u64>,
    result: Option<Json>,
    error: Option<ErrorObjectOwned>,
    params: Option<Notification>,
}

#[derive(Deserialize)]
struct Notification {
    subscription: u64,
    /// `None` if the daemon has ended the subscription.
    result: Option<Json>,
}

impl Connection {
    pub fn over(stream: UnixStream) -> Self {
        let (reader, writer) = stream.into_split();
        let (calls, unsent) = mpsc::unbounded_channel();
        let (sent, unanswered) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            tokio::select! {
                biased;
                _ = write(writer, unsent, sent) => {}
                _ = read(reader, unanswered) => {}
            }
        });
        Self(calls)
    }

    pub fn is_open(&self) -> bool {
        !self.0.is_closed()
    }

    /// The call goes out now, whether or not its reply is awaited. A subscription takes `events`.
    pub fn call<M: Method>(
        &self,
        params: &M,
        events: Option<mpsc::UnboundedSender<Json>>,
    ) -> impl Future<Output = Result<M::Reply>> + use<M> {
        let (reply, replied) = oneshot::channel();
        let id = NEXT_ID.fetch_add(1, Relaxed);
        let sent =
            encode(id, params).map(|line| drop(self.0.send((line, Caller { id, reply, events }))));
        async move {
            sent?;
            let json = replied.await.ok();
            let json =
                json.context("lost the connection to the daemon; see `agent daemon logs`")?;
            Ok(serde_json::from_str(json?.get())?)
        }
    }
}

fn encode<M: Method>(id: u64, params: &M) -> Result<Vec<u8>> {
    let request = Request { jsonrpc: TwoPointZero, id, method: M::NAME, params };
    let mut line = serde_json::to_vec(&request)?;
    line.push(b'\n');
    ensure!(
        line.len() <= MAX_LINE_BYTES,
        "the request is over the limit of {} MB; save the text to a file and name that instead",
        MAX_LINE_BYTES >> 20
    );
    Ok(line)
}

async fn write(
    writer: OwnedWriteHalf,
    mut unsent: mpsc::UnboundedReceiver<(Vec<u8>, Caller)>,
    sent: mpsc::UnboundedSender<Caller>,
) -> Option<()> {
    let mut writer = BufWriter::new(writer);
    loop {
        let (line, caller) = unsent.recv().await?;
        sent.send(caller).ok()?;
        // What the daemon said before it went can still be read.
        let _ = writer.write_all(&line).await;
        if unsent.is_empty() {
            let _ = writer.flush().await;
        }
    }
}

async fn read(
    reader: OwnedReadHalf,
    mut unanswered: mpsc::UnboundedReceiver<Caller>,
) -> Option<()> {
    let mut lines = BufReader::with_capacity(64 << 10, reader).lines();
    let mut subscriptions = HashMap::<u64, mpsc::UnboundedSender<Json>>::new();
    loop {
        let message: Message = serde_json::from_str(&lines.next_line().await.ok()??).ok()?;
        if let Some(Notification { subscription, result }) = message.params {
            let sent = result.and_then(|event| subscriptions.get(&subscription)?.send(event).ok());
            if sent.is_none() {
                subscriptions.remove(&subscription);
            }
            continue;
        }
        let Caller { reply, events, .. } =
            unanswered.try_recv().ok().filter(|caller| message.id == Some(caller.id))?;
        let id = message.result.as_ref().and_then(|id| id.get().parse().ok());
        subscriptions.retain(|_, events| !events.is_closed());
        subscriptions.extend(id.zip(events));
        let _ = reply.send(match message.error {
            Some(error) => Err(ErrorCode::from_number(error.code()).error(error.message())),
            None => Ok(message.result.unwrap_or_default()),
        });
    }
}
