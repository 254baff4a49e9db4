//! The UI's line to the daemon: requests go in, in order, and updates come out. It has a thread of
//! its own, so no key waits for a daemon that is starting or busy.

mod feed;
mod worker;

use anyhow::Error;
use protocol::{
    Decision, Event,
    api::{Configuration, Models, Rewound, RunOptions, SessionInfo, Totals, TrustStatus},
};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use super::input::Item;
use crate::{cli::Start, invocation::Invocation};

/// The session that the UI starts in.
pub enum Opening {
    /// One that is created at the first prompt.
    New,
    /// This one, or else the folder's last active one.
    Existing(Option<String>),
}

impl From<Start> for Opening {
    fn from(Start { resume, continue_last, .. }: Start) -> Self {
        if continue_last || resume.is_some() { Self::Existing(resume) } else { Self::New }
    }
}

pub enum Request {
    /// `typed` comes back if the daemon refuses the work.
    Run {
        work: Work,
        typed: String,
        options: Box<RunOptions>,
    },
    Cancel,
    Answer {
        approval_id: String,
        decision: Decision,
    },
    New,
    Join(String),
    Fork,
    Rewind(usize),
    Sessions,
    Config,
    /// Finds out whether this model, or the default one, can be used.
    CheckModel(Option<String>),
    Models,
    Files,
    /// Asks whether the project is trusted, after granting what has this digest.
    Trust(Option<String>),
}

#[derive(Clone)]
pub enum Work {
    Prompt { steer: bool },
    Shell { command: String },
    Compact { focus: Option<String> },
}

pub enum Update {
    /// The UI has moved to this session, or to none. Its replay follows.
    Moved(Option<SessionInfo>),
    Created(String),
    Event(Box<Event>),
    /// The replay leaves out this many events.
    Skipped(u64),
    /// What the events that were left out add up to.
    Earlier(Totals),
    Accepted {
        typed: String,
        is_queued: bool,
    },
    Refused {
        work: Work,
        typed: String,
        error: Error,
    },
    Rewound(Rewound),
    Sessions(Vec<SessionInfo>),
    /// `None` if the settings cannot be read, which the next run will say.
    Config(Option<Box<Configuration>>),
    ModelChecked {
        asked: Option<String>,
        models: Models,
    },
    /// It comes twice: what the settings name, and then what the providers list too.
    Models(Models),
    Files(Vec<Item>),
    Trust(TrustStatus),
    Warning(String),
    Failed(Error),
    /// The connection broke. The next request makes a new one.
    Lost(Error),
    /// The UI cannot start.
    Fatal(Error),
}

pub struct Link(UnboundedReceiver<Update>);

impl Link {
    /// The link ends once the sender is dropped and every request is done.
    pub fn open(invocation: Invocation, opening: Opening) -> (UnboundedSender<Request>, Self) {
        let (requests, inbox) = mpsc::unbounded_channel();
        let (outbox, updates) = mpsc::unbounded_channel();
        std::thread::spawn(move || {
            match tokio::runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => runtime.block_on(worker::serve(invocation, opening, inbox, outbox)),
                Err(error) => drop(outbox.send(Update::Fatal(error.into()))),
            }
        });
        (requests, Self(updates))
    }

    pub async fn next(&mut self) -> Option<Update> {
        self.0.recv().await
    }

    /// The updates that have already come.
    pub fn ready(&mut self) -> impl Iterator<Item = Update> {
        std::iter::from_fn(|| self.0.try_recv().ok())
    }
}
