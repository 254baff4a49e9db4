//! The terminal UI, in a real pseudo-terminal.

mod commands;
mod editor;
mod lifecycle;
mod output;
mod questions;

use std::{fs::File, io::Write};

use serde_json::{Value, json};
use testkit::{Reply, Terminal, World, last_text};

const READY: &str = "Ask for anything";
const ESCAPE: &str = "\x1b";
const CTRL_D: &str = "\x04";
/// Runs until the file `go` exists.
const WAIT: &str = "until [ -e go ]; do sleep 0.02; done";

fn open(world: &World, arguments: &[&str]) -> Terminal {
    let mut ui = world.terminal(arguments);
    ui.sees(READY);
    ui
}

/// The model answers each prompt with its number, as in `reply 1`.
fn number_replies(world: &World) {
    let turns = |request: &Value| request["messages"].as_array().unwrap().len().div_ceil(2);
    world.model.respond(move |request| Reply::text(&format!("reply {}", turns(request))));
}

fn prompts(world: &World) -> Vec<String> {
    world.model.requests().iter().map(last_text).collect()
}

/// A model whose one reply the test writes, piece by piece.
struct Stream {
    pipe: File,
    text: String,
}

impl Stream {
    fn start(world: &World) -> Self {
        world.shell("mkfifo stream").ok();
        let provider = json!({"type": "command", "command": "cat stream"});
        world.user_settings(json!({"providers": {"slow": provider}, "model": "slow/m"}));
        let pipe = File::options().read(true).write(true).open(world.project.join("stream"));
        Self { pipe: pipe.unwrap(), text: String::new() }
    }

    fn say(&mut self, text: &str) {
        self.text += text;
        writeln!(self.pipe, "{}", json!({"type": "text_delta", "text": text})).unwrap();
    }

    fn end(mut self) {
        writeln!(self.pipe, "{}", Reply::text(&self.text).message).unwrap();
    }
}
