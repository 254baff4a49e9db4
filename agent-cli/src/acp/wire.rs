//! JSON-RPC with the editor: one message a line, on stdin and stdout.

use std::{
    collections::HashMap,
    io::{self, BufRead, Read},
    sync::{
        Mutex, MutexGuard,
        atomic::{AtomicI64, Ordering},
    },
};

use agent_client_protocol_schema::v1::{Error, RequestId};
use protocol::{ErrorCode, MAX_LINE_BYTES};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::output;

#[derive(Debug)]
pub enum Incoming {
    Request {
        id: RequestId,
        method: String,
        params: Value,
    },
    Notification {
        method: String,
        params: Value,
    },
    /// `result` is null if the editor answered with an error.
    Response {
        id: RequestId,
        result: Value,
    },
    Invalid {
        id: RequestId,
        error: Error,
    },
}

/// The editor's messages, until it closes stdin. They are read on a thread, so that an editor
/// that writes without reading cannot block against a write of ours.
pub fn incoming() -> mpsc::UnboundedReceiver<Incoming> {
    let (sender, receiver) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        while let Some(message) = read(&mut stdin)
            && sender.send(message).is_ok()
        {}
    });
    receiver
}

fn read(input: &mut impl BufRead) -> Option<Incoming> {
    let mut line = Vec::new();
    while line.trim_ascii().is_empty() {
        line.clear();
        let count = input.take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line);
        count.ok().filter(|count| *count > 0)?;
    }
    if line.len() == MAX_LINE_BYTES && !line.ends_with(b"\n") {
        input.skip_until(b'\n').ok()?;
        let problem = format!("a message is over the limit of {} MB", MAX_LINE_BYTES >> 20);
        let error = Error::invalid_request().data(json!(problem));
        return Some(Incoming::Invalid { id: RequestId::Null, error });
    }
    Some(parse(&line))
}

fn parse(line: &[u8]) -> Incoming {
    let invalid =
        |id: Option<_>, error| Incoming::Invalid { id: id.unwrap_or(RequestId::Null), error };
    let mut message = match serde_json::from_slice(line) {
        Ok(Value::Object(message)) => message,
        Ok(_) => return invalid(None, Error::invalid_request()),
        Err(error) => return invalid(None, Error::parse_error().data(json!(error.to_string()))),
    };
    let is_response = message.contains_key("result") || message.contains_key("error");
    let id = message.remove("id").and_then(|id| serde_json::from_value(id).ok());
    let params = message.remove("params").filter(|params| !params.is_null()).unwrap_or(json!({}));
    match (id, message.remove("method")) {
        (Some(id), Some(Value::String(method))) => Incoming::Request { id, method, params },
        (None, Some(Value::String(method))) => Incoming::Notification { method, params },
        (Some(id), None) if is_response => {
            Incoming::Response { id, result: message.remove("result").unwrap_or_default() }
        }
        (id, _) => invalid(id, Error::invalid_request()),
    }
}

pub fn decode<T: DeserializeOwned>(params: Value) -> anyhow::Result<T> {
    serde_json::from_value(params)
        .map_err(|error| ErrorCode::InvalidParams.error(format!("bad parameters: {error}")))
}

pub fn respond(id: &RequestId, outcome: anyhow::Result<impl Serialize>) {
    match outcome {
        Ok(result) => send(json!({"jsonrpc": "2.0", "id": id, "result": result})),
        Err(failure) => {
            // The daemon's own numbers mean other things here: -32000 would ask for a login.
            let mut error = match ErrorCode::of(&failure) {
                ErrorCode::InvalidParams => Error::invalid_params(),
                ErrorCode::NotFound => Error::resource_not_found(None),
                _ => Error::internal_error(),
            };
            error.message = format!("{failure:#}");
            refuse(id, error);
        }
    }
}

pub fn refuse(id: &RequestId, error: Error) {
    send(json!({"jsonrpc": "2.0", "id": id, "error": error}));
}

pub fn notify(method: &str, params: impl Serialize) {
    send(json!({"jsonrpc": "2.0", "method": method, "params": params}));
}

fn send(message: Value) {
    // An editor that has gone closes stdin too, and that ends the bridge.
    let _ = output::json(&message);
}

/// Our requests that the editor has yet to answer.
#[derive(Default)]
pub struct Requests {
    last_id: AtomicI64,
    open: Mutex<HashMap<RequestId, oneshot::Sender<Value>>>,
}

impl Requests {
    pub fn send(
        &self,
        method: &str,
        params: impl Serialize,
    ) -> (RequestId, oneshot::Receiver<Value>) {
        let id = RequestId::Number(self.last_id.fetch_add(1, Ordering::Relaxed) + 1);
        let (sender, receiver) = oneshot::channel();
        self.open().insert(id.clone(), sender);
        send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        (id, receiver)
    }

    pub fn resolve(&self, id: &RequestId, result: Value) {
        if let Some(waiting) = self.open().remove(id) {
            let _ = waiting.send(result);
        }
    }

    /// Tells the editor that no answer is needed, unless it has given one.
    pub fn withdraw(&self, id: &RequestId) {
        if self.open().remove(id).is_some() {
            notify("$/cancel_request", json!({"requestId": id}));
        }
    }

    fn open(&self) -> MutexGuard<'_, HashMap<RequestId, oneshot::Sender<Value>>> {
        self.open.lock().expect("nothing panics while it holds this lock")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn any_line_that_is_not_blank_is_one_message(
            lines in prop::collection::vec(r#"(\{|\}|"id":|"method":|"result":|"a"|1|,|\[| |\r|é){0,8}"#, 0..6),
        ) {
            let text = lines.join("\n");
            let mut input = text.as_bytes();
            let count = std::iter::from_fn(|| read(&mut input)).count();
            prop_assert_eq!(count, lines.iter().filter(|line| !line.trim().is_empty()).count());
        }
    }
}
