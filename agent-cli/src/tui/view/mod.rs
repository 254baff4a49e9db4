//! State and input as rows of styled text. Nothing here writes to the terminal.

mod call;
mod code;
mod diff;
mod draft;
pub mod help;
mod live;
mod markdown;
mod menu;
mod question;
mod scrollback;
mod status;
mod style;
pub mod text;

pub use call::Place;
pub use live::{Below, Frame, Live};
pub use question::{Asking, Question};
pub use scrollback::Scrollback;
pub use status::SPINNER_STEP;
