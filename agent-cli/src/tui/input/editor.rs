//! The draft and its caret, edited as in a shell. The caret moves by grapheme.

use std::ops::Range;

use unicode_segmentation::{GraphemeCursor, UnicodeSegmentation};
use unicode_width::UnicodeWidthStr;

const MAX_UNDO_STEPS: usize = 100;

#[derive(Default)]
pub struct Editor {
    text: String,
    /// A byte offset.
    caret: usize,
    killed: String,
    last_edit: Option<Edit>,
    undo: Vec<Change>,
    /// The draft starts with several pasted lines, so it is no command whatever it looks like.
    is_literal: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Edit {
    Insert(char),
    Move(Motion),
    Delete(Motion),
    /// Deletes, and keeps the text for `Yank`.
    Kill(Motion),
    Yank,
    Transpose,
    Undo,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Motion {
    Left,
    Right,
    WordLeft,
    WordRight,
    /// Back to white space, as Ctrl-W goes.
    SpaceLeft,
    LineStart,
    LineEnd,
    Start,
    End,
}

struct Change {
    inserted: Range<usize>,
    removed: String,
}

impl Editor {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text before and after the caret.
    pub fn halves(&self) -> (&str, &str) {
        self.text.split_at(self.caret)
    }

    pub fn is_literal(&self) -> bool {
        self.is_literal
    }

    pub fn set(&mut self, text: &str) {
        self.replace(0..self.text.len(), text);
    }

    pub fn take(&mut self) -> String {
        let killed = std::mem::take(&mut self.killed);
        std::mem::replace(self, Self { killed, ..Self::default() }).text
    }

    pub fn paste(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let is_literal = self.caret == 0 && text.trim_end().contains('\n');
        self.insert(&text);
        self.is_literal |= is_literal;
    }

    /// What has been typed of the word at the caret.
    pub fn word(&self) -> &str {
        self.halves().0.rsplit(char::is_whitespace).next().unwrap_or_default()
    }

    pub fn complete_word(&mut self, word: &str) {
        self.replace(self.caret - self.word().len()..self.caret, word);
    }

    pub fn apply(&mut self, edit: Edit) {
        let last_edit = self.last_edit.take();
        match edit {
            Edit::Insert(character) => {
                self.insert(character.encode_utf8(&mut [0; 4]));
                // A word is undone in one step.
                if matches!(last_edit, Some(Edit::Insert(last)) if !last.is_whitespace())
                    && let [.., word, _] = &mut self.undo[..]
                {
                    word.inserted.end = self.caret;
                    self.undo.pop();
                }
            }
            Edit::Move(motion) => self.caret = self.target(motion),
            Edit::Delete(motion) => self.replace(self.span(motion), ""),
            Edit::Kill(motion) => self.kill(motion, matches!(last_edit, Some(Edit::Kill(_)))),
            Edit::Yank => self.insert(&self.killed.clone()),
            Edit::Transpose => self.transpose(),
            Edit::Undo => {
                if let Some(Change { inserted, removed }) = self.undo.pop() {
                    self.caret = inserted.start + removed.len();
                    self.text.replace_range(inserted, &removed);
                }
            }
        }
        self.last_edit = Some(edit);
    }

    /// Moves to the same column of the line above or below. False if there is none.
    pub fn change_line(&mut self, is_up: bool) -> bool {
        let (start, end) = (self.target(Motion::LineStart), self.target(Motion::LineEnd));
        let column = self.text[start..self.caret].width();
        let beyond = if is_up { start.checked_sub(1) } else { Some(end + 1) };
        let Some(beyond) = beyond.filter(|beyond| *beyond <= self.text.len()) else { return false };
        (self.caret, self.last_edit) = (beyond, None);
        let line = self.target(Motion::LineStart)..self.target(Motion::LineEnd);
        let mut used = 0;
        let is_past = |(_, grapheme): &(usize, &str)| {
            used += grapheme.width();
            used > column
        };
        let found = self.text[line.clone()].grapheme_indices(true).find(is_past);
        self.caret = found.map_or(line.end, |(offset, _)| line.start + offset);
        true
    }

    fn insert(&mut self, text: &str) {
        self.replace(self.caret..self.caret, text);
    }

    fn replace(&mut self, range: Range<usize>, text: &str) {
        if range.is_empty() && text.is_empty() {
            return;
        }
        self.is_literal &= range.start > 0;
        (self.caret, self.last_edit) = (range.start + text.len(), None);
        let removed = self.text[range.clone()].to_owned();
        self.undo.drain(..self.undo.len().saturating_sub(MAX_UNDO_STEPS));
        self.undo.push(Change { inserted: range.start..self.caret, removed });
        self.text.replace_range(range, text);
    }

    fn kill(&mut self, motion: Motion, adds_to_last: bool) {
        let range = match (self.span(motion), motion) {
            // At the edge of a line, the line break goes.
            (range, Motion::LineStart) if range.is_empty() => self.span(Motion::Left),
            (range, Motion::LineEnd) if range.is_empty() => self.span(Motion::Right),
            (range, _) => range,
        };
        if !adds_to_last && !range.is_empty() {
            self.killed.clear();
        }
        let place = if range.start < self.caret { 0 } else { self.killed.len() };
        self.killed.insert_str(place, &self.text[range.clone()]);
        self.replace(range, "");
    }

    fn transpose(&mut self) {
        let is_at_end = self.caret == self.target(Motion::LineEnd);
        let middle = if is_at_end { self.before(self.caret) } else { self.caret };
        let (start, end) = (self.before(middle), self.after(middle));
        self.replace(start..end, &[&self.text[middle..end], &self.text[start..middle]].concat());
    }

    fn span(&self, motion: Motion) -> Range<usize> {
        let target = self.target(motion);
        target.min(self.caret)..target.max(self.caret)
    }

    fn target(&self, motion: Motion) -> usize {
        let (left, right) = self.halves();
        let is_word = |grapheme: &str| grapheme.starts_with(char::is_alphanumeric);
        let is_visible = |grapheme: &str| !grapheme.starts_with(char::is_whitespace);
        match motion {
            Motion::Left => self.before(self.caret),
            Motion::Right => self.after(self.caret),
            Motion::WordLeft => self.caret - word_length(left.graphemes(true).rev(), is_word),
            Motion::WordRight => self.caret + word_length(right.graphemes(true), is_word),
            Motion::SpaceLeft => self.caret - word_length(left.graphemes(true).rev(), is_visible),
            Motion::LineStart => left.rfind('\n').map_or(0, |found| found + 1),
            Motion::LineEnd => self.caret + right.find('\n').unwrap_or(right.len()),
            Motion::Start => 0,
            Motion::End => self.text.len(),
        }
    }

    fn before(&self, offset: usize) -> usize {
        let mut cursor = GraphemeCursor::new(offset, self.text.len(), true);
        cursor.prev_boundary(&self.text, 0).ok().flatten().unwrap_or(offset)
    }

    fn after(&self, offset: usize) -> usize {
        let mut cursor = GraphemeCursor::new(offset, self.text.len(), true);
        cursor.next_boundary(&self.text, 0).ok().flatten().unwrap_or(offset)
    }
}

/// The bytes up to the far end of the first word.
fn word_length<'a>(graphemes: impl Iterator<Item = &'a str>, is_word: fn(&str) -> bool) -> usize {
    let mut has_begun = false;
    let goes_on = |grapheme: &&str| {
        has_begun |= is_word(grapheme);
        is_word(grapheme) || !has_begun
    };
    graphemes.take_while(goes_on).map(str::len).sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{Edit::*, Motion::*, *};

    /// `|` is the caret.
    fn edited(draft: &str, edits: &[Edit]) -> String {
        let caret = draft.find('|').unwrap();
        let mut editor = Editor { text: draft.replace('|', ""), caret, ..Editor::default() };
        edits.iter().for_each(|edit| editor.apply(*edit));
        <[&str; 2]>::from(editor.halves()).join("|")
    }

    #[test]
    fn edits_as_a_shell_does() {
        let cases: [(&str, &[Edit], &str); 10] = [
            ("a👩‍👩‍👧|", &[Delete(Left)], "a|"),
            ("|e\u{301}日", &[Move(Right)], "e\u{301}|日"),
            ("ls src/main.rs |", &[Kill(SpaceLeft)], "ls |"),
            (
                "ls src/main.rs|",
                &[Kill(WordLeft), Kill(WordLeft), Yank, Yank],
                "ls src/main.rsmain.rs|",
            ),
            ("|, one two", &[Move(WordRight)], ", one| two"),
            ("a\nb|c\nd", &[Kill(LineEnd), Kill(LineEnd)], "a\nb|d"),
            ("a\nbc|", &[Kill(LineStart)], "a\n|"),
            ("teh|", &[Transpose], "the|"),
            ("x |", &[Insert('a'), Insert('b'), Undo], "x |"),
            ("one two|", &[Kill(SpaceLeft), Undo], "one two|"),
        ];
        for (draft, edits, expected) in cases {
            assert_eq!(edited(draft, edits), expected, "{draft} {edits:?}");
        }
    }

    #[test]
    fn changes_line_by_cells() {
        let mut editor = Editor::default();
        editor.paste("日本語\r\nabcd");
        assert!(editor.change_line(true) && !editor.change_line(true));
        assert_eq!(editor.halves().0, "日本");
    }

    fn any_edit() -> impl Strategy<Value = Edit> {
        let motions = vec![Left, Right, WordLeft, WordRight, SpaceLeft, LineStart, LineEnd, Start];
        let motion = || prop::sample::select(motions.clone());
        prop_oneof![
            prop::sample::select("a 日\n\u{200D}\u{202F}👩".chars().collect::<Vec<_>>())
                .prop_map(Insert),
            motion().prop_map(Move),
            motion().prop_map(Kill),
            prop::sample::select(vec![Yank, Transpose, Undo, Delete(Left)]),
        ]
    }

    proptest! {
        #![proptest_config(crate::tui::seeded())]

        #[test]
        fn any_edits_can_be_undone(mut edits in prop::collection::vec(any_edit(), 0..40)) {
            edits.extend([Undo; 40]);
            prop_assert_eq!(edited("a|b", &edits).replace('|', ""), "ab");
        }
    }
}
