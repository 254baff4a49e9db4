//! The line under the editor, and the one above it while a run goes.

use std::time::Duration;

use protocol::Mode;
use ratatui::text::Span;

use super::{
    style::*,
    text::{Row, clip, counted, span, width_of},
};
use crate::tui::state::State;

pub const SPINNER_STEP: Duration = Duration::from_millis(125);
const SPINNER: [&str; 8] = ["⠋", "⠙", "⠹", "⠼", "⠴", "⠦", "⠧", "⠏"];
const SEPARATOR: &str = " · ";

/// `model` and `mode` are those of this client's next run. One that is going keeps its own.
pub fn status(state: &State, model: Option<&str>, mode: Mode, width: usize) -> Vec<Row> {
    let last = state.last_run.as_ref();
    let going = state.going();
    let model =
        going.or(last.filter(|_| model.is_none())).map_or(model, |run| run.model.as_deref());
    let now = going.map_or(mode, |run| run.mode);
    let modes = if now == mode { mode.to_string() } else { format!("{now}, then {mode}") };
    let mode_style = match now {
        Mode::Ask => DIM,
        Mode::Plan => ACCENT,
        Mode::Edits | Mode::Auto => ALERT,
        Mode::Yes => BAD.bold(),
    };
    let context = state.context_tokens.filter(|tokens| *tokens > 0).map(|tokens| {
        match last.and_then(|run| run.context_window).filter(|window| *window > 0) {
            Some(window) => format!("{}% context", tokens.saturating_mul(100) / window),
            None if tokens < 1000 => format!("{tokens} tokens"),
            None => format!("{:.1}k tokens", tokens as f64 / 1e3),
        }
    });
    let cost = state.spent().usage.cost_usd;
    let others = state.clients.saturating_sub(1);
    let parts = [
        model.map(|model| span(model, DIM)),
        Some(span(format!("mode: {modes}"), mode_style)),
        context.map(|context| span(context, DIM)),
        cost.map(|cost| span(format!("${cost:.*}", if cost < 0.1 { 4 } else { 2 }), DIM)),
        (others > 0).then(|| span(counted(others, "other client"), ACCENT)),
    ];
    flow(parts.into_iter().flatten(), width)
}

/// As many parts to a row as fit.
fn flow(parts: impl Iterator<Item = Span<'static>>, width: usize) -> Vec<Row> {
    let mut rows: Vec<Row> = Vec::new();
    for part in parts {
        let joined = [span(SEPARATOR, DIM), part.clone()];
        match rows.last_mut().filter(|row| width_of(&row.spans) + width_of(&joined) <= width) {
            Some(row) => row.extend(joined),
            None => rows.push(clip(part.into(), width)),
        }
    }
    rows
}

pub fn activity(state: &State, elapsed: Duration) -> Row {
    let step = elapsed.as_millis() / SPINNER_STEP.as_millis();
    let doing = match state {
        State { is_compacting: true, .. } => "Summarising",
        _ if state.calls.running().next().is_some() => "Running",
        _ => "Working",
    };
    let time = humantime::format_duration(Duration::from_secs(elapsed.as_secs()));
    let spinner = SPINNER[step as usize % SPINNER.len()];
    vec![span(format!("{spinner} {doing}"), ACCENT), span(format!(" {time} · esc cancels"), DIM)]
        .into()
}
