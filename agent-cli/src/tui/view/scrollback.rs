//! Finished entries as rows for the terminal's scrollback, with the blank lines between them.

use protocol::{RunFinished, Status};

use super::{
    call::{self, Place},
    markdown::Markdown,
    style::*,
    text::{Row, beside, counted, hang, lines, live_end, row, span, wrap},
};
use crate::{
    transcript::bill,
    tui::state::{Call, Entry, Reply},
};

const MAX_FOLDED_CALLS: usize = 20;
const MAX_ECHOED_LINES: usize = 20;
const MAX_ECHOED_BYTES: usize = 4 << 10;

#[derive(Default)]
pub struct Scrollback {
    /// Not yet on the terminal.
    rows: Vec<Row>,
    markdown: Markdown,
    last: Option<Block>,
    /// Blank lines wait for the text after them, so that none ends a block.
    blank_lines: usize,
    /// The latest calls that have not been unfolded, oldest first.
    folded: Vec<Call>,
}

/// Rows of one kind go on without a blank line, unless they are `Apart`.
#[derive(Clone, Copy, PartialEq)]
enum Block {
    Text,
    Reasoning,
    ShortCall,
    Apart,
}

impl Scrollback {
    pub fn take(&mut self) -> Vec<Row> {
        std::mem::take(&mut self.rows)
    }

    pub fn set_highlighting(&mut self, is_on: bool) {
        self.markdown.leaves_code_plain = !is_on;
    }

    pub fn print(&mut self, rows: Vec<Row>) {
        self.append(Block::Apart, rows);
    }

    pub fn add(&mut self, entry: Entry, place: Place) {
        let width = place.width;
        match entry {
            Entry::Text(text) => {
                let rows = text.lines().flat_map(|line| self.markdown.line(line, width)).collect();
                self.append(Block::Text, rows);
            }
            Entry::TextEnd => {
                let rows = self.markdown.finish(width);
                self.append(Block::Text, rows);
                self.last =
                    self.last.map(|last| if last == Block::Text { Block::Apart } else { last });
            }
            Entry::Reasoning(text) => self.append(Block::Reasoning, reasoning(&text, width)),
            Entry::Call(call) => {
                let rows = call::folded(&call, place);
                self.append(if rows.len() == 1 { Block::ShortCall } else { Block::Apart }, rows);
                self.folded.drain(..self.folded.len().saturating_sub(MAX_FOLDED_CALLS - 1));
                self.folded.push(*call);
            }
            Entry::User(text) => self.print(echo("❯ ", &text, width)),
            Entry::Shell { command, output } => {
                let mut rows = echo("! ", &command, width);
                rows.extend(beside(span("  │ ", DIM), lines(output.trim_end(), PLAIN), width));
                self.print(rows);
            }
            Entry::Note(text) => self.print(hang(span("· ", DIM), lines(&text, DIM), width)),
            Entry::Warning(text) => self.print(hang(span("▲ ", ALERT), lines(&text, PLAIN), width)),
            Entry::Error(text) => self.print(hang(span("✗ ", BAD), lines(&text, BAD), width)),
            Entry::RunEnd(end) => ending(end).into_iter().for_each(|entry| self.add(entry, place)),
        }
    }

    /// Prints the last call whole, and the next time the one before. False if there is none.
    pub fn unfold(&mut self, place: Place) -> bool {
        let rows = self.folded.pop().map(|call| call::unfolded(&call, place));
        rows.map(|rows| self.print(rows)).is_some()
    }

    /// The unfinished part of `reply`, in the place where it will be once it is finished.
    pub fn preview(&self, reply: &Reply, width: usize) -> Vec<Row> {
        let text = self.markdown.preview(reply.open_text(), width);
        let (block, rows) = match text.is_empty() {
            true => (Block::Reasoning, reasoning(live_end(reply.open_reasoning()), width)),
            false => (Block::Text, text),
        };
        let gap = if rows.is_empty() { 0 } else { self.gap_before(block) };
        std::iter::repeat_n(Row::default(), gap).chain(rows).collect()
    }

    fn append(&mut self, block: Block, rows: Vec<Row>) {
        for (index, row) in rows.into_iter().enumerate() {
            if row.iter().all(|span| span.content.is_empty()) {
                self.blank_lines += 1;
                continue;
            }
            let is_within = index > 0 && block == Block::Apart;
            let gap = if is_within { self.blank_lines } else { self.gap_before(block) };
            self.rows.extend(std::iter::repeat_n(Row::default(), gap).chain([row]));
            (self.last, self.blank_lines) = (Some(block), 0);
        }
    }

    fn gap_before(&self, block: Block) -> usize {
        match self.last {
            None => 0,
            Some(last) if last == block && block != Block::Apart => self.blank_lines,
            Some(_) => 1,
        }
    }
}

fn reasoning(text: &str, width: usize) -> Vec<Row> {
    lines(text, REASONING).flat_map(|line| wrap(line, width)).collect()
}

/// What the user sent, or the start of a long paste.
fn echo(mark: &str, text: &str, width: usize) -> Vec<Row> {
    let text = text.trim_end();
    let start = &text[..text.floor_char_boundary(MAX_ECHOED_BYTES)];
    let mut rows: Vec<Row> = lines(start, BOLD).take(MAX_ECHOED_LINES).collect();
    match text.lines().count() - rows.len() {
        0 if start == text => {}
        0 => rows.push(row(format!("… {} bytes in all", text.len()), DIM)),
        hidden => rows.push(row(format!("… {}", counted(hidden, "more line")), DIM)),
    }
    hang(span(mark, ACCENT.bold()), rows, width)
}

fn ending(end: RunFinished) -> Option<Entry> {
    match end.status {
        // A plain answer needs no receipt.
        Status::Done => (end.turns > 1).then(|| Entry::Note(bill(end.turns, &end.usage))),
        Status::Cancelled => Some(Entry::Warning("The run was cancelled.".into())),
        Status::Error | Status::Interrupted => end.error.map(Entry::Error),
    }
}
