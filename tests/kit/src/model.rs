//! A scripted model behind the command protocol. It is strict: an unscripted request, or one
//! whose calls and results do not pair up, fails the test.
//!
//! The command is a shell script that passes each request to this process through named pipes,
//! so a script can be any Rust closure.

use std::{
    collections::VecDeque,
    fs::{self, File},
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use serde_json::{Value, json};

const SCRIPT: &str = r#"cd "${0%/*}" && cat > $$.request && mkfifo $$.reply && echo $$ > calls && exec cat $$.reply"#;

/// What the model prints for one request.
#[derive(Clone)]
pub struct Reply {
    deltas: Vec<String>,
    pub message: Value,
}

impl Reply {
    pub fn text(text: &str) -> Self {
        Self::blocks(json!([{"type": "text", "text": text}]), "end_turn")
    }

    pub fn call(name: &str, input: Value) -> Self {
        Self::calls([(name, input)])
    }

    pub fn bash(command: &str) -> Self {
        Self::call("bash", json!({"command": command}))
    }

    pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        static IDS: AtomicUsize = AtomicUsize::new(1);
        let block = |(name, input)| {
            let id = format!("call_{}", IDS.fetch_add(1, Ordering::Relaxed));
            json!({"type": "tool_use", "id": id, "name": name, "input": input})
        };
        Self::blocks(calls.into_iter().map(block).collect(), "tool_use")
    }

    pub fn blocks(content: Value, stop_reason: &str) -> Self {
        let message = json!({"type": "message", "content": content, "stop_reason": stop_reason});
        Self { deltas: Vec::new(), message }.usage(10, 2)
    }

    pub fn usage(mut self, input: u64, output: u64) -> Self {
        self.message["usage"] = json!({"input_tokens": input, "output_tokens": output});
        self
    }

    pub fn stop_reason(mut self, reason: &str) -> Self {
        self.message["stop_reason"] = reason.into();
        self
    }

    pub fn deltas<T: ToString>(self, deltas: impl IntoIterator<Item = T>) -> Self {
        Self { deltas: deltas.into_iter().map(|delta| delta.to_string()).collect(), ..self }
    }

    fn printed(&self) -> String {
        let deltas = self.deltas.iter().map(|text| json!({"type": "text_delta", "text": text}));
        deltas.chain([self.message.clone()]).map(|line| format!("{line}\n")).collect()
    }
}

type Responder = Arc<dyn Fn(&Value) -> Reply + Send + Sync>;

#[derive(Default)]
struct State {
    script: VecDeque<Reply>,
    responder: Option<Responder>,
    requests: Vec<Value>,
    faults: Vec<String>,
}

pub struct MockModel {
    folder: PathBuf,
    calls: File,
    state: Arc<Mutex<State>>,
}

impl MockModel {
    pub(crate) fn start(folder: PathBuf) -> Self {
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("model.sh"), SCRIPT).unwrap();
        let pipe = folder.join("calls");
        rustix::fs::mkfifoat(rustix::fs::CWD, &pipe, 0o600.into()).unwrap();
        let calls = File::options().read(true).write(true).open(pipe).unwrap();
        let model = Self { folder: folder.clone(), calls, state: Arc::default() };
        let (calls, state) =
            (BufReader::new(model.calls.try_clone().unwrap()), model.state.clone());
        thread::spawn(move || {
            for call in calls.lines().map_while(Result::ok).take_while(|line| line != "stop") {
                let (call, state) = (folder.join(call), state.clone());
                thread::spawn(move || serve(&call, &state));
            }
        });
        model
    }

    /// The shell command that stands for this model.
    pub fn command(&self) -> String {
        format!("exec sh '{}/model.sh'", self.folder.display())
    }

    /// Adds replies, which are given in order.
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        self.state.lock().unwrap().script.extend(replies);
    }

    /// Answers whenever the script is empty. It runs on a thread of its own, and may block.
    pub fn respond(&self, responder: impl Fn(&Value) -> Reply + Send + Sync + 'static) {
        self.state.lock().unwrap().responder = Some(Arc::new(responder));
    }

    pub fn requests(&self) -> Vec<Value> {
        self.state.lock().unwrap().requests.clone()
    }

    pub fn last_request(&self) -> Value {
        self.requests().pop().expect("the model was called")
    }

    /// The `tool_result` blocks of the last request, in order.
    pub fn results(&self) -> Vec<Value> {
        let request = self.last_request();
        let messages = request["messages"].as_array().unwrap().iter();
        messages.flat_map(|message| blocks(message, "tool_result")).cloned().collect()
    }
}

