//! The menu that opens under a `/command` or an `@file` as it is typed.

use std::rc::Rc;

use super::App;
use crate::tui::{
    input::{Item, Key, Menu},
    link::Request,
};

#[derive(Default)]
pub(super) struct Completion {
    /// `None` unless something matches.
    pub menu: Option<Menu>,
    pub files: Rc<[Item]>,
    /// The mark that starts the word being completed. Its list is fetched anew for each word.
    mark: Option<char>,
}

impl App {
    /// Call this when the draft, or a list to complete it from, has changed.
    pub(super) fn complete(&mut self) {
        let word = self.editor.word();
        let is_first = word.len() == self.editor.halves().0.len() && !self.editor.is_literal();
        let mark = word.chars().next().filter(|mark| *mark == '@' || *mark == '/' && is_first);
        if std::mem::replace(&mut self.completion.mark, mark) != mark
            && let Some(mark) = mark
        {
            self.request(if mark == '@' { Request::Files } else { Request::Config });
        }
        let menu = mark.map(|mark| match mark {
            '@' => Menu::new(self.completion.files.clone(), &word[1..]),
            _ => Menu::new(self.commands.all().into(), word),
        });
        self.completion.menu = menu.filter(|menu| menu.selected().is_some());
    }

    /// Takes in a new list without moving the selection, or opening a menu that was closed.
    pub(super) fn complete_again(&mut self) {
        let moved = self.completion.menu.as_ref().filter(|menu| menu.position().0 > 0);
        let selected = moved.and_then(Menu::selected).map(|item| item.value().to_owned());
        if self.completion.mark.is_some() {
            self.complete();
        }
        if let Some((menu, selected)) = self.completion.menu.as_mut().zip(selected) {
            menu.select(&selected);
        }
    }

    /// False if the key is none of the menu's business.
    pub(super) fn press_in_completions(&mut self, key: Key) -> bool {
        let Some(menu) = &mut self.completion.menu else { return false };
        let Some(label) = menu.selected().map(|item| item.label.clone()) else { return false };
        let is_file = self.completion.mark == Some('@');
        let word = match is_file {
            true if label.contains(char::is_whitespace) => format!("@\"{label}\""),
            true => format!("@{label}"),
            false => label,
        };
        match key {
            Key::Up | Key::Down => menu.step(key == Key::Up),
            Key::Escape => self.completion.close(),
            // Enter never runs a command that has not been seen whole in the draft.
            Key::Enter if word == self.editor.word() => return false,
            Key::Tab | Key::Enter => {
                let space = if word.ends_with('/') { "" } else { " " };
                self.editor.complete_word(&format!("{word}{space}"));
                self.complete();
            }
            _ => return false,
        }
        true
    }
}

impl Completion {
    pub fn close(&mut self) {
        (self.menu, self.mark) = (None, None);
    }
}
