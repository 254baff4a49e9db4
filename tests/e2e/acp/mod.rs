//! `agent acp`, as an editor sees it.

mod official;
mod prompts;
mod questions;
mod sessions;

use std::{
    io::Write,
    process::{ChildStdin, Stdio},
};

use serde_json::{Value, json};
use testkit::{Running, World};

/// A client that shares no code with the bridge.
struct Editor {
    agent: Running,
    stdin: ChildStdin,
    last_id: u64,
    /// The `update` of every `session/update` so far.
    updates: Vec<Value>,
    session: Value,
}

impl Editor {
    fn start(world: &World, flags: &[&str]) -> Self {
        let mut command = world.command(&["acp"]);
        let mut agent = Running::start(command.args(flags).current_dir("/").stdin(Stdio::piped()));
        let stdin = agent.stdin();
        let mut editor = Self { agent, stdin, last_id: 0, updates: vec![], session: Value::Null };
        let greeting = editor.call("initialize", json!({"protocolVersion": 1}));
        assert_eq!(greeting["result"]["protocolVersion"], 1);
        editor
    }

    fn in_new_session(world: &World, flags: &[&str]) -> Self {
        let mut editor = Self::start(world, flags);
        editor.new_session(world, json!([]));
        editor
    }

    fn new_session(&mut self, world: &World, servers: Value) -> Value {
        let reply = self.call("session/new", json!({"cwd": world.project, "mcpServers": servers}));
        self.session = reply["result"]["sessionId"].clone();
        reply["result"].clone()
    }

    fn load(&mut self, world: &World, session: &str) -> Value {
        self.session = session.into();
        let params = json!({"sessionId": session, "cwd": world.project, "mcpServers": []});
        self.call("session/load", params)
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.stdin.write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    fn request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    #[track_caller]
    fn until(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let message: Value = serde_json::from_str(&self.agent.line_with("")).unwrap();
            if message["method"] == "session/update" {
                self.updates.push(message["params"]["update"].clone());
            }
            if is_wanted(&message) {
                return message;
            }
        }
    }

    #[track_caller]
    fn reply_to(&mut self, id: u64) -> Value {
        self.until(|message| message["id"] == id && message["method"].is_null())
    }

    #[track_caller]
    fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.request(method, params);
        self.reply_to(id)
    }

    fn begin(&mut self, text: &str) -> u64 {
        let prompt = json!([{"type": "text", "text": text}]);
        self.request("session/prompt", json!({"sessionId": self.session, "prompt": prompt}))
    }

    /// The stop reason, or else the error's message.
    #[track_caller]
    fn end_of(&mut self, prompt: u64) -> String {
        let reply = self.reply_to(prompt);
        let end = reply["result"]["stopReason"].as_str().or(reply["error"]["message"].as_str());
        end.unwrap().to_owned()
    }

    #[track_caller]
    fn prompt(&mut self, text: &str) -> String {
        let id = self.begin(text);
        self.end_of(id)
    }

    fn cancel(&mut self) {
        self.send(json!({"method": "session/cancel", "params": {"sessionId": self.session}}));
    }

    #[track_caller]
    fn question(&mut self) -> Value {
        self.until(|message| message["method"] == "session/request_permission")
    }

    fn choose(&mut self, question: &Value, kind: &str) {
        let mut options = question["params"]["options"].as_array().unwrap().iter();
        let option = options.find(|option| option["kind"] == kind).unwrap();
        let outcome = json!({"outcome": "selected", "optionId": option["optionId"]});
        self.send(json!({"id": question["id"], "result": {"outcome": outcome}}));
    }

    fn updates_of(&self, kind: &str) -> Vec<&Value> {
        self.updates.iter().filter(|update| update["sessionUpdate"] == kind).collect()
    }

    fn chunks(&self, whose: &str) -> Vec<&str> {
        let chunks = self.updates_of(&format!("{whose}_chunk"));
        chunks.into_iter().filter_map(|chunk| chunk["content"]["text"].as_str()).collect()
    }
}
