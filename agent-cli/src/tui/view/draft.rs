//! The editor's text, scrolled to the caret.

use ratatui::style::Style;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::{
    style::*,
    text::{Row, clip, hang, row, span, width_of},
};
use crate::tui::input::Editor;

/// Marks the caret's cell through wrapping, and draws it where the real cursor cannot be used.
pub const CARET: Style = Style::new().reversed();

pub fn render(editor: &Editor, placeholder: &str, width: usize, height: usize) -> Vec<Row> {
    let (before, after) = editor.halves();
    // Only text near the caret can be on screen, however much was pasted.
    let reach = width * height * 4;
    let before = &before[before.ceil_char_boundary(before.len().saturating_sub(reach))..];
    let after = &after[..after.floor_char_boundary(reach)];
    let (mut above, mut below) = (before.rsplit('\n'), after.split('\n'));
    let (left, right) = (above.next().unwrap_or_default(), below.next().unwrap_or_default());
    let under = right.graphemes(true).next().filter(|under| under.width() > 0).unwrap_or_default();
    let caret = span(if under.is_empty() { " " } else { under }, CARET);

    let mut lines: Vec<Row> = above.take(height).map(|line| row(line, PLAIN)).collect();
    lines.reverse();
    lines.push(vec![span(left, PLAIN), caret, span(&right[under.len()..], PLAIN)].into());
    lines.extend(below.take(height).map(|line| row(line, PLAIN)));
    let is_shell = editor.text().starts_with('!') && !editor.is_literal();
    let style = if is_shell { ALERT } else { ACCENT };
    let mut rows = hang(span("❯ ", style.bold()), lines, width);
    if editor.text().is_empty() {
        let room = width.saturating_sub(width_of(&rows[0].spans));
        rows[0].extend(clip(row(placeholder, DIM), room).spans);
    }
    let caret_row = find_caret(&rows).map_or(0, |(row, _)| row);
    let first = caret_row.saturating_sub(height / 2).min(rows.len().saturating_sub(height));
    rows.into_iter().skip(first).take(height).collect()
}

/// The row of the caret, and its place among that row's spans.
pub fn find_caret(rows: &[Row]) -> Option<(usize, usize)> {
    let in_row = |row: &Row| row.iter().position(|span| span.style == CARET);
    rows.iter().enumerate().find_map(|(index, row)| Some((index, in_row(row)?)))
}
