//! A menu's matches, scrolled to the selected one.

use unicode_width::UnicodeWidthStr;

use super::{
    style::*,
    text::{Row, clip, row, span},
};
use crate::{transcript::one_line, tui::input::Menu};

pub fn render(menu: &Menu, width: usize, height: usize) -> Vec<Row> {
    let (selected, count) = menu.position();
    let is_scrolled = count > height && height > 1;
    let height = height - usize::from(is_scrolled);
    let first = selected.saturating_sub(height / 2).min(count.saturating_sub(height));
    let shown: Vec<_> = menu.matches().enumerate().skip(first).take(height).collect();
    let labels: Vec<_> = shown.iter().map(|(_, item)| one_line(&item.label, width)).collect();
    let has_details = shown.iter().any(|(_, item)| !item.detail.is_empty());
    let widest = labels.iter().map(|label| label.width()).max().unwrap_or(0);
    let column = if has_details { widest.min(width * 2 / 3) } else { widest };

    let item_rows = shown.iter().zip(labels).map(|((index, item), label)| {
        let (mark, style) =
            if *index == selected { ("› ", ACCENT.bold()) } else { ("  ", PLAIN) };
        let mut row = clip(vec![span(mark, style), span(label, style)].into(), column + 2);
        let padding = " ".repeat((column + 4).saturating_sub(row.width()));
        let detail = one_line(&item.detail, width);
        row.push_span(span(format!("{padding}{detail}"), if item.is_urgent { ALERT } else { DIM }));
        row
    });
    item_rows
        .chain(is_scrolled.then(|| row(format!("  {} of {count}", selected + 1), DIM)))
        .collect()
}
