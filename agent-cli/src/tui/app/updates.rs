//! What the UI does with each thing that the daemon says.

use std::time::{Duration, Instant};

use anyhow::Error;
use protocol::{
    ErrorCode, Event, Mode,
    api::{Models, Rewound, SessionInfo, TrustStatus},
};

use super::{App, Effect};
use crate::{
    transcript::one_line,
    tui::{
        link::{Request, Update, Work},
        state::{Entry, State},
        view::{help, text::counted},
    },
};

/// By then the user may have looked away.
const LONG_RUN: Duration = Duration::from_secs(5);

impl App {
    pub fn update(&mut self, update: Update) {
        let mut is_urgent = true;
        match update {
            Update::Event(event) => is_urgent = self.fold(*event),
            Update::Moved(session) => self.move_to(session),
            Update::Created(session_id) => self.session_id = Some(session_id),
            Update::Skipped(count) => {
                let (count, id) = (
                    counted(count as usize, "earlier event"),
                    self.session_id.as_deref().unwrap_or_default(),
                );
                self.say(Entry::Note(format!("{count}; `agent show {id}` prints them")));
            }
            Update::Earlier(totals) => self.state.add_earlier(totals),
            Update::Accepted { typed, is_queued } => {
                self.awaits_run = !self.state.is_running;
                if is_queued {
                    self.say(Entry::Note(format!(
                        "Queued after this run: {}",
                        one_line(&typed, 80)
                    )));
                }
            }
            Update::Refused { work, typed, error } => self.refused(work, typed, &error),
            Update::Rewound(rewound) => self.rewound(rewound),
            Update::Sessions(sessions) => self.fill_board(sessions),
            Update::Config(config) => {
                self.defaults.mode =
                    config.as_ref().map_or(self.defaults.mode, |config| config.mode);
                self.learn_commands(config.as_deref());
            }
            Update::ModelChecked { asked, models } => self.model_checked(asked, models),
            Update::Models(models) => self.fill_models(models),
            Update::Files(files) => {
                self.completion.files = files.into();
                self.complete_again();
            }
            Update::Trust(status) => self.learn_trust(status),
            Update::Warning(text) => self.say(Entry::Warning(text)),
            Update::Failed(error) => self.complain(&error),
            Update::Lost(error) => {
                self.stop();
                self.say(Entry::Error(format!("{error:#}, or send a prompt here to reconnect")));
            }
            Update::Fatal(error) => self.effects.push_back(Effect::Leave(Err(error))),
        }
        self.time_run();
        self.next_question();
        if is_urgent { self.pace.draw_now() } else { self.pace.draw_soon() }
    }

    /// Finishes whatever is live.
    pub(super) fn stop(&mut self) {
        let mut finished = Vec::new();
        self.state.stop(&mut finished);
        self.awaits_run = false;
        finished.into_iter().for_each(|entry| self.say(entry));
    }

    /// False if more is sure to follow, so that drawing can wait.
    fn fold(&mut self, event: Event) -> bool {
        use Event::*;
        let is_progress = matches!(
            event,
            TextDelta { .. } | ReasoningDelta { .. } | ToolOutput { .. } | SubagentEvent { .. }
        );
        self.awaits_run &= !matches!(event, RunStarted(_) | RunFinished(_));
        if matches!(event, CaughtUp { .. }) {
            self.scrollback.set_highlighting(true);
        }
        let mut finished = Vec::new();
        self.state.apply(event, &mut finished);
        finished.into_iter().for_each(|entry| self.say(entry));
        self.state.has_caught_up && !is_progress
    }

    fn time_run(&mut self) {
        if self.state.is_running && self.state.has_caught_up {
            self.running_since.get_or_insert_with(Instant::now);
        } else if self.running_since.take().is_some_and(|since| since.elapsed() >= LONG_RUN) {
            self.effects.push_back(Effect::Ring);
        }
    }

    fn move_to(&mut self, session: Option<SessionInfo>) {
        let was_busy = self.is_busy();
        self.stop();
        if let Some(left) = self.session_id.take().filter(|_| was_busy) {
            self.say(Entry::Note(format!(
                "The run goes on in session {left}; /sessions leads back."
            )));
        }
        let is_first = !std::mem::replace(&mut self.has_opened, true);
        // Loading a grammar takes several times as long as all the rest of attaching.
        self.scrollback.set_highlighting(!is_first || session.is_none());
        if session.is_some() || !is_first {
            self.scrollback.print(help::heading(session.as_ref(), self.width()));
        }
        let is_elsewhere = session.as_ref().is_some_and(|session| session.cwd != self.cwd);
        (self.state, self.running_since) = (State::default(), None);
        if let Some(SessionInfo { session_id, cwd, questions, .. }) = session {
            (self.session_id, self.cwd) = (Some(session_id), cwd);
            self.state = State::new(questions);
        }
        if is_elsewhere {
            self.say(Entry::Note(format!("It works in {}.", help::short_path(&self.cwd))));
            (self.completion, self.questions.trust) = Default::default();
        }
        if is_first || is_elsewhere {
            self.read_settings();
            self.request(Request::Trust(None));
        }
    }

    pub(super) fn read_settings(&self) {
        self.request(Request::Config);
        self.request(Request::CheckModel(self.options.model.clone()));
    }

    fn refused(&mut self, work: Work, typed: String, error: &Error) {
        if ErrorCode::of(error) == ErrorCode::Untrusted {
            self.questions.awaiting_trust.push((work, typed));
            return self.request(Request::Trust(None));
        }
        self.complain(error);
        // The daemon's error knows only the user's own commands.
        if typed.starts_with('/') && matches!(work, Work::Prompt { steer: true }) {
            self.say(Entry::Note("/help lists all commands.".into()));
        }
        self.note_unsent();
    }

    fn learn_trust(&mut self, status: TrustStatus) {
        self.questions.trust = (!status.trusted && self.mode() != Mode::Yes).then_some(status);
        if self.questions.trust.is_none() {
            let refused = std::mem::take(&mut self.questions.awaiting_trust);
            refused.into_iter().for_each(|(work, typed)| self.run(work, &typed));
        }
    }

    /// A switch to a model that cannot be used is taken back.
    fn model_checked(&mut self, asked: Option<String>, models: Models) {
        if asked != self.options.model {
            return;
        }
        match (models.problem, self.defaults.model.clone()) {
            (None, earlier) => {
                self.defaults.model = models.default;
                if let Some((_, model)) = earlier.zip(asked).filter(|(old, new)| old != new) {
                    self.say(Entry::Note(format!("From the next prompt, the model is {model}.")));
                }
            }
            (Some(problem), Some(earlier)) if asked.as_ref().is_some_and(|new| *new != earlier) => {
                self.say(Entry::Error(format!("{problem}\nThe model stays {earlier}.")));
                self.options.model = Some(earlier);
            }
            (Some(problem), _) => self.say(Entry::Warning(problem)),
        }
    }

    fn rewound(&mut self, Rewound { restored, prompt, .. }: Rewound) {
        let files = restored.iter().map(|path| path.strip_prefix(&self.cwd).unwrap_or(path));
        let files: String = files.map(|path| format!("\nRestored {}", path.display())).collect();
        self.say(Entry::Note(format!("Rewound, in a copy of the session.{files}")));
        if self.editor.text().is_empty() {
            self.editor.paste(&prompt);
        }
    }
}
