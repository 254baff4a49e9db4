//! Tells an answer to a question from a letter of a sentence. `y`, `n` and `a` answer only when
//! they stand alone: a pause before, and a pause after.

use std::time::{Duration, Instant};

use protocol::Decision;

const PAUSE_BEFORE: Duration = Duration::from_secs(1);
const PAUSE_AFTER: Duration = Duration::from_millis(350);

#[derive(Default)]
pub struct AnswerGuard {
    last_typed: Option<Instant>,
    held: Option<Held>,
}

#[derive(Clone, Copy)]
pub struct Held {
    pub letter: char,
    pub decision: Decision,
    /// When it becomes an answer.
    pub due: Instant,
}

impl AnswerGuard {
    pub fn note_typing(&mut self, now: Instant) {
        self.last_typed = Some(now);
    }

    /// After Enter, or in an empty draft, no sentence is under way.
    pub fn note_end(&mut self) {
        self.last_typed = None;
    }

    /// When the typing will have paused for long enough that a letter can answer.
    pub fn calm_time(&self) -> Option<Instant> {
        self.last_typed.map(|typed| typed + PAUSE_BEFORE)
    }

    /// Holds `letter` back if it may be an answer. False if it belongs to the draft.
    pub fn hold(&mut self, letter: char, offers_always: bool, now: Instant) -> bool {
        let decision = match letter.to_ascii_lowercase() {
            _ if self.calm_time().is_some_and(|calm| now < calm) => return false,
            'y' => Decision::Allow,
            'n' => Decision::Deny,
            'a' if offers_always => Decision::Always,
            _ => return false,
        };
        self.held = Some(Held { letter, decision, due: now + PAUSE_AFTER });
        true
    }

    pub fn held(&self) -> Option<Held> {
        self.held
    }

    pub fn release(&mut self) -> Option<Held> {
        self.held.take()
    }
}
