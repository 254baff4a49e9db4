//! A client of the API that shares no code with the real one.

use std::{
    collections::VecDeque,
    io::{BufRead, BufReader, Write},
    os::unix::net::UnixStream,
    path::Path,
};

use serde_json::{Value, json};

use crate::DEADLINE;

pub struct Rpc {
    stream: BufReader<UnixStream>,
    /// Events that came while a reply was awaited.
    events: VecDeque<Value>,
    last_id: u64,
}

impl Rpc {
    pub fn connect(socket: &Path) -> Self {
        let stream = UnixStream::connect(socket).unwrap();
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        Self { stream: BufReader::new(stream), events: VecDeque::new(), last_id: 0 }
    }

    pub fn send_raw(&mut self, bytes: &[u8]) {
        self.stream.get_mut().write_all(bytes).unwrap();
    }

    /// The next message, or `None` once the daemon has gone.
    pub fn receive(&mut self) -> Option<Value> {
        let mut line = String::new();
        match self.stream.read_line(&mut line) {
            Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => {
                panic!("no message came")
            }
            _ => line.ends_with('\n').then(|| serde_json::from_str(&line).unwrap()),
        }
    }

    /// The result, or the error object.
    pub fn try_call(&mut self, method: &str, params: Value) -> Result<Value, Value> {
        self.last_id += 1;
        let request =
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params});
        self.send_raw(format!("{request}\n").as_bytes());
        loop {
            let mut message = self.receive().expect("the daemon replies");
            match (message["id"] == self.last_id, message["error"].take()) {
                (true, Value::Null) => return Ok(message["result"].take()),
                (true, error) => return Err(error),
                (false, _) => self.events.push_back(message["params"]["result"].take()),
            }
        }
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.try_call(method, params).unwrap()
    }

    /// Creates a session and follows it.
    pub fn open_session(&mut self, cwd: &Path) -> String {
        let created = self.call("session.create", json!({"cwd": cwd}));
        self.subscribe(created["session_id"].as_str().unwrap());
        created["session_id"].as_str().unwrap().to_owned()
    }

    /// Follows a session, and returns its past.
    pub fn subscribe(&mut self, session: &str) -> Vec<Value> {
        self.call("session.subscribe", json!({"session_id": session}));
        let mut past = self.events_until("caught_up");
        past.pop();
        past
    }

    pub fn next_event(&mut self) -> Option<Value> {
        self.events.pop_front().or_else(|| Some(self.receive()?["params"]["result"].take()))
    }

    /// Reads on to an event of this type as cheaply as a client can, without parsing.
    pub fn skip_until(mut self, kind: &str) {
        let (mark, mut line) = (format!(r#""type":"{kind}""#), String::new());
        while !line.contains(&mark) {
            line.clear();
            assert!(self.stream.read_line(&mut line).unwrap() > 0);
        }
    }

    /// The events up to and including the next one of this type.
    #[track_caller]
    pub fn events_until(&mut self, kind: &str) -> Vec<Value> {
        let mut events: Vec<Value> = Vec::new();
        while events.last().is_none_or(|event| event["type"] != kind) {
            events.push(self.next_event().unwrap_or_else(|| panic!("no {kind} after {events:#?}")));
        }
        events
    }

    #[track_caller]
    pub fn event(&mut self, kind: &str) -> Value {
        self.events_until(kind).pop().unwrap()
    }
}
