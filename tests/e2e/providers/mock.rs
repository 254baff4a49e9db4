//! A scripted server for one protocol. An unscripted request, or one that a real server would
//! refuse, fails the test.

use std::{
    collections::VecDeque,
    io::{self, Read, Write},
    net::{Shutdown, TcpStream},
    sync::{Arc, Mutex},
    time::Duration,
};

use serde_json::{Value, json};
use testkit::{HttpRequest, HttpServer, Outcome, Running, World};

use super::{replies::Protocol, strict};

pub const KEY: &str = "sk-test-0123456789";

#[derive(Clone)]
pub struct Response {
    status: u16,
    headers: String,
    pub body: String,
    delivery: Delivery,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Delivery {
    Whole,
    ByteByByte,
    /// The connection closes before the body's last chunk.
    Broken,
    /// Nothing follows the body until the client hangs up.
    Stalled,
    /// Comments come first, this many and a tenth of a second apart.
    AfterKeepAlives(u32),
}

impl Response {
    pub fn raw(status: u16, body: impl ToString) -> Self {
        Self { status, headers: String::new(), body: body.to_string(), delivery: Delivery::Whole }
    }

    /// A stream in which each event is named after its type. A string stands for itself.
    pub fn events(events: &[Value]) -> Self {
        let frame = |event: &Value| match (event["type"].as_str(), event.as_str()) {
            (Some(name), _) => format!("event: {name}\ndata: {event}\n\n"),
            (_, Some(data)) => format!("data: {data}\n\n"),
            _ => format!("data: {event}\n\n"),
        };
        let body: String = events.iter().map(frame).collect();
        Self::raw(200, body).header("content-type", "text/event-stream")
    }

    pub fn error(status: u16, code: &str, message: &str) -> Self {
        Self::raw(status, json!({"error": {"type": code, "message": message}}))
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub fn delivered(self, delivery: Delivery) -> Self {
        Self { delivery, ..self }
    }

    fn send(&self, stream: &mut TcpStream) -> io::Result<()> {
        let Self { status, headers, body, delivery } = self;
        let head = format!("HTTP/1.1 {status} X\r\n{headers}transfer-encoding: chunked\r\n\r\n");
        stream.write_all(head.as_bytes())?;
        let mut chunk = |bytes: &[u8]| {
            stream
                .write_all(&[format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat())
        };
        if let Delivery::AfterKeepAlives(count) = *delivery {
            for _ in 0..count {
                chunk(b": still here\n\n")?;
                std::thread::sleep(Duration::from_millis(100));
            }
        }
        let size = if *delivery == Delivery::ByteByByte { 1 } else { usize::MAX };
        body.as_bytes().chunks(size).try_for_each(&mut chunk)?;
        match delivery {
            Delivery::Broken => stream.shutdown(Shutdown::Both),
            Delivery::Stalled => stream.read(&mut [0]).map(drop),
            _ => chunk(b""),
        }
    }
}

type Responder = Box<dyn FnMut(&Value) -> Response + Send>;

#[derive(Default)]
pub struct Log {
    script: VecDeque<Response>,
    responder: Option<Responder>,
    faults: Vec<String>,
    pub requests: Vec<HttpRequest>,
    /// The client's port, for each request.
    pub ports: Vec<u16>,
    /// How many responses have ended.
    pub ended: usize,
}

/// A server, and a world whose default model `api/m` is behind it.
pub struct Api {
    pub world: World,
    pub protocol: Protocol,
    pub server: HttpServer,
    pub log: Arc<Mutex<Log>>,
}

impl Api {
    pub fn new(protocol: Protocol) -> Self {
        let log = Arc::<Mutex<Log>>::default();
        let shared = log.clone();
        let server = HttpServer::start(move |request, stream| {
            let response = shared.lock().unwrap().answer(request, stream.peer_addr()?.port());
            let sent = response.send(stream);
            shared.lock().unwrap().ended += 1;
            sent
        });
        let api = Self { world: testkit::world!(), protocol, server, log };
        api.configure(json!({}));
        api
    }

    /// The settings of a provider that speaks `protocol` to this server.
    pub fn provider(&self, protocol: Protocol) -> Value {
        let (kind, path) = match protocol {
            Protocol::Anthropic => ("anthropic", ""),
            Protocol::Chat => ("openai", "/v1"),
            Protocol::Responses => ("openai-responses", "/v1"),
        };
        json!({"type": kind, "base_url": self.server.url() + path, "api_key_env": "TEST_KEY"})
    }

    /// Declares `api` with `extra`'s keys, `mock` for the command protocol, and one provider
    /// named after each protocol. No built-in provider is left pointing anywhere else.
    pub fn configure(&self, extra: Value) {
        let mut api = self.provider(self.protocol);
        api.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        let mock = json!({"type": "command", "command": self.world.model.command()});
        let mut providers = json!({"api": api, "mock": mock});
        for protocol in Protocol::ALL {
            providers[format!("{protocol:?}")] = self.provider(protocol);
        }
        for name in ["anthropic", "openai", "openrouter", "ollama"] {
            providers[name] = json!({"base_url": self.server.url() + "/v1"});
        }
        self.world.user_settings(json!({"providers": providers, "model": "api/m"}));
    }

    pub fn script(&self, responses: impl IntoIterator<Item = Response>) {
        self.log.lock().unwrap().script.extend(responses);
    }

    /// Answers whenever the script is empty.
    pub fn respond(&self, responder: impl FnMut(&Value) -> Response + Send + 'static) {
        self.log.lock().unwrap().responder = Some(Box::new(responder));
    }

    /// Starts `agent --yes` with the key and `variables`.
    pub fn spawn_with(&self, variables: &[(&str, &str)], arguments: &[&str]) -> Running {
        let mut command = self.world.command(&["--yes"]);
        Running::start(command.env("TEST_KEY", KEY).envs(variables.iter().copied()).args(arguments))
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        self.spawn_with(&[], arguments).finish()
    }

    pub fn ask(&self) -> Outcome {
        self.run(&["-p", "go"])
    }

    pub fn stream(&self) -> Running {
        self.spawn_with(&[], &["--output-format", "stream-json", "-p", "go"])
    }

    /// The requests since this was last called.
    pub fn take_requests(&self) -> Vec<HttpRequest> {
        std::mem::take(&mut self.log.lock().unwrap().requests)
    }

    pub fn take_bodies(&self) -> Vec<Value> {
        self.take_requests().iter().map(|r| serde_json::from_slice(&r.body).unwrap()).collect()
    }

    pub fn last_body(&self) -> Value {
        self.take_bodies().pop().expect("a request")
    }
}

impl Log {
    fn answer(&mut self, request: HttpRequest, port: u16) -> Response {
        let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        if request.method == "POST" {
            self.faults.extend(strict::check(&request.path, &body).err());
        }
        self.requests.push(request);
        self.ports.push(port);
        let response = self.script.pop_front().or_else(|| Some(self.responder.as_mut()?(&body)));
        response.unwrap_or_else(|| {
            self.faults.push(format!("unscripted request: {body}"));
            Response::error(400, "invalid_request_error", "unscripted")
        })
    }
}

impl Drop for Api {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let log = self.log.lock().unwrap();
            assert_eq!(log.faults, [""; 0], "{:?} got bad requests", self.protocol);
            assert_eq!(log.script.len(), 0, "{:?} has responses left", self.protocol);
        }
    }
}

/// The `field` of each event of one type.
pub fn fields(events: &[Value], kind: &str, field: &str) -> Vec<Value> {
    events.iter().filter(|event| event["type"] == kind).map(|event| event[field].clone()).collect()
}
