//! The few styles of the UI. They use only the terminal's own palette and never a background, so
//! they suit light and dark themes; and no meaning rests on colour alone, for `NO_COLOR`.

use ratatui::style::Style;

pub const PLAIN: Style = Style::new();
pub const DIM: Style = Style::new().dim();
pub const BOLD: Style = Style::new().bold();
pub const ACCENT: Style = Style::new().cyan();
pub const GOOD: Style = Style::new().green();
pub const BAD: Style = Style::new().red();
/// Yellow would be unreadable on white.
pub const ALERT: Style = Style::new().magenta();
pub const REASONING: Style = DIM.italic();
