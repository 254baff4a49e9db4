//! What keys do to the draft, to menus and to questions. Nothing here draws or talks to the daemon.

mod answer;
mod editor;
pub mod files;
mod history;
mod keymap;
mod menu;

pub use answer::AnswerGuard;
pub use editor::{Edit, Editor, Motion};
pub use history::History;
pub use keymap::{Key, key_of};
pub use menu::{Item, Menu};
