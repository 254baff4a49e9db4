//! Which key means what.

use crossterm::event::{KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::editor::{Edit, Motion};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Key {
    Edit(Edit),
    Enter,
    Tab,
    Up,
    Down,
    Escape,
    Interrupt,
    /// Leaves if the draft is empty, and otherwise deletes forwards.
    EndOfFile,
    NextMode,
    SearchHistory,
    OpenEditor,
    /// Followed by Ctrl-E, it opens the editor, as in a shell.
    Prefix,
    Unfold,
    ClearScreen,
    Suspend,
}

impl Key {
    pub fn typed(character: char) -> Self {
        Self::Edit(Edit::Insert(character))
    }
}

pub fn key_of(event: KeyEvent) -> Option<Key> {
    use {Edit::*, KeyCode::Char, Motion::*};
    const NONE: KeyModifiers = KeyModifiers::NONE;
    const CTRL: KeyModifiers = KeyModifiers::CONTROL;
    const ALT: KeyModifiers = KeyModifiers::ALT;

    if event.kind == KeyEventKind::Release {
        return None;
    }
    let is_shifted = event.modifiers.contains(KeyModifiers::SHIFT);
    let edit = match (event.modifiers - KeyModifiers::SHIFT, event.code) {
        (NONE, KeyCode::Enter) if !is_shifted => return Some(Key::Enter),
        (NONE, KeyCode::Tab) if !is_shifted => return Some(Key::Tab),
        (NONE, KeyCode::Tab | KeyCode::BackTab) => return Some(Key::NextMode),
        (_, KeyCode::Esc) => return Some(Key::Escape),
        (NONE, KeyCode::Up) | (CTRL, Char('p')) => return Some(Key::Up),
        (NONE, KeyCode::Down) | (CTRL, Char('n')) => return Some(Key::Down),
        (CTRL, Char('c')) => return Some(Key::Interrupt),
        (CTRL, Char('d')) => return Some(Key::EndOfFile),
        (CTRL, Char('g')) => return Some(Key::OpenEditor),
        (CTRL, Char('l')) => return Some(Key::ClearScreen),
        (CTRL, Char('o')) => return Some(Key::Unfold),
        (CTRL, Char('r')) => return Some(Key::SearchHistory),
        (CTRL, Char('x')) => return Some(Key::Prefix),
        (CTRL, Char('z')) => return Some(Key::Suspend),

        (_, KeyCode::Enter) | (CTRL, Char('j')) => Insert('\n'),
        (NONE, Char(character)) => Insert(character),
        (NONE, KeyCode::Left) | (CTRL, Char('b')) => Move(Left),
        (NONE, KeyCode::Right) | (CTRL, Char('f')) => Move(Right),
        (_, KeyCode::Left) | (ALT, Char('b')) => Move(WordLeft),
        (_, KeyCode::Right) | (ALT, Char('f')) => Move(WordRight),
        (_, KeyCode::Home) | (CTRL, Char('a')) => Move(LineStart),
        (_, KeyCode::End) | (CTRL, Char('e')) => Move(LineEnd),
        (ALT, Char('<')) => Move(Start),
        (ALT, Char('>')) => Move(End),
        (NONE, KeyCode::Backspace) | (CTRL, Char('h')) => Delete(Left),
        (NONE, KeyCode::Delete) => Delete(Right),
        (_, KeyCode::Backspace) => Kill(WordLeft),
        (_, KeyCode::Delete) | (ALT, Char('d')) => Kill(WordRight),
        (CTRL, Char('w')) => Kill(SpaceLeft),
        (CTRL, Char('u')) => Kill(LineStart),
        (CTRL, Char('k')) => Kill(LineEnd),
        (CTRL, Char('y')) => Yank,
        (CTRL, Char('t')) => Transpose,
        // Terminals send Ctrl-_ in all these ways.
        (CTRL, Char('_' | '-' | '/' | '7')) => Undo,
        _ => return None,
    };
    Some(Key::Edit(edit))
}
