//! All three protocols against llama.cpp's real server. `docs/models.md` has the set-up.

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    process::{Command, Stdio},
};

use serde_json::{Value, json};
use testkit::{Running, World, wait_until, world};

use super::mock::fields;

const TYPES: [(&str, &str); 3] =
    [("anthropic", ""), ("openai", "/v1"), ("openai-responses", "/v1")];

/// The model's own template knows no tools, so this one shows them as Qwen's does.
const TEMPLATE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/llama/tools.jinja");

struct Llama {
    world: World,
    port: u16,
    _server: Running,
}

impl Llama {
    fn start(window: u32) -> Self {
        let variable = |name| std::env::var(name).unwrap_or_else(|_| panic!("set {name}"));
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = Command::new(variable("LLAMA_SERVER"));
        command.env_clear().stdin(Stdio::null()).args(["--model", &variable("LLAMA_MODEL")]);
        command.args(["--host", "127.0.0.1", "--port", &port.to_string(), "--threads", "1"]);
        command.args(["--ctx-size", &window.to_string(), "--parallel", "1", "--temp", "0"]);
        let server = Running::start(command.args(["--jinja", "--chat-template-file", TEMPLATE]));
        wait_until("the model is loaded", || {
            let mut status = [0; 12];
            let asked = TcpStream::connect(("127.0.0.1", port)).and_then(|mut stream| {
                stream.write_all(b"GET /health HTTP/1.0\r\n\r\n")?;
                stream.read_exact(&mut status)
            });
            asked.is_ok() && status.ends_with(b"200")
        });
        Self { world: world!(), port, _server: server }
    }

    /// The events of a run in which the model's calls are refused, whatever it makes up.
    fn ask(&self, (kind, path): (&str, &str), body: Value, prompt: &str) -> Vec<Value> {
        let base_url = format!("http://127.0.0.1:{}{path}", self.port);
        let provider = json!({"type": kind, "base_url": base_url, "max_tokens": 40, "body": body});
        self.world.user_settings(json!({"providers": {"llama": provider}, "model": "llama/smol"}));
        let flags = ["--mode", "plan", "--max-turns", "2", "--output-format", "stream-json"];
        let events = self.world.run(&[&flags[..], &["-p", prompt]].concat()).events();
        for event in &events {
            if ["assistant_message", "run_finished"].contains(&event["type"].as_str().unwrap()) {
                println!("{kind}: {event}");
            }
        }
        events
    }
}

#[test]
#[ignore = "needs LLAMA_SERVER and LLAMA_MODEL"]
fn each_type_streams_an_answer() {
    let llama = Llama::start(4096);
    for kind in TYPES {
        let events = llama.ask(kind, json!({"tools": null}), "What is the capital of France?");

        let deltas = fields(&events, "text_delta", "text");
        let answer: String = deltas.iter().filter_map(Value::as_str).collect();
        assert!(deltas.len() > 1 && answer.contains("Paris"), "{events:#?}");
        assert_eq!(fields(&events, "run_finished", "result"), [answer]);
        assert!(fields(&events, "run_finished", "usage")[0]["input_tokens"].as_u64() > Some(100));
    }
}

#[test]
#[ignore = "needs LLAMA_SERVER and LLAMA_MODEL"]
fn each_type_carries_a_call_and_its_result() {
    let llama = Llama::start(4096);
    let schema = json!({"type": "object", "properties": {"command": {"enum": ["pwd"]}}, "required": ["command"]});
    let function = json!({"name": "bash", "description": "Runs a command.", "parameters": schema});
    let mut flat = function.clone();
    flat["type"] = "function".into();
    // So small a model calls a tool only when it is forced to, and has one way to do it.
    let forcing = [
        json!({"tool_choice": {"type": "any"}, "tools": [{"name": "bash", "input_schema": schema}]}),
        json!({"tool_choice": "required", "tools": [{"type": "function", "function": function}]}),
        json!({"tool_choice": "required", "tools": [flat]}),
    ];
    for (kind, body) in TYPES.into_iter().zip(forcing) {
        let events = llama.ask(kind, body, "Run pwd.");

        let replies = fields(&events, "assistant_message", "content");
        let call = replies[0].as_array().unwrap().last().unwrap();
        assert_eq!((&call["name"], &call["input"]), (&json!("bash"), &json!({"command": "pwd"})));
        assert_eq!(replies.len(), 2, "the server takes the result: {events:#?}");
    }
}

#[test]
#[ignore = "needs LLAMA_SERVER and LLAMA_MODEL"]
fn each_type_recognises_an_overflow() {
    let llama = Llama::start(512);
    for kind in TYPES {
        let events = llama.ask(kind, json!({}), &"word ".repeat(600));

        let error = fields(&events, "run_finished", "error")[0].to_string();
        assert!(error.contains("do not fit the context window"), "{error}");
    }
}
