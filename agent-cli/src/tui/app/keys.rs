//! Where a key goes: to a picker, a question, the completions or the draft, in that order.

use std::time::Instant;

use anyhow::Result;
use crossterm::event::Event;

use super::{App, Effect, picker::Kind};
use crate::tui::{
    input::{Edit, Key, Motion, key_of},
    link::Request,
    view::Place,
};

const CHORD: &str = "Press ctrl-e to open $EDITOR";
const ONCE_MORE: &str = "Press ctrl-c again to leave";

impl App {
    pub fn input(&mut self, event: Event) {
        self.pace.draw_now();
        match event {
            Event::Key(key) => key_of(key).into_iter().for_each(|key| self.press(key)),
            Event::Paste(text) => self.paste(&text),
            _ => {}
        }
    }

    pub fn type_ahead(&mut self, lines: &str) {
        for character in lines.chars() {
            self.press(if character == '\n' { Key::Enter } else { Key::typed(character) });
        }
    }

    /// Takes what the user's own editor made of the draft.
    pub fn edited(&mut self, draft: Result<String>) {
        match draft {
            Ok(draft) => self.editor.set(&draft),
            Err(error) => self.complain(&error),
        }
        self.complete();
    }

    fn paste(&mut self, text: &str) {
        if self.picker.is_some() {
            return self.search_for(text);
        }
        self.release_letter();
        self.questions.guard.note_typing(Instant::now());
        self.editor.paste(text);
        self.completion.close();
    }

    fn press(&mut self, key: Key) {
        let hint = self.hint.take();
        let is_chord = hint == Some(CHORD) && key == Key::Edit(Edit::Move(Motion::LineEnd));
        let key = if is_chord { Key::OpenEditor } else { key };
        match key {
            Key::Suspend => self.effects.push_back(Effect::Suspend),
            Key::ClearScreen => self.effects.push_back(Effect::ClearScreen),
            _ if self.picker.is_some() => self.press_in_picker(key),
            _ if self.press_at_question(key) || self.press_in_completions(key) => {}
            Key::Interrupt if hint == Some(ONCE_MORE) => self.leave(),
            _ => self.press_in_draft(key),
        }
        if self.editor.text().is_empty() {
            self.questions.guard.note_end();
        }
    }

    fn press_in_draft(&mut self, key: Key) {
        let is_empty = self.editor.text().is_empty();
        match key {
            Key::Edit(edit) => self.edit(edit),
            Key::EndOfFile if is_empty => self.leave(),
            Key::EndOfFile => self.edit(Edit::Delete(Motion::Right)),
            Key::Enter => self.submit(),
            Key::Up | Key::Down => self.go_vertically(key == Key::Up),
            Key::Interrupt if !is_empty => {
                self.editor.set("");
                self.history.stop_browsing();
                self.complete();
            }
            Key::Interrupt if !self.is_busy() => self.hint = Some(ONCE_MORE),
            // A run that was just sent may not have been heard of yet, so this always goes out.
            Key::Escape | Key::Interrupt => self.request(Request::Cancel),
            Key::NextMode => self.next_mode(),
            Key::SearchHistory => self.open_picker(Kind::History),
            Key::OpenEditor => self.effects.push_back(Effect::Edit(self.editor.text().into())),
            Key::Unfold => {
                let place = Place { cwd: &self.cwd, width: self.size.width.into() };
                self.hint =
                    (!self.scrollback.unfold(place)).then_some("There is no call left to show");
            }
            Key::Prefix => self.hint = Some(CHORD),
            Key::Tab => self.complete(),
            Key::Suspend | Key::ClearScreen => {}
        }
    }

    pub(super) fn edit(&mut self, edit: Edit) {
        self.questions.guard.note_typing(Instant::now());
        self.editor.apply(edit);
        self.complete();
    }

    fn go_vertically(&mut self, is_up: bool) {
        if self.editor.change_line(is_up) {
            return;
        }
        let entry =
            if is_up { self.history.older(self.editor.text()) } else { self.history.newer() };
        if let Some(entry) = entry {
            self.recall(&entry);
        }
    }

    /// An old prompt is taken as a paste is: one of several lines is never a command.
    pub(super) fn recall(&mut self, prompt: &str) {
        self.editor.set("");
        self.editor.paste(prompt);
    }

    pub(super) fn leave(&mut self) {
        self.effects.push_back(Effect::Leave(Ok(())));
    }
}
