//! A fast model over HTTP, for benchmarks and load: Anthropic Messages and OpenAI Responses.
//! A prompt names its plan, so any number of runs can share it, and no request is parsed.

use std::{
    io::{self, Write},
    net::TcpStream,
    sync::{Arc, Barrier, Mutex},
    time::{Duration, Instant},
};

use memchr::memmem;
use serde_json::{Value, json};

use crate::{HttpRequest, HttpServer};

const MARK: &str = "Do job #";

/// What the model does for one prompt: its calls, one a turn, and then its answer.
#[derive(Clone, Default)]
pub struct Plan {
    pub calls: Vec<(String, Value)>,
    /// Deltas that come before the answer's own text.
    pub deltas: usize,
    /// How long each reply takes.
    pub delay: Duration,
    /// The answer waits here twice, so that whoever else does can look at the run in between.
    pub hold: Option<Arc<Barrier>>,
}

impl Plan {
    /// `count` calls of one tool.
    pub fn repeat(count: usize, tool: &str, input: Value) -> Self {
        Self { calls: vec![(tool.to_owned(), input); count], ..Self::default() }
    }
}

/// One request of a plan.
#[derive(Clone)]
pub struct Visit {
    pub received: Instant,
    pub replied: Instant,
    pub bytes: usize,
}

struct Job {
    plan: Arc<Plan>,
    visits: Vec<Visit>,
    first_body: Vec<u8>,
}

pub struct PlannedModel {
    server: HttpServer,
    jobs: Arc<Mutex<Vec<Job>>>,
}

impl PlannedModel {
    pub fn start() -> Self {
        let jobs = Arc::<Mutex<Vec<Job>>>::default();
        let shared = jobs.clone();
        Self {
            server: HttpServer::start(move |request, stream| serve(&shared, request, stream)),
            jobs,
        }
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    /// The prompt that plays `plan`, once. The answer ends with that prompt.
    pub fn prompt(&self, plan: Plan) -> String {
        let mut jobs = self.jobs.lock().unwrap();
        jobs.push(Job { plan: Arc::new(plan), visits: Vec::new(), first_body: Vec::new() });
        format!("{MARK}{}.", jobs.len() - 1)
    }

    pub fn visits(&self, prompt: &str) -> Vec<Visit> {
        self.jobs.lock().unwrap()[job_in(prompt.as_bytes()).unwrap()].visits.clone()
    }

    /// The first request of a plan that has calls.
    pub fn first_request(&self, prompt: &str) -> Value {
        let jobs = self.jobs.lock().unwrap();
        serde_json::from_slice(&jobs[job_in(prompt.as_bytes()).unwrap()].first_body).unwrap()
    }
}

fn job_in(body: &[u8]) -> Option<usize> {
    let digits = &body[memmem::rfind(body, MARK.as_bytes())? + MARK.len()..];
    str::from_utf8(&digits[..memchr::memchr(b'.', digits)?]).ok()?.parse().ok()
}

fn serve(jobs: &Mutex<Vec<Job>>, request: HttpRequest, stream: &mut TcpStream) -> io::Result<()> {
    let received = Instant::now();
    let render = match request.path.split('?').next() {
        Some("/v1/messages") => messages,
        Some("/v1/responses") => responses,
        _ => return stream.write_all(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n"),
    };
    // Some agents also ask for a title, without tools.
    let has_tools = memmem::find(&request.body, br#""tools":[{"#).is_some();
    let Some(job) = job_in(&request.body).filter(|_| has_tools) else {
        return send(stream, &render("aside", None, &["A title".into()]));
    };
    let (plan, step) = {
        let job = &jobs.lock().unwrap()[job];
        (job.plan.clone(), job.visits.len())
    };
    let call = plan.calls.get(step);
    let mut text = Vec::new();
    if call.is_none() {
        text = vec!["word ".to_owned(); plan.deltas];
        text.push(format!("Done: {MARK}{job}."));
        if let Some(hold) = &plan.hold {
            hold.wait();
            hold.wait();
        }
    }
    let reply = render(&format!("toolu_{job}_{step}"), call, &text);
    std::thread::sleep(plan.delay);
    {
        let job = &mut jobs.lock().unwrap()[job];
        job.visits.push(Visit { received, replied: Instant::now(), bytes: request.body.len() });
        if step == 0 && call.is_some() {
            job.first_body = request.body;
        }
    }
    send(stream, &reply)
}

fn send(stream: &mut TcpStream, events: &[Value]) -> io::Result<()> {
    let frame =
        |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    let body: String = events.iter().map(frame).collect();
    let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length";
    stream.write_all(format!("{head}: {}\r\n\r\n{body}", body.len()).as_bytes())
}

fn messages(id: &str, call: Option<&(String, Value)>, text: &[String]) -> Vec<Value> {
    let usage = json!({"input_tokens": 100, "output_tokens": 10});
    let (block, deltas, stop_reason) = match call {
        Some((name, input)) => (
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            vec![json!({"type": "input_json_delta", "partial_json": input.to_string()})],
            "tool_use",
        ),
        None => (
            json!({"type": "text", "text": ""}),
            text.iter().map(|text| json!({"type": "text_delta", "text": text})).collect(),
            "end_turn",
        ),
    };
    let message = json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": "m",
        "content": [], "usage": usage,
    });
    let opening = [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
    ];
    let deltas = deltas
        .into_iter()
        .map(|delta| json!({"type": "content_block_delta", "index": 0, "delta": delta}));
    let closing = [
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    opening.into_iter().chain(deltas).chain(closing).collect()
}

fn responses(id: &str, call: Option<&(String, Value)>, text: &[String]) -> Vec<Value> {
    let item = match call {
        Some((name, input)) => {
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": input.to_string()})
        }
        None => {
            let content = json!([{"type": "output_text", "text": text.concat()}]);
            json!({"type": "message", "role": "assistant", "content": content})
        }
    };
    let usage = json!({"input_tokens": 100, "output_tokens": 10, "total_tokens": 110});
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
}
