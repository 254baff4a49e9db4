//! What to draw, and when. A timer is set only while something moves, so an idle UI sleeps.

use std::time::{Duration, Instant};

use ratatui::layout::Size;

use super::App;
use crate::tui::view::{Below, Frame, Live, Place, SPINNER_STEP, help, text::Row};

/// Deltas are gathered for this long. Keys and all other events are drawn at once.
const FRAME_TIME: Duration = Duration::from_millis(16);

pub(super) struct Pace {
    last_frame: Instant,
    due: Option<Instant>,
}

impl Pace {
    pub fn new() -> Self {
        let now = Instant::now();
        Self { last_frame: now, due: Some(now) }
    }

    pub fn draw_now(&mut self) {
        self.due = Some(self.last_frame);
    }

    pub fn draw_soon(&mut self) {
        self.due.get_or_insert(self.last_frame + FRAME_TIME);
    }
}

impl App {
    pub fn resize(&mut self, size: Size) {
        self.size = size;
    }

    /// The newly finished rows and the live ones, if a frame is due.
    pub fn frame(&mut self, size: Size) -> Option<(Vec<Row>, Frame)> {
        let now = Instant::now();
        self.pace.due.take_if(|due| *due <= now)?;
        (self.size, self.pace.last_frame) = (size, now);
        if let Some(subject) = self.live().overflow() {
            self.scrollback.print(subject);
            self.questions.note_printed();
        }
        Some((self.scrollback.take(), self.live().frame()))
    }

    pub fn wake_time(&self) -> Option<Instant> {
        let spinner = self.working().map(|_| self.pace.last_frame + SPINNER_STEP);
        let board = self.picker.as_ref().and_then(|picker| picker.refresh_time);
        [self.pace.due, spinner, board, self.questions.wake_time()].into_iter().flatten().min()
    }

    pub fn wake(&mut self) {
        let now = Instant::now();
        self.wake_questions(now);
        self.wake_picker(now);
        self.pace.draw_now();
    }

    /// The last rows that the UI prints.
    pub fn farewell(&mut self) -> Vec<Row> {
        let is_running = self.is_busy();
        self.stop();
        if let Some(session_id) = &self.session_id {
            self.scrollback.print(help::way_back(session_id, is_running));
        }
        self.scrollback.take()
    }

    fn working(&self) -> Option<Duration> {
        self.running_since.filter(|_| self.asking().is_none()).map(|since| since.elapsed())
    }

    fn live(&self) -> Live<'_> {
        let (editor, below) = match (&self.picker, &self.completion.menu) {
            (Some(picker), _) => (&picker.query, picker.view()),
            (None, Some(menu)) => (&self.editor, Below::Completions(menu)),
            (None, None) => (&self.editor, Below::Status { hint: self.hint }),
        };
        Live {
            state: &self.state,
            scrollback: &self.scrollback,
            place: Place { cwd: &self.cwd, width: self.width() },
            height: self.size.height.into(),
            working: self.working(),
            asking: self.asking(),
            editor,
            below,
            model: self.model(),
            mode: self.mode(),
        }
    }
}
