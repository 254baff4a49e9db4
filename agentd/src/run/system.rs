//! The system prompt. Nothing in it may change from one call to the next, or the provider's
//! cache is lost: hence the session's first date, and no clock.

use crate::{scope::Scope, session::Session};

pub const ENGINEER: &str = include_str!("system.md");

/// `role`, followed by what any agent needs to know of its surroundings.
pub fn prompt(role: &str, scope: &Scope, session: &Session) -> String {
    let started = jiff::Timestamp::from_millisecond(session.record.created_ms as i64);
    format!(
        "{}\n\nWorking directory: {}\nPlatform: {}\nSession started: {}",
        role.trim_end(),
        scope.workspace.cwd.display(),
        std::env::consts::OS,
        started.unwrap_or_default().strftime("%F"),
    )
}
