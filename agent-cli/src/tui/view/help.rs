//! What the UI says of itself: the greeting, `/help`, and the way back to a session.

use std::path::Path;

use protocol::{VERSION, api::SessionInfo};

use super::{
    style::*,
    text::{Row, clip, hang, row, span, wrap},
};
use crate::{transcript::one_line, tui::input::Item};

const KEYS: [(&str, &str); 14] = [
    ("enter", "send; during a run, steer it"),
    ("ctrl-j", "new line; also shift-enter and alt-enter"),
    ("esc", "cancel the run"),
    ("ctrl-d", "leave; a run goes on in the daemon"),
    ("ctrl-c", "clear the draft, or cancel the run"),
    ("shift-tab", "next mode"),
    ("up, down", "earlier prompts"),
    ("ctrl-r", "search earlier prompts"),
    ("ctrl-g", "edit the draft in $EDITOR"),
    ("ctrl-o", "show the last call whole; again for the one before"),
    ("ctrl-l", "clear the screen"),
    ("@file", "complete a path"),
    ("!command", "run a shell command into the conversation"),
    ("y, n, a", "answer a question: yes, no, always"),
];
const NAME_COLUMN: usize = 11;

pub fn greeting(cwd: &Path, width: usize) -> Vec<Row> {
    let about = format!(" {VERSION} in {}", short_path(cwd));
    wrap(vec![span("agent", ACCENT.bold()), span(about, DIM)].into(), width)
}

/// Heads the transcript of a session.
pub fn heading(session: Option<&SessionInfo>, width: usize) -> Vec<Row> {
    let name = session.map_or("New session".into(), |one| format!("Session {}", one.session_id));
    let title = session.map(|one| format!("  {}", one_line(&one.title, width))).unwrap_or_default();
    vec![clip(vec![span("── ", DIM), span(name, ACCENT), span(title, DIM)].into(), width)]
}

pub fn help(commands: &[Item], width: usize) -> Vec<Row> {
    let entry = |name: &str, meaning: &str| {
        let name = span(format!("  {:NAME_COLUMN$} ", one_line(name, width)), ACCENT);
        hang(name, [row(one_line(meaning, 200), PLAIN)], width)
    };
    let mut rows = vec![row("Keys", BOLD)];
    rows.extend(KEYS.iter().flat_map(|(key, meaning)| entry(key, meaning)));
    rows.extend([Row::default(), row("Commands", BOLD)]);
    rows.extend(commands.iter().flat_map(|command| entry(&command.label, &command.detail)));
    rows
}

/// The command has a row of its own, to be copied.
pub fn way_back(session_id: &str, is_running: bool) -> Vec<Row> {
    let (situation, command) = match is_running {
        true => ("The run goes on. Come back with:", "attach"),
        false => ("Go on with:", "--resume"),
    };
    vec![row(situation, DIM), row(format!("  agent {command} {session_id}"), ACCENT)]
}

pub fn short_path(path: &Path) -> String {
    let in_home = std::env::home_dir()
        .and_then(|home| Some(Path::new("~").join(path.strip_prefix(home).ok()?)));
    in_home.as_deref().unwrap_or(path).components().as_path().display().to_string()
}
