//! Running other programs: one runner serves tools, hooks and command providers.

mod environment;
mod job;
mod orphans;
mod service;

pub use environment::Environment;
pub use job::{Exit, Job, Stream};
pub use orphans::end_marked;
pub use service::{Ended, Service};
