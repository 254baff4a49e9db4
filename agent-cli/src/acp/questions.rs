//! The questions that are before the editor, as `session/request_permission`.

use std::{future::poll_fn, sync::Arc, task::Poll};

use agent_client_protocol_schema::v1::{
    PermissionOption, PermissionOptionKind as Kind, RequestId, RequestPermissionOutcome,
    RequestPermissionRequest, RequestPermissionResponse, SessionId, ToolCall,
};
use futures_util::FutureExt;
use protocol::{Approval, Decision, api::TrustStatus};
use serde_json::Value;
use tokio::sync::oneshot;

use super::{input::Input, wire::Requests};
use crate::transcript::{markdown::fenced, printable};

/// Dropping it withdraws them.
pub struct Questions {
    session_id: SessionId,
    requests: Arc<Requests>,
    open: Vec<(Topic, RequestId, oneshot::Receiver<Value>)>,
}

pub enum Topic {
    Call {
        approval_id: String,
    },
    /// A prompt that was refused, and will be sent again if the user trusts the project.
    Trust {
        digest: String,
        prompt: RequestId,
        input: Input,
        refusal: anyhow::Error,
    },
}

impl Topic {
    pub fn is_approval(&self, id: &str) -> bool {
        matches!(self, Self::Call { approval_id } if approval_id == id)
    }
}

pub enum Answer {
    Chosen(Decision),
    Cancelled,
    /// An error, or an option that was not offered.
    Unusable,
}

impl Questions {
    pub fn new(session_id: SessionId, requests: Arc<Requests>) -> Self {
        Self { session_id, requests, open: Vec::new() }
    }

    pub fn ask_about_call(&mut self, approval: Approval, call: ToolCall) {
        // One that comes up while a session is being joined is reported twice.
        if self.open.iter().any(|(topic, ..)| topic.is_approval(&approval.approval_id)) {
            return;
        }
        let always = format!("Always allow {}", printable(&approval.rules.join(", ")));
        let mut options = vec![PermissionOption::new("allow", "Allow", Kind::AllowOnce)];
        if !approval.rules.is_empty() {
            options.push(PermissionOption::new("always", always, Kind::AllowAlways));
        }
        options.push(PermissionOption::new("deny", "Deny", Kind::RejectOnce));
        self.ask(Topic::Call { approval_id: approval.approval_id }, call, options);
    }

    pub fn ask_about_trust(&mut self, topic: Topic, call: ToolCall) {
        let options = vec![
            PermissionOption::new("always", "Trust these settings", Kind::AllowAlways),
            PermissionOption::new("deny", "Do not trust", Kind::RejectOnce),
        ];
        self.ask(topic, call, options);
    }

    fn ask(&mut self, topic: Topic, call: ToolCall, options: Vec<PermissionOption>) {
        let request = RequestPermissionRequest::new(self.session_id.clone(), call.into(), options);
        let (id, answer) = self.requests.send("session/request_permission", request);
        self.open.push((topic, id, answer));
    }

    /// It is safe to use in `select!`.
    pub async fn answered(&mut self) -> (Topic, Answer) {
        let (place, result) = poll_fn(|context| {
            let mut polls = self.open.iter_mut().map(|open| open.2.poll_unpin(context)).enumerate();
            let ready = polls.find(|(_, poll)| poll.is_ready());
            ready.map_or(Poll::Pending, |(place, poll)| poll.map(|result| (place, result)))
        })
        .await;
        (self.open.remove(place).0, Answer::from(result.unwrap_or_default()))
    }

    /// Takes back the questions that match, and returns what they were about.
    pub fn withdraw(&mut self, matches: impl Fn(&Topic) -> bool) -> Vec<Topic> {
        let withdrawn = self.open.extract_if(.., |(topic, ..)| matches(topic));
        withdrawn
            .inspect(|(_, id, _)| self.requests.withdraw(id))
            .map(|(topic, ..)| topic)
            .collect()
    }
}

impl Drop for Questions {
    fn drop(&mut self) {
        self.withdraw(|_| true);
    }
}

impl From<Value> for Answer {
    fn from(result: Value) -> Self {
        let response = serde_json::from_value::<RequestPermissionResponse>(result);
        match response.map(|response| response.outcome) {
            Ok(RequestPermissionOutcome::Selected(selected)) => {
                serde_json::from_value(Value::from(&*selected.option_id.0))
                    .map_or(Self::Unusable, Self::Chosen)
            }
            Ok(RequestPermissionOutcome::Cancelled) => Self::Cancelled,
            _ => Self::Unusable,
        }
    }
}

/// An editor asks about tool calls only, so the question of trust is dressed as one.
pub fn trust_call(prompt: &RequestId, status: &TrustStatus) -> ToolCall {
    let pending = status.pending.iter();
    let lines: Vec<_> =
        pending.map(|one| format!("{}: {} ({})", one.file.display(), one.what, one.why)).collect();
    let title = format!("Trust the settings of {}?", status.project.display());
    ToolCall::new(trust_call_id(prompt, &status.digest), title)
        .content(vec![fenced("", &printable(&lines.join("\n"))).into()])
}

pub fn trust_call_id(prompt: &RequestId, digest: &str) -> String {
    format!("trust-{digest}-{prompt}")
}