impl Drop for MockModel {
    fn drop(&mut self) {
        let _ = self.calls.write_all(b"stop\n");
        if !thread::panicking() {
            assert_eq!(self.state.lock().unwrap().faults, [""; 0], "the model got bad requests");
        }
    }
}

fn serve(call: &Path, state: &Mutex<State>) {
    let (request_path, reply_path) = (call.with_extension("request"), call.with_extension("reply"));
    // Opening waits for the command. If it has been killed, this thread ends with the process.
    let Ok(mut pipe) = File::options().write(true).open(&reply_path) else { return };
    let request = fs::read(&request_path).ok().and_then(|json| serde_json::from_slice(&json).ok());
    let _ = (fs::remove_file(request_path), fs::remove_file(reply_path));
    let Some::<Value>(request) = request else { return };

    let mut locked = state.lock().unwrap();
    locked.faults.extend(fault_in(&request));
    locked.requests.push(request.clone());
    let (scripted, responder) = (locked.script.pop_front(), locked.responder.clone());
    if scripted.is_none() && responder.is_none() {
        locked.faults.push(format!("unscripted request: {}", request["messages"]));
    }
    drop(locked);
    let reply = scripted.or_else(|| Some(responder?(&request)));
    let _ = pipe.write_all(reply.unwrap_or_else(|| Reply::text("unscripted")).printed().as_bytes());
}

fn blocks<'a>(message: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    message["content"].as_array().into_iter().flatten().filter(move |block| block["type"] == kind)
}

fn fault_in(request: &Value) -> Option<String> {
    let messages = request["messages"].as_array()?;
    let mut open: Vec<&Value> = Vec::new();
    for message in messages {
        let answered: Vec<_> = blocks(message, "tool_result").map(|b| &b["tool_use_id"]).collect();
        let is_blank = |block: &Value| block["text"].as_str().is_none_or(|t| t.trim().is_empty());
        if answered != open
            || message["content"] == json!([])
            || blocks(message, "text").any(is_blank)
        {
            return Some(format!("unpaired or empty: {message} after the calls {open:?}"));
        }
        open = blocks(message, "tool_use").map(|block| &block["id"]).collect();
    }
    let ends = [messages.first(), messages.last()];
    let is_whole = ends.iter().all(|end| end.is_some_and(|message| message["role"] == "user"));
    (!is_whole).then(|| format!("must start and end with the user: {}", request["messages"]))
}

fn last_message(request: &Value) -> &Value {
    request["messages"].as_array().and_then(|messages| messages.last()).expect("a message")
}

/// The text of a request's last message.
pub fn last_text(request: &Value) -> String {
    blocks(last_message(request), "text").filter_map(|block| block["text"].as_str()).collect()
}

/// The `tool_result` blocks of a request's last message.
pub fn last_results(request: &Value) -> Vec<Value> {
    blocks(last_message(request), "tool_result").cloned().collect()
}

/// Asserts that each request repeats the one before and only adds to it.
#[track_caller]
pub fn assert_extends(requests: &[Value]) {
    for pair in requests.windows(2) {
        for key in ["model", "system", "tools"] {
            assert_eq!(pair[0][key].to_string(), pair[1][key].to_string());
        }
        let (earlier, later) = (pair[0]["messages"].to_string(), pair[1]["messages"].to_string());
        assert!(later.starts_with(&earlier[..earlier.len() - 1]), "{earlier}\nthen\n{later}");
    }
}
