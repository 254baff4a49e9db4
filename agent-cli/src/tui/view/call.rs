//! A tool call: a line with its live output beneath, folded to a few rows once it is done.

use std::path::Path;

use protocol::ToolResult;
use ratatui::{style::Style, text::Span};
use serde_json::Value;

use super::{
    diff,
    style::*,
    text::{Row, beside, clip, counted, hang, lines, row, span},
};
use crate::{
    transcript::{one_line, subject},
    tui::state::Call,
};

const LIVE_LINES: usize = 5;
const FOLDED_LINES: usize = 3;
const FOLDED_DIFF_LINES: usize = 40;
const INDENT: usize = 2;

/// Where a call is drawn.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    /// Paths inside it are shown without it.
    pub cwd: &'a Path,
    pub width: usize,
}

impl Place<'_> {
    fn inner(self) -> Self {
        Self { width: self.width.saturating_sub(INDENT).max(1), ..self }
    }

    pub fn subject(self, input: &Value) -> String {
        let subject = subject(input);
        let relative = subject.strip_prefix(&format!("{}/", self.cwd.display()));
        relative.unwrap_or(if input.is_null() { "" } else { &subject }).into()
    }
}

pub fn running(call: &Call, place: Place) -> Vec<Row> {
    let mut below = steps(call, place.inner());
    below.extend(call.nested.running().flat_map(|nested| running(nested, place.inner())));
    // A progress bar redraws its line, and only its last state is of interest.
    let last_state =
        |line: &str| line.trim_end_matches('\r').rsplit('\r').next().map(str::to_owned);
    let mut output: Vec<_> =
        call.output.lines().rev().take(LIVE_LINES).filter_map(last_state).collect();
    output.reverse();
    below.extend(output.iter().map(|line| quoted(line, DIM, place.inner().width)));
    under(title(call, place), below)
}

pub fn folded(call: &Call, place: Place) -> Vec<Row> {
    let mut below = steps(call, place.inner());
    let width = place.inner().width;
    match (&call.result, diff_of(call)) {
        (_, Some(diff)) => {
            let mut lines = diff::render(diff, width);
            below.extend(lines.by_ref().take(FOLDED_DIFF_LINES).flatten());
            below.extend(more(lines.count(), width));
        }
        (Some(result), _) if !is_lookup(result) => {
            let lines: Vec<&str> = result.content.trim_end().lines().collect();
            let hidden =
                if lines.len() > FOLDED_LINES + 1 { lines.len() - FOLDED_LINES } else { 0 };
            let style = if result.is_error { BAD } else { DIM };
            let shown = |lines: &[&str]| match lines {
                // One line of error is usually a reason, and worth reading whole.
                [reason] if result.is_error => {
                    beside(bar(), [clip(row(*reason, style), width * (FOLDED_LINES + 1))], width)
                }
                _ => lines.iter().map(|line| quoted(line, style, width)).collect(),
            };
            // A command ends with its verdict; other tools start with it.
            if result.name == "bash" {
                below.extend(more(hidden, width).into_iter().chain(shown(&lines[hidden..])));
            } else {
                below.extend(
                    shown(&lines[..lines.len() - hidden]).into_iter().chain(more(hidden, width)),
                );
            }
        }
        _ => {}
    }
    under(title(call, place), below)
}

/// The whole input and result.
pub fn unfolded(call: &Call, place: Place) -> Vec<Row> {
    let (width, input) = (place.inner().width, place.subject(&call.input));
    let content = call.result.as_ref().map_or("", |result| &result.content);
    let mut rows = hang(mark(call), lines(&format!("{} {input}", call.name), BOLD), place.width);
    rows.extend(indented(match diff_of(call) {
        Some(diff) => diff::render(diff, width).flatten().collect(),
        None => beside(bar(), lines(content, PLAIN), width),
    }));
    rows
}

pub fn bar() -> Span<'static> {
    span("│ ", DIM)
}

fn title(call: &Call, place: Place) -> Row {
    let name = if call.name.is_empty() { "shell" } else { &call.name };
    let agent = call.input["agent"].as_str().map(|agent| format!(" {agent}:")).unwrap_or_default();
    let about = format!("{agent} {}", one_line(&place.subject(&call.input), place.width));
    let outcome = match (&call.result, diff_of(call).map(diff::size)) {
        (_, Some([added, removed])) => {
            vec![span(format!("  +{added}"), GOOD), span(format!(" -{removed}"), BAD)]
        }
        (Some(result), _) if is_lookup(result) => {
            vec![span(format!("  {}", counted(result.content.lines().count(), "line")), DIM)]
        }
        _ => Vec::new(),
    };
    let room = place.width.saturating_sub(super::text::width_of(&outcome));
    let mut title = clip(vec![mark(call), span(name, BOLD), span(about, PLAIN)].into(), room);
    title.extend(outcome);
    title
}

fn mark(call: &Call) -> Span<'static> {
    match &call.result {
        None => span("○ ", ACCENT),
        Some(result) if result.is_error => span("✗ ", BAD),
        Some(_) => span("● ", GOOD),
    }
}

fn steps(call: &Call, place: Place) -> Vec<Row> {
    let earlier = (call.earlier_steps > 0)
        .then(|| row(format!("… {}", counted(call.earlier_steps, "earlier call")), DIM));
    earlier.into_iter().chain(call.steps.iter().map(|step| title(step, place))).collect()
}

/// Whether the result only tells the model what the user has in their own files.
fn is_lookup(result: &ToolResult) -> bool {
    let is_list =
        matches!(&*result.name, "glob" | "grep") && result.content.trim_end().contains('\n');
    !result.is_error && (is_list || matches!(&*result.name, "read" | "skill"))
}

fn diff_of(call: &Call) -> Option<&str> {
    call.result.as_ref()?.file.as_ref()?.diff.as_deref()
}

fn quoted(line: &str, style: Style, width: usize) -> Row {
    // No cell needs more bytes than this, and a line can be very long.
    let line = &line[..line.floor_char_boundary(width * 32)];
    clip(vec![bar(), span(line, style)].into(), width)
}

fn more(hidden: usize, width: usize) -> Option<Row> {
    (hidden > 0)
        .then(|| quoted(&format!("… {} (ctrl-o)", counted(hidden, "more line")), DIM, width))
}

fn under(title: Row, below: Vec<Row>) -> Vec<Row> {
    std::iter::once(title).chain(indented(below)).collect()
}

fn indented(rows: Vec<Row>) -> impl Iterator<Item = Row> {
    rows.into_iter().map(|mut row| {
        row.spans.insert(0, span(" ".repeat(INDENT), PLAIN));
        row
    })
}
