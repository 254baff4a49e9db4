//! One client's connection. Its calls are answered one at a time, in order.

use std::{
    io,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use futures_util::FutureExt;
use jsonrpsee::{
    BoundedSubscriptions, ConnectionId, Extensions, MethodCallback, MethodResponse, MethodSink,
    Methods, SubscriptionState,
    core::traits::IdProvider,
    types::{ErrorCode, ErrorObject, Id, Notification, Params, Request, SubscriptionId},
};
use protocol::{MAX_LINE_BYTES, api::Unsubscribe};
use serde_json::value::RawValue;
use tokio::{
    io::{
        AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, BufWriter,
    },
    sync::mpsc,
};
use tokio_util::sync::CancellationToken;

const OUTBOX_MESSAGES: usize = 64;
const MAX_SUBSCRIPTIONS: u32 = 4096;

/// What a method may know of the connection that called it.
pub struct Connection {
    /// Fires when the client goes, and when the daemon stops.
    pub closed: CancellationToken,
    pub socket: PathBuf,
}

/// Serves a client until it goes, or until `finished` says that no more events will come.
pub async fn serve(
    stream: impl AsyncRead + AsyncWrite,
    methods: Methods,
    connection: Connection,
    finished: CancellationToken,
) {
    let (reader, writer) = tokio::io::split(stream);
    let (outbox, outgoing) = mpsc::channel(OUTBOX_MESSAGES);
    let closed = connection.closed.clone();
    let mut extensions = Extensions::new();
    extensions.insert(Arc::new(connection));
    let dispatcher = Dispatcher {
        id: ConnectionId(Counter.next() as usize),
        methods,
        sink: MethodSink::new(outbox),
        subscriptions: BoundedSubscriptions::new(MAX_SUBSCRIPTIONS),
        extensions,
    };
    let hang_up = finished.child_token();
    let read = async {
        hang_up.run_until_cancelled(dispatcher.read(reader)).await;
        closed.cancel();
        hang_up.cancel();
    };
    let write = async {
        let _ = write(writer, outgoing, &hang_up).await;
        hang_up.cancel();
    };
    tokio::join!(read, write);
}

/// Writes messages in batches. After `hang_up`, it writes those that are ready and returns.
async fn write(
    writer: impl AsyncWrite + Unpin,
    mut outgoing: mpsc::Receiver<Box<RawValue>>,
    hang_up: &CancellationToken,
) -> io::Result<()> {
    let mut writer = BufWriter::new(writer);
    loop {
        let message = tokio::select! {
            biased;
            Some(message) = outgoing.recv() => message,
            () = hang_up.cancelled() => return Ok(()),
        };
        writer.write_all(message.get().as_bytes()).await?;
        writer.write_all(b"\n").await?;
        if outgoing.is_empty() {
            writer.flush().await?;
        }
    }
}

struct Dispatcher {
    id: ConnectionId,
    methods: Methods,
    sink: MethodSink,
    subscriptions: BoundedSubscriptions,
    extensions: Extensions,
}

impl Dispatcher {
    async fn read(&self, reader: impl AsyncRead + Unpin) {
        let mut reader = BufReader::new(reader);
        while let Some(line) = read_line(&mut reader).await {
            let reply = match str::from_utf8(&line) {
                _ if line.len() > MAX_LINE_BYTES => {
                    let problem = format!("a message may be {} MB at most", MAX_LINE_BYTES >> 20);
                    Some(failure(Id::Null, ErrorCode::InvalidRequest, &problem))
                }
                Ok(line) => self.handle_line(line.trim()).await,
                Err(_) => Some(failure(Id::Null, ErrorCode::ParseError, "the line is not UTF-8")),
            };
            if let Some(reply) = reply
                && self.sink.send(reply).await.is_err()
            {
                return;
            }
            let mut piece = line;
            while piece.len() > MAX_LINE_BYTES && !piece.ends_with(b"\n") {
                piece = read_line(&mut reader).await.unwrap_or_default();
            }
        }
    }

    async fn handle_line(&self, line: &str) -> Option<Box<RawValue>> {
        let batch = line.starts_with('[').then(|| serde_json::from_str::<Vec<&RawValue>>(line));
        let Some(Ok(batch)) = batch.filter(|batch| batch.as_ref().is_ok_and(|b| !b.is_empty()))
        else {
            return if line.is_empty() { None } else { self.handle(line).await };
        };
        let mut replies = Vec::new();
        for message in batch {
            replies.extend(self.handle(message.get()).await);
        }
        serde_json::value::to_raw_value(&replies).ok().filter(|_| !replies.is_empty())
    }

    async fn handle(&self, message: &str) -> Option<Box<RawValue>> {
        if let Ok(request) = serde_json::from_str::<Request>(message) {
            return self.call(request.id(), &request.method, request.params()).await;
        }
        let Ok(value) = serde_json::from_str::<serde_json::Value>(message) else {
            return Some(failure(Id::Null, ErrorCode::ParseError, "send one JSON message a line"));
        };
        match (value.get("id"), serde_json::from_str::<Notification<Option<&RawValue>>>(message)) {
            (None, Ok(notification)) => {
                let params = Params::new(notification.params.map(RawValue::get));
                self.call(Id::Null, &notification.method, params).await.and(None)
            }
            (id, _) => {
                let id = id.and_then(|id| serde::Deserialize::deserialize(id).ok());
                let problem = r#"a request has "jsonrpc": "2.0", a "method" and an "id""#;
                Some(failure(id.unwrap_or(Id::Null), ErrorCode::InvalidRequest, problem))
            }
        }
    }

    async fn call(&self, id: Id<'_>, method: &str, params: Params<'_>) -> Option<Box<RawValue>> {
        let extensions = self.extensions.clone();
        let response = match self.methods.method(method) {
            Some(MethodCallback::Async(call)) => {
                let call = call(
                    id.clone().into_owned(),
                    params.into_owned(),
                    self.id,
                    usize::MAX,
                    extensions,
                );
                match std::panic::AssertUnwindSafe(call).catch_unwind().await {
                    Ok(response) => response,
                    Err(_) => {
                        return Some(failure(
                            id,
                            ErrorCode::InternalError,
                            "see `agent daemon logs`",
                        ));
                    }
                }
            }
            Some(MethodCallback::Subscription(subscribe)) => {
                let Some(subscription_permit) = self.subscriptions.acquire() else {
                    return Some(failure(id, ErrorCode::ServerIsBusy, "too many subscriptions"));
                };
                let state = SubscriptionState {
                    conn_id: self.id,
                    id_provider: &Counter,
                    subscription_permit,
                };
                // It sends its own reply, so that this comes before the first event.
                subscribe(id, params, self.sink.clone(), state, extensions).await;
                return None;
            }
            Some(MethodCallback::Unsubscription(unsubscribe)) => {
                // The library takes only a positional parameter here.
                let named =
                    params.parse().map(|named: Unsubscribe| format!("[{}]", named.subscription));
                let params =
                    named.as_deref().map_or(params.clone(), |list| Params::new(Some(list)));
                unsubscribe(id, params, self.id, usize::MAX, extensions)
            }
            Some(MethodCallback::Sync(_)) | None => {
                return Some(failure(
                    id,
                    ErrorCode::MethodNotFound,
                    "rpc.discover lists the methods",
                ));
            }
        };
        Some(response.into_json())
    }
}

/// The next line or, if that is too long, just enough of it to tell.
async fn read_line(reader: &mut BufReader<impl AsyncRead + Unpin>) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    let count = reader.take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line).await.ok()?;
    (count > 0).then_some(line)
}

fn failure(id: Id, code: ErrorCode, hint: &str) -> Box<RawValue> {
    let error = ErrorObject::owned(code.code(), format!("{}: {hint}", code.message()), None::<()>);
    MethodResponse::error(id, error).into_json()
}

/// Numbers connections and subscriptions.
#[derive(Debug)]
struct Counter;

impl Counter {
    fn next(&self) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        NEXT.fetch_add(1, Ordering::Relaxed)
    }
}

impl IdProvider for Counter {
    fn next_id(&self) -> SubscriptionId<'static> {
        self.next().into()
    }
}
