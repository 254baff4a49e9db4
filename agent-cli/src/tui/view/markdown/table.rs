//! Tables, in columns that share the width and wrap inside it.

use super::inline;
use crate::tui::view::{
    style::*,
    text::{Row, harmless, row, span, width_of, wrap},
};

const GAP: &str = "  ";
const MIN_COLUMN: usize = 4;

pub fn render(source: &[String], width: usize) -> Vec<Row> {
    let mut records: Vec<Vec<String>> = source.iter().map(|line| cells(line)).collect();
    let columns = records.iter().map(Vec::len).max().unwrap_or(0);
    if records.len() < 2 || columns * (MIN_COLUMN + GAP.len()) > width {
        return source.iter().flat_map(|line| wrap(inline::render(line, PLAIN), width)).collect();
    }
    let is_dashes = |cell: &String| cell.contains('-') && cell.trim_matches([':', '-']).is_empty();
    let alignments = records[1].iter().all(is_dashes).then(|| records.remove(1));
    let is_header = |index| index == 0 && alignments.is_some();
    let is_right = |column: usize| {
        let dashes = alignments.as_ref().and_then(|alignments| alignments.get(column));
        dashes.is_some_and(|dashes| dashes.starts_with('-') && dashes.ends_with(':'))
    };

    let styled = |(index, record): (usize, &Vec<String>)| {
        let style = if is_header(index) { BOLD } else { PLAIN };
        record.iter().map(|cell| harmless(inline::render(cell, style))).collect()
    };
    let records: Vec<Vec<Row>> = records.iter().enumerate().map(styled).collect();
    let widths = share(&records, columns, width - GAP.len() * (columns - 1));
    let mut rows = Vec::new();
    for (index, record) in records.into_iter().enumerate() {
        rows.extend(side_by_side(record, &widths, is_right));
        if is_header(index) {
            let rules: Vec<_> = widths.iter().map(|width| "─".repeat(*width)).collect();
            rows.push(row(rules.join(GAP), DIM));
        }
    }
    rows
}

fn cells(line: &str) -> Vec<String> {
    let line = line.strip_prefix('|').unwrap_or(line).replace("\\|", "\n");
    let cells = line.strip_suffix('|').unwrap_or(&line).split('|');
    cells.map(|cell| cell.replace('\n', "|").trim().to_owned()).collect()
}

/// Narrow columns get what they need, and the others share the rest.
fn share(records: &[Vec<Row>], columns: usize, mut room: usize) -> Vec<usize> {
    let needed = |column: usize| {
        let cells = records.iter().filter_map(|record| record.get(column));
        cells.map(|cell| width_of(&cell.spans)).max().unwrap_or(0)
    };
    let mut widths: Vec<usize> = (0..columns).map(needed).collect();
    let mut narrowest_first: Vec<&mut usize> = widths.iter_mut().collect();
    narrowest_first.sort();
    for (done, width) in narrowest_first.into_iter().enumerate() {
        *width = (*width).min(room / (columns - done));
        room -= *width;
    }
    widths
}

fn side_by_side(record: Vec<Row>, widths: &[usize], is_right: impl Fn(usize) -> bool) -> Vec<Row> {
    let cells: Vec<_> =
        record.into_iter().zip(widths).map(|(cell, width)| wrap(cell, *width)).collect();
    let mut rows = vec![Row::default(); cells.iter().map(Vec::len).max().unwrap_or(0)];
    for (column, cell) in cells.into_iter().enumerate() {
        let mut parts = cell.into_iter();
        for row in &mut rows {
            let part = parts.next().unwrap_or_default();
            let padding = " ".repeat(widths[column].saturating_sub(width_of(&part.spans)));
            let (left, right) = if is_right(column) { (&*padding, "") } else { ("", &*padding) };
            row.push_span(span(format!("{}{left}", if column > 0 { GAP } else { "" }), PLAIN));
            row.extend(part.spans);
            row.push_span(span(right, PLAIN));
        }
    }
    rows
}
