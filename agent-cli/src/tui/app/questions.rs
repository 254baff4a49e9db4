//! Putting one question at a time, and making sure that only a deliberate key answers it.

use std::time::{Duration, Instant};

use protocol::{Decision, api::TrustStatus};

use super::{App, Effect};
use crate::tui::{
    input::{AnswerGuard, Edit, Key},
    link::{Request, Work},
    state::Entry,
    view::{Asking, Question},
};

/// Keys that were on their way when a question came reach the draft in this time, before it shows.
const DELAY: Duration = Duration::from_millis(40);
/// A question waits for a pause in the typing, so that it can be answered as soon as it shows.
const MAX_DELAY: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Questions {
    pub guard: AnswerGuard,
    pub trust: Option<TrustStatus>,
    /// What the daemon refused for want of trust.
    pub awaiting_trust: Vec<(Work, String)>,
    turn: Option<Turn>,
}

/// The question whose turn it is.
struct Turn {
    id: String,
    /// When its turn came. `None` once it shows.
    hidden_since: Option<Instant>,
    was_printed: bool,
}

impl Questions {
    pub fn wake_time(&self) -> Option<Instant> {
        self.show_time().or(self.guard.held().map(|held| held.due))
    }

    fn show_time(&self) -> Option<Instant> {
        let since = self.turn.as_ref()?.hidden_since?;
        Some(self.guard.calm_time().unwrap_or(since).clamp(since + DELAY, since + MAX_DELAY))
    }

    pub fn note_printed(&mut self) {
        self.turn.iter_mut().for_each(|turn| turn.was_printed = true);
    }
}

impl App {
    fn first_question(&self) -> Option<Question<'_>> {
        let call = self.state.questions.first().filter(|_| self.state.has_caught_up);
        call.map(Question::Call).or(self.questions.trust.as_ref().map(Question::Trust))
    }

    pub(super) fn asking(&self) -> Option<Asking<'_>> {
        let turn = self.questions.turn.as_ref().filter(|turn| turn.hidden_since.is_none())?;
        let chosen = self.questions.guard.held().map(|held| held.decision);
        Some(Asking { question: self.first_question()?, was_printed: turn.was_printed, chosen })
    }

    /// Call this when the open questions may have changed.
    pub(super) fn next_question(&mut self) {
        let id = self.first_question().map(Question::id);
        if id != self.questions.turn.as_ref().map(|turn| &*turn.id) {
            let hidden_since = Some(Instant::now());
            self.questions.turn =
                id.map(|id| Turn { id: id.into(), hidden_since, was_printed: false });
            // It was meant for the question that is gone.
            self.questions.guard.release();
        }
    }

    pub(super) fn wake_questions(&mut self, now: Instant) {
        if self.questions.show_time().is_some_and(|time| time <= now) {
            self.questions.turn.iter_mut().for_each(|turn| turn.hidden_since = None);
            self.effects.extend(self.state.is_running.then_some(Effect::Ring));
        }
        if self.questions.guard.held().is_some_and(|held| held.due <= now) {
            self.answer();
        }
    }

    /// False if the key is none of the question's business.
    pub(super) fn press_at_question(&mut self, key: Key) -> bool {
        let Some(Asking { question, chosen, .. }) = self.asking() else { return false };
        let (offers_always, is_trust) =
            (question.offers_always(), matches!(question, Question::Trust(_)));
        match key {
            Key::Enter if chosen.is_some() => self.answer(),
            Key::Enter if self.editor.text().starts_with('/') => return false,
            Key::Enter => {
                self.questions.guard.note_end();
                self.hint = Some("Answer the question first; your draft is kept");
            }
            Key::Edit(Edit::Insert(letter)) if chosen.is_none() => {
                return self.questions.guard.hold(letter, offers_always, Instant::now());
            }
            Key::Escape if is_trust => self.answer_trust(false),
            Key::Escape | Key::Interrupt if chosen.is_some() => {
                self.questions.guard.release();
                return false;
            }
            Key::EndOfFile if chosen.is_some() && self.editor.text().is_empty() => {
                self.answer();
                return false;
            }
            _ => {
                self.release_letter();
                return false;
            }
        }
        true
    }

    /// A letter that was held back began a word after all.
    pub(super) fn release_letter(&mut self) {
        if let Some(held) = self.questions.guard.release() {
            self.edit(Edit::Insert(held.letter));
        }
    }

    fn answer(&mut self) {
        let Some(decision) = self.questions.guard.release().map(|held| held.decision) else {
            return;
        };
        self.hint = None;
        match self.first_question() {
            Some(Question::Call(call)) => {
                self.request(Request::Answer { approval_id: call.approval_id.clone(), decision });
            }
            Some(Question::Trust(_)) => self.answer_trust(decision != Decision::Deny),
            None => {}
        }
    }

    fn answer_trust(&mut self, is_granted: bool) {
        let Some(status) = self.questions.trust.take() else { return };
        if is_granted {
            self.request(Request::Trust(Some(status.digest)));
            self.read_settings();
        } else {
            self.say(Entry::Warning(
                "Not trusted, so nothing runs here. The next prompt asks again.".into(),
            ));
            if !std::mem::take(&mut self.questions.awaiting_trust).is_empty() {
                self.note_unsent();
            }
        }
        self.next_question();
    }
}
