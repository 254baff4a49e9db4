//! Joins the parts: what a key or an update does, and when the next frame is due. It neither
//! waits nor writes; what needs the terminal leaves as an [`Effect`].

mod commands;
mod completion;
mod frame;
mod keys;
mod picker;
mod questions;
mod updates;

use std::{collections::VecDeque, path::PathBuf, time::Instant};

use anyhow::Result;
use protocol::{Mode, api::RunOptions};
use ratatui::layout::Size;
use tokio::sync::mpsc::UnboundedSender;

use super::{
    input::{Editor, History},
    link::Request,
    state::{Entry, State},
    view::{Place, Scrollback, help},
};
use crate::invocation::Invocation;

pub enum Effect {
    Leave(Result<()>),
    Ring,
    ClearScreen,
    Suspend,
    Edit(String),
}

pub struct App {
    /// `None` once the UI is leaving.
    requests: Option<UnboundedSender<Request>>,
    effects: VecDeque<Effect>,
    /// What the next run gets.
    options: RunOptions,
    defaults: Defaults,
    /// Shift-Tab offers the mode `yes` only to a user who started in it.
    started_in_yes: bool,

    cwd: PathBuf,
    session_id: Option<String>,
    state: State,
    /// The first session has been opened.
    has_opened: bool,
    running_since: Option<Instant>,
    /// A run was accepted, and none of its events has come yet.
    awaits_run: bool,

    editor: Editor,
    history: History,
    commands: commands::Commands,
    completion: completion::Completion,
    picker: Option<picker::Picker>,
    questions: questions::Questions,
    /// Shown until the next key.
    hint: Option<&'static str>,

    size: Size,
    scrollback: Scrollback,
    pace: frame::Pace,
}

/// What a run gets where its options are silent.
#[derive(Default)]
struct Defaults {
    /// The last that the daemon found usable.
    model: Option<String>,
    mode: Mode,
}

impl App {
    pub fn new(invocation: &Invocation, requests: UnboundedSender<Request>, size: Size) -> Self {
        let Invocation { cwd, locations, options, .. } = invocation;
        let mut scrollback = Scrollback::default();
        scrollback.print(help::greeting(cwd, size.width.into()));
        Self {
            requests: Some(requests),
            effects: VecDeque::new(),
            options: invocation.interactive_options(),
            defaults: Defaults::default(),
            started_in_yes: options.mode == Some(Mode::Yes),
            cwd: cwd.clone(),
            session_id: None,
            state: State::default(),
            has_opened: false,
            running_since: None,
            awaits_run: false,
            editor: Editor::default(),
            history: History::new(locations.state.join("history.jsonl")),
            commands: Default::default(),
            completion: Default::default(),
            picker: None,
            questions: Default::default(),
            hint: None,
            size,
            scrollback,
            pace: frame::Pace::new(),
        }
    }

    pub fn next_effect(&mut self) -> Option<Effect> {
        self.effects.pop_front()
    }

    /// Makes no more requests, so that the link ends.
    pub fn hang_up(&mut self) {
        self.requests = None;
    }

    fn request(&self, request: Request) {
        // If the link has ended, it has said why.
        let _ = self.requests.as_ref().map(|requests| requests.send(request));
    }

    fn say(&mut self, entry: Entry) {
        self.scrollback.add(entry, Place { cwd: &self.cwd, width: self.size.width.into() });
    }

    fn complain(&mut self, error: &anyhow::Error) {
        self.say(Entry::Error(format!("{error:#}")));
    }

    fn width(&self) -> usize {
        self.size.width.into()
    }

    fn mode(&self) -> Mode {
        self.options.mode.unwrap_or(self.defaults.mode)
    }

    fn model(&self) -> Option<&str> {
        self.options.model.as_deref().or(self.defaults.model.as_deref())
    }

    fn is_busy(&self) -> bool {
        self.state.is_running || self.awaits_run
    }

    /// The draft stays free, since the next step is often a `/command` or Ctrl-D.
    fn note_unsent(&mut self) {
        self.hint = Some("Not sent; ↑ brings it back");
    }
}
