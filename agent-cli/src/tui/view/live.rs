//! The live rows, from top to bottom: what streams, what runs, the question, the editor, and
//! beneath it a menu or the status. They never take more than the screen.

use std::time::Duration;

use protocol::Mode;

use super::{
    Asking, Place, Scrollback, call, draft, menu, status,
    style::*,
    text::{Row, clip, keep_last, row, width_of, wrap},
};
use crate::{
    transcript::one_line,
    tui::{
        input::{Editor, Menu},
        state::State,
    },
};

const MAX_MENU_ROWS: usize = 10;
const MAX_DRAFT_ROWS: usize = 12;

#[derive(Default, PartialEq)]
pub struct Frame {
    pub rows: Vec<Row>,
    /// The row and column of the real cursor. Without it, the caret is drawn.
    pub cursor: Option<(usize, usize)>,
}

pub struct Live<'a> {
    pub state: &'a State,
    pub scrollback: &'a Scrollback,
    pub place: Place<'a>,
    pub height: usize,
    /// How long the run has been going, unless it waits or there is none.
    pub working: Option<Duration>,
    pub asking: Option<Asking<'a>>,
    pub editor: &'a Editor,
    pub below: Below<'a>,
    pub model: Option<&'a str>,
    pub mode: Mode,
}

pub enum Below<'a> {
    Status {
        hint: Option<&'a str>,
    },
    Completions(&'a Menu),
    /// The editor holds its query.
    Picker {
        title: &'a str,
        menu: &'a Menu,
        if_empty: &'a str,
    },
}

impl Live<'_> {
    pub fn frame(&self) -> Frame {
        let controls = self.controls();
        let mut rows = self.progress();
        if let Some(Asking { question, was_printed: false, .. }) = self.asking {
            rows.push(Row::default());
            rows.extend(question.subject(self.place));
        }
        keep_last(&mut rows, self.room(&controls));
        let is_still = rows.is_empty() && self.working.is_none() && self.asking.is_none();
        rows.extend(controls);

        // On a tiny screen, the caret's row is the last to go.
        let excess = rows.len().saturating_sub(self.height);
        rows.drain(..excess.min(draft::find_caret(&rows).map_or(0, |(row, _)| row)));
        rows.truncate(self.height);
        let mut rows: Vec<_> = rows.into_iter().map(|row| clip(row, self.place.width)).collect();
        let cursor = draft::find_caret(&rows).filter(|_| is_still).map(|(row, place)| {
            rows[row].spans[place].style = PLAIN;
            (row, width_of(&rows[row].spans[..place]))
        });
        Frame { rows, cursor }
    }

    /// The subject of the question, if the live rows cannot hold it whole.
    pub fn overflow(&self) -> Option<Vec<Row>> {
        let subject =
            self.asking.filter(|asking| !asking.was_printed)?.question.subject(self.place);
        (subject.len() > self.room(&self.controls())).then_some(subject)
    }

    /// One row is spared, so that the first live row stays on screen.
    fn room(&self, controls: &[Row]) -> usize {
        self.height.saturating_sub(controls.len() + 1)
    }

    fn progress(&self) -> Vec<Row> {
        let Self { state, place, .. } = *self;
        let mut rows = self.scrollback.preview(&state.reply, place.width);
        let calls: Vec<_> =
            state.calls.running().flat_map(|call| call::running(call, place)).collect();
        let steering = state
            .steering
            .iter()
            .map(|text| row(format!("↳ {}", one_line(text, place.width)), DIM));
        let activity = self.working.map(|elapsed| status::activity(state, elapsed));
        for part in [calls, activity.into_iter().chain(steering).collect()] {
            rows.extend((!part.is_empty()).then(Row::default));
            rows.extend(part);
        }
        // Rows that rewrap past the top of a shrinking screen could never be erased.
        keep_last(&mut rows, self.height / 2);
        rows
    }

    fn controls(&self) -> Vec<Row> {
        let width = self.place.width;
        let mut rows = Vec::new();
        if let Some(Asking { question, chosen, .. }) = self.asking {
            rows.extend(question.choices(chosen, width));
        }
        rows.push(Row::default());
        let placeholder = match self.below {
            Below::Picker { .. } => "Type to search",
            _ if self.asking.is_some() => "",
            _ if self.state.is_running => "Type to steer",
            _ => "Ask for anything, or /help",
        };
        let draft_height = (self.height / 3).clamp(1, MAX_DRAFT_ROWS);
        rows.extend(draft::render(self.editor, placeholder, width, draft_height));
        rows.push(row("─".repeat(width), DIM));

        let menu_height = (self.height / 2).clamp(1, MAX_MENU_ROWS);
        match self.below {
            Below::Status { hint } => {
                rows.extend(status::status(self.state, self.model, self.mode, width));
                rows.extend(hint.into_iter().flat_map(|hint| wrap(row(hint, ALERT), width)));
            }
            Below::Completions(menu) => rows.extend(menu::render(menu, width, menu_height)),
            Below::Picker { title, menu, if_empty } => {
                let mut heading = row(title, BOLD);
                heading.extend(row("  enter picks · esc closes", DIM).spans);
                rows.push(heading);
                rows.extend(menu::render(menu, width, menu_height));
                rows.extend(menu.selected().is_none().then(|| row(format!("  {if_empty}"), DIM)));
            }
        }
        rows
    }
}
