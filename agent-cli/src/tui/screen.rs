//! The inline display. Finished rows are printed once, and scroll away like any program's output;
//! the live rows beneath them are repainted where they changed.
//!
//! Every move is relative, so the terminal is never asked where its cursor is. A resize may or may
//! not rewrap the live rows, and so the cursor rests on the first of them while output flows:
//! that one place is known in both kinds of terminal.

use std::{
    fs::File,
    io::{self, Write},
    os::fd::AsFd,
};

use crossterm::{
    Command,
    cursor::{Hide, MoveDown, MoveRight, MoveTo, MoveUp, Show},
    style::{ContentStyle, PrintStyledContent},
    terminal::{
        BeginSynchronizedUpdate, Clear, ClearType, DisableLineWrap, EnableLineWrap,
        EndSynchronizedUpdate,
    },
};
use ratatui::{backend::IntoCrossterm, layout::Size};

use super::view::{
    Frame,
    text::{Row, harmless, width_of},
};

#[derive(Default)]
pub struct Screen {
    size: Size,
    shown: Frame,
    /// The live row that the cursor is on.
    cursor_row: usize,
    bytes: String,
}

impl Screen {
    /// The rows of `live` must fit `size`.
    pub fn draw(&mut self, finished: Vec<Row>, live: Frame, size: Size) -> io::Result<()> {
        let is_afresh = !finished.is_empty() || size != self.size || self.shown.rows.is_empty();
        if !is_afresh && live == self.shown {
            return self.flush();
        }
        self.size = size;
        self.put(BeginSynchronizedUpdate);
        self.put(Hide);
        if is_afresh {
            self.erase_from(0);
        }
        for row in finished {
            self.print(&harmless(row));
            self.bytes += "\r\n";
        }
        // If the terminal has just shrunk, a row must still take one line and no more.
        self.put(DisableLineWrap);
        self.repaint(&live.rows);
        self.put(EnableLineWrap);
        let (row, column) = live.cursor.unwrap_or_default();
        self.go_to(row);
        if column > 0 {
            self.put(MoveRight(column as u16));
        }
        if live.cursor.is_some() {
            self.put(Show);
        }
        self.put(EndSynchronizedUpdate);
        self.shown = live;
        self.flush()
    }

    /// Removes the live rows, so that another program can use the terminal.
    pub fn step_aside(&mut self) -> io::Result<()> {
        self.erase_from(0);
        self.flush()
    }

    /// Rings with the next frame.
    pub fn ring(&mut self) {
        self.bytes.push('\x07');
    }

    /// Empties the visible screen with the next frame, as Ctrl-L does in a shell.
    pub fn clear(&mut self) {
        self.erase_from(0);
        self.put(Clear(ClearType::All));
        self.put(MoveTo(0, 0));
    }

    fn repaint(&mut self, rows: &[Row]) {
        if rows.len() < self.shown.rows.len() {
            self.erase_from(rows.len());
        }
        let known = self.shown.rows.len();
        for (index, row) in rows.iter().enumerate() {
            if self.shown.rows.get(index) == Some(row) {
                continue;
            }
            if index >= known.max(1) {
                // Only a line feed makes room at the bottom of the screen.
                self.go_to(index - 1);
                self.bytes.push('\n');
                self.cursor_row = index;
            } else {
                self.go_to(index);
            }
            self.print(row);
            // In the last column, erasing would take the last character with it.
            if index < known && width_of(&row.spans) < self.size.width.into() {
                self.put(Clear(ClearType::UntilNewLine));
            }
        }
    }

    fn erase_from(&mut self, row: usize) {
        self.go_to(row);
        // From the top left corner, some terminals would first copy the screen to the scrollback.
        self.put(Clear(ClearType::CurrentLine));
        self.put(MoveRight(1));
        self.put(Clear(ClearType::FromCursorDown));
        self.bytes.push('\r');
        self.shown.rows.truncate(row);
    }

    fn go_to(&mut self, row: usize) {
        self.bytes.push('\r');
        match std::mem::replace(&mut self.cursor_row, row) {
            from if from > row => self.put(MoveUp((from - row) as u16)),
            from if from < row => self.put(MoveDown((row - from) as u16)),
            _ => {}
        }
    }

    fn print(&mut self, row: &Row) {
        for span in row.iter().filter(|span| !span.content.is_empty()) {
            let style: ContentStyle = span.style.into_crossterm();
            self.put(PrintStyledContent(style.apply(&span.content)));
        }
    }

    fn put(&mut self, command: impl Command) {
        command.write_ansi(&mut self.bytes).expect("a string takes any text");
    }

    fn flush(&mut self) -> io::Result<()> {
        // `Stdout` would split the frame at its last line feed, and the halves could flicker.
        let mut terminal = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        terminal.write_all(std::mem::take(&mut self.bytes).as_bytes())
    }
}
