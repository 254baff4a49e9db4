//! Questions. Each is a stored event, so any client can answer it and a late one can see it.

use anyhow::Result;
use protocol::{Approval, Decision, ErrorCode, Event};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::Session;
use crate::text;

pub(super) struct Question {
    pub approval: Approval,
    answer: oneshot::Sender<Decision>,
}

impl Session {
    /// Asks the clients of the root session, and waits. Cancelling denies.
    pub async fn ask(&self, approval: Approval, cancel: &CancellationToken) -> Result<Decision> {
        let root = self.root();
        let id = text::new_id();
        let approval = Approval { approval_id: id.clone(), ..approval };
        let (answer, answered) = oneshot::channel();
        {
            let mut state = root.state.lock();
            root.record_locked(&mut state, Event::ApprovalRequested(approval.clone()))?;
            state.questions.push(Question { approval, answer });
        }
        if let Some(decision) = cancel.run_until_cancelled(answered).await {
            return Ok(decision?);
        }
        // An answer may have come in the same instant, and then this one loses.
        let _ = root.answer(&id, Decision::Deny);
        Ok(Decision::Deny)
    }

    pub fn answer(&self, approval_id: &str, decision: Decision) -> Result<()> {
        let mut state = self.state.lock();
        let place = state.questions.iter().position(|q| q.approval.approval_id == approval_id);
        let place = place.ok_or_else(|| {
            ErrorCode::NotFound.error("that question is not open; it may be answered already")
        })?;
        let approval_id = approval_id.to_owned();
        self.record_locked(&mut state, Event::ApprovalResolved { approval_id, decision })?;
        let _ = state.questions.remove(place).answer.send(decision);
        Ok(())
    }
}
