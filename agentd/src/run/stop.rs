//! Whether a loop that has an answer may end: steering or a hook can send it back to work.

use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};
use serde_json::json;

use super::Agent;
use crate::hooks::{Event, Subject};

/// A hook that always objects would otherwise use up every turn.
const MAX_SENT_BACK: u32 = 8;

impl Agent {
    /// Whether the run may end with `answer`. If not, the conversation says why.
    pub(super) async fn may_stop(&self, answer: &str) -> Result<bool> {
        let session = self.session();
        if session.next_steering().is_some() {
            return Ok(false);
        }
        let sent_back = self.sent_back.load(Relaxed);
        let (event, subject) = match &self.pipeline.subagent {
            Some(name) => (Event::SubagentStop, Subject::Name(name)),
            None => (Event::Stop, Subject::None),
        };
        let details =
            || json!({"last_assistant_message": answer, "stop_hook_active": sent_back > 0});
        let verdict = self.pipeline.fire(event, subject, &details).await?;
        ensure!(!self.pipeline.context.cancel.is_cancelled(), "the run was cancelled");
        match verdict.block.filter(|_| verdict.halt.is_none()) {
            Some(reason) if sent_back < MAX_SENT_BACK => {
                self.sent_back.store(sent_back + 1, Relaxed);
                self.tell(&format!("A hook asks you to go on:\n{reason}"))?;
                return Ok(false);
            }
            Some(_) => session.notice(format!(
                "a hook asked to go on {MAX_SENT_BACK} times and still does; the answer stands"
            ))?,
            None => {}
        }
        Ok(session.close_steering())
    }
}
