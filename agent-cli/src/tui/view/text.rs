//! Fitting styled text to a width, by grapheme and in cells. What comes out is safe to print.

use ratatui::{
    style::Style,
    text::{Line, Span},
};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::transcript::printable;

pub type Row = Line<'static>;

const TAB: &str = "    ";
/// The most text that can matter to the live region.
const MAX_LIVE_BYTES: usize = 8 << 10;

pub fn span(text: impl Into<String>, style: Style) -> Span<'static> {
    Span::styled(text.into(), style)
}

pub fn row(text: impl Into<String>, style: Style) -> Row {
    span(text, style).into()
}

/// `row` without control characters, and with its own style folded into its spans.
pub fn harmless(row: Row) -> Row {
    let clean = |piece: Span| {
        let text = printable(&piece.content).replace('\t', TAB).replace('\n', " ");
        span(text, row.style.patch(piece.style))
    };
    row.spans.into_iter().map(clean).collect()
}

/// One row at most `width` wide, with an ellipsis where it was cut.
pub fn clip(row: Row, width: usize) -> Row {
    let row = harmless(row);
    let cells = cells(&row);
    if fitting(&cells, width) == cells.len() {
        return row;
    }
    let mut clipped = join(&cells[..fitting(&cells, width.saturating_sub(1))]);
    clipped.extend((width > 0).then(|| span("…", super::style::DIM)));
    clipped
}

/// Breaks `row` between words where it can.
pub fn wrap(row: Row, width: usize) -> Vec<Row> {
    let row = harmless(row);
    let cells = cells(&row);
    let (mut rest, mut rows) = (&cells[..], Vec::new());
    loop {
        let fits = fitting(rest, width).max(1);
        if fits >= rest.len() {
            rows.push(join(rest));
            return rows;
        }
        let indent = rest[..=fits].iter().take_while(|cell| cell.text == " ").count();
        let space = rest[..=fits].iter().rposition(Cell::is_gap).filter(|space| *space > indent);
        rows.push(join(&rest[..space.unwrap_or(fits)]));
        rest = &rest[space.map_or(fits, |space| space + 1)..];
        if rest.is_empty() {
            return rows;
        }
    }
}

/// Wraps `rows` to the right of `mark`, which only the first gets.
pub fn hang(mark: Span<'static>, rows: impl IntoIterator<Item = Row>, width: usize) -> Vec<Row> {
    let indent = Span::raw(" ".repeat(mark.width()));
    let mut rows = beside(indent, rows, width);
    if let Some(first) = rows.first_mut().filter(|_| leaves_room(&mark, width)) {
        first.spans[0] = mark;
    }
    rows
}

/// Wraps `rows` to the right of `margin`, unless the margin would squeeze them out.
pub fn beside(
    margin: Span<'static>,
    rows: impl IntoIterator<Item = Row>,
    width: usize,
) -> Vec<Row> {
    let margin = if leaves_room(&margin, width) { margin } else { Span::raw("") };
    let wrapped = rows.into_iter().flat_map(|row| wrap(row, width - margin.width()));
    wrapped.map(|row| std::iter::once(margin.clone()).chain(row.spans).collect()).collect()
}

fn leaves_room(margin: &Span, width: usize) -> bool {
    margin.width() + 2 <= width
}

pub fn lines(text: &str, style: Style) -> impl Iterator<Item = Row> {
    text.lines().map(move |line| row(line, style))
}

/// The end of a text that may be too long to lay out for every frame.
pub fn live_end(text: &str) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(MAX_LIVE_BYTES))..]
}

pub fn keep_last(rows: &mut Vec<Row>, count: usize) {
    rows.drain(..rows.len().saturating_sub(count));
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The cells that `spans` take, measured as they are wrapped.
pub fn width_of(spans: &[Span]) -> usize {
    spans.iter().flat_map(|piece| piece.content.graphemes(true)).map(str::width).sum()
}

struct Cell<'a> {
    text: &'a str,
    style: Style,
}

impl Cell<'_> {
    /// A space that a line break may stand for. One that holds the caret must stay.
    fn is_gap(&self) -> bool {
        self.text == " " && self.style != super::draft::CARET
    }
}

fn cells<'a>(row: &'a Row) -> Vec<Cell<'a>> {
    let of_span = |piece: &'a Span| {
        piece.content.graphemes(true).map(|text| Cell { text, style: piece.style })
    };
    row.spans.iter().flat_map(of_span).collect()
}

/// How many of the first cells fit in `width`.
fn fitting(cells: &[Cell], width: usize) -> usize {
    let mut used = 0;
    let overflows = |cell: &Cell| {
        used += cell.text.width();
        used > width
    };
    cells.iter().position(overflows).unwrap_or(cells.len())
}

fn join(cells: &[Cell]) -> Row {
    let runs = cells.chunk_by(|a, b| a.style == b.style);
    runs.map(|run| span(run.iter().map(|cell| cell.text).collect::<String>(), run[0].style))
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn wrapped(text: &str, width: usize) -> Vec<String> {
        wrap(row(text, Style::new()), width).iter().map(Row::to_string).collect()
    }

    #[test]
    fn breaks_between_words_and_never_inside_a_grapheme() {
        assert_eq!(wrapped("one two three", 7), ["one two", "three"]);
        assert_eq!(wrapped("  abcdefgh", 6), ["  abcd", "efgh"]);
        assert_eq!(wrapped("日本語", 5), ["日本", "語"]);
        assert_eq!(wrapped("👩‍👩‍👧x", 1), ["👩‍👩‍👧", "x"]);
        assert_eq!(wrapped("a\x1b[2J\r\tb", 80), ["a␛[2J␍    b"]);
    }

    proptest! {
        #![proptest_config(crate::tui::seeded())]

        #[test]
        fn rows_fit_and_lose_nothing(text in "[ab 日é\u{202F}]{0,40}", width in 2..12usize) {
            let rows = wrapped(&text, width);
            prop_assert!(rows.iter().all(|row| row.width() <= width));
            prop_assert_eq!(rows.concat().replace(' ', ""), text.replace(' ', ""));
            prop_assert!(clip(row(text, Style::new()), width).width() <= width);
        }
    }
}
