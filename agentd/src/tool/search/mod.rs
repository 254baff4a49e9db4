//! What `glob` and `grep` share: the walk, file patterns, and the form of a result.

mod listing;
mod pattern;
mod walk;

pub use listing::Listing;
pub use pattern::Pattern;
pub use walk::walk;
