//! One session that the editor has open. It follows the session's events, whichever client
//! started the run, and answers each of the editor's prompts when its run ends.

use std::{path::PathBuf, sync::Arc};

use agent_client_protocol_schema::v1::{self as acp, RequestId, SessionUpdate, ToolCallStatus};
use anyhow::{Result, anyhow};
use protocol::{
    Approval, Decision, ErrorCode, Event, Locations, Mode, RunFinished, Source, Status, StopReason,
    api::{
        self, Cancel, Compact, Config, Configuration, Get, Prompt, RunOptions, Subscribe, Trust,
    },
};
use tokio::sync::mpsc;

use super::{
    input::Input,
    questions::{self, Answer, Questions, Topic},
    updates::{COMPACT, Updates, has_own_compact},
    wire::{self, Requests},
};
use crate::client::{Client, Events, Received};

pub enum Command {
    Prompt(RequestId, Input),
    Cancel,
    SetMode(Mode),
}

#[derive(PartialEq)]
pub enum Past {
    Replay,
    Skip,
}

pub struct Editor {
    pub requests: Arc<Requests>,
    pub shows_notices: bool,
    pub locations: Locations,
}

pub struct Session {
    id: String,
    cwd: PathBuf,
    locations: Locations,
    options: RunOptions,
    configuration: Configuration,
    /// `None` once the daemon has gone. An editor outlives it, so the next prompt connects anew.
    daemon: Option<(Client, Events)>,
    last_seq: Option<u64>,
    updates: Updates,
    questions: Questions,
    /// What the session was waiting on when it was joined.
    unasked: Vec<Approval>,
    /// The editor's own runs that have not ended, oldest first.
    turns: Vec<Turn>,
    is_own_run: bool,
    last_stop: Option<StopReason>,
}

struct Turn {
    request: RequestId,
    run_id: String,
    is_cancelled: bool,
}

impl Session {
    pub async fn open(
        editor: Editor,
        id: acp::SessionId,
        options: RunOptions,
        past: Past,
    ) -> Result<Self> {
        let client = Client::connect_or_start(&editor.locations).await?;
        let api::SessionInfo { session_id, cwd, .. } =
            client.call(Get { session_id: id.to_string() }).await?;
        // Broken settings must not hide a session; a prompt will name the fault.
        let config = Config { cwd: cwd.clone(), env: options.env.clone() };
        let configuration = client.call(config).await.unwrap_or_default();
        let mut session = Self {
            id: session_id,
            updates: Updates::new(id.clone(), cwd.clone(), editor.shows_notices),
            questions: Questions::new(id, editor.requests),
            cwd,
            locations: editor.locations,
            options,
            configuration,
            daemon: None,
            last_seq: (past == Past::Replay).then_some(0),
            unasked: Vec::new(),
            turns: Vec::new(),
            is_own_run: false,
            last_stop: None,
        };
        session.catch_up(client).await?;
        Ok(session)
    }

    pub fn mode(&self) -> Mode {
        self.options.mode.unwrap_or(self.configuration.mode)
    }

    /// Shows the stored events after `last_seq`, without the notices and questions of their day.
    async fn catch_up(&mut self, client: Client) -> Result<()> {
        let (after, last) = (self.last_seq, self.last_seq.is_none().then_some(0));
        let subscribe =
            Subscribe { session_id: self.id.clone(), after, last, ..Subscribe::default() };
        let mut events = client.subscribe(subscribe).await?;
        loop {
            let Received { event, seq, .. } = events.next().await?;
            self.last_seq = seq.or(self.last_seq);
            match event {
                Event::Notice { .. } => {}
                Event::CaughtUp { .. } => break self.updates.show(event),
                event => self.updates.show(event),
            }
        }
        self.unasked = client.call(Get { session_id: self.id.clone() }).await?.questions;
        self.daemon = Some((client, events));
        Ok(())
    }

    pub async fn serve(mut self, mut commands: mpsc::UnboundedReceiver<Command>) {
        self.updates.offer_commands(&self.configuration);
        loop {
            std::mem::take(&mut self.unasked).into_iter().for_each(|approval| self.ask(approval));
            let next_event = async {
                match &mut self.daemon {
                    Some((_, events)) => events.next().await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                command = commands.recv() => match command {
                    Some(Command::Prompt(request, input)) => self.prompt(request, input).await,
                    Some(Command::Cancel) => self.cancel().await,
                    Some(Command::SetMode(mode)) => self.options.mode = Some(mode),
                    None => break,
                },
                (topic, answer) = self.questions.answered() => self.settle(topic, answer).await,
                received = next_event => match received {
                    Ok(received) => self.follow(received),
                    Err(error) => self.lose_daemon(&error),
                },
            }
        }
        // Closing the connection cancels their runs.
        self.turns.iter().for_each(|turn| end_turn(&turn.request, Ok(acp::StopReason::Cancelled)));
        self.withdraw_trust_questions();
    }

    async fn call<M: api::Method>(&mut self, params: M) -> Result<M::Reply> {
        if self.daemon.is_none() {
            self.catch_up(Client::connect_or_start(&self.locations).await?).await?;
        }
        self.daemon.as_ref().expect("it has just connected").0.call(params).await
    }

    fn lose_daemon(&mut self, error: &anyhow::Error) {
        self.daemon = None;
        self.questions.withdraw(|topic| matches!(topic, Topic::Call { .. }));
        self.turns.drain(..).for_each(|turn| end_turn(&turn.request, Err(anyhow!("{error:#}"))));
    }

    async fn prompt(&mut self, request: RequestId, input: Input) {
        // The mode that the editor shows, even if the settings have changed since.
        let options = RunOptions { mode: Some(self.mode()), ..self.options.clone() };
        let session_id = self.id.clone();
        let (first_word, rest) =
            input.text.split_once(char::is_whitespace).unwrap_or((&input.text, ""));
        let accepted = if first_word.strip_prefix('/') == Some(COMPACT)
            && !has_own_compact(&self.configuration)
        {
            let focus = Some(rest.trim().to_owned()).filter(|focus| !focus.is_empty());
            self.call(Compact { session_id, focus, options }).await
        } else {
            let Input { text, images } = input.clone();
            self.call(Prompt { session_id, text, images, steer: false, options }).await
        };
        match accepted {
            Ok(run) => self.turns.push(Turn { request, run_id: run.run_id, is_cancelled: false }),
            Err(refusal) if ErrorCode::of(&refusal) == ErrorCode::Untrusted => {
                match self
                    .call(Trust {
                        cwd: self.cwd.clone(),
                        env: self.options.env.clone(),
                        ..Trust::default()
                    })
                    .await
                {
                    Ok(status) => {
                        let call = questions::trust_call(&request, &status);
                        self.updates.send(SessionUpdate::ToolCall(call.clone()));
                        let topic =
                            Topic::Trust { digest: status.digest, prompt: request, input, refusal };
                        self.questions.ask_about_trust(topic, call);
                    }
                    Err(_) => end_turn(&request, Err(refusal)),
                }
            }
            Err(error) => end_turn(&request, Err(error)),
        }
    }

    /// Cancels the editor's own runs or, if it has none, the one that it is watching.
    async fn cancel(&mut self) {
        if self.withdraw_trust_questions() && self.turns.is_empty() {
            return;
        }
        self.turns.iter_mut().for_each(|turn| turn.is_cancelled = true);
        // The last first, so that none gets to start.
        let mut runs: Vec<_> =
            self.turns.iter().rev().map(|turn| Some(turn.run_id.clone())).collect();
        if runs.is_empty() && !self.is_own_run {
            runs.push(None);
        }
        for run_id in runs {
            // A daemon that is gone has no runs, and the events will say so.
            let _ = self.call(Cancel { session_id: self.id.clone(), run_id }).await;
        }
    }

    /// Returns whether there were any.
    fn withdraw_trust_questions(&mut self) -> bool {
        let topics = self.questions.withdraw(|topic| matches!(topic, Topic::Trust { .. }));
        for topic in &topics {
            if let Topic::Trust { digest, prompt, .. } = topic {
                self.close_trust_call(prompt, digest, ToolCallStatus::Failed);
                end_turn(prompt, Ok(acp::StopReason::Cancelled));
            }
        }
        !topics.is_empty()
    }

    fn close_trust_call(&self, prompt: &RequestId, digest: &str, status: ToolCallStatus) {
        let fields = acp::ToolCallUpdateFields::new().status(status);
        let update = acp::ToolCallUpdate::new(questions::trust_call_id(prompt, digest), fields);
        self.updates.send(SessionUpdate::ToolCallUpdate(update));
    }

    fn ask(&mut self, approval: Approval) {
        let call = self.updates.calls.asked_about(&approval);
        self.questions.ask_about_call(approval, call);
    }

    async fn settle(&mut self, topic: Topic, answer: Answer) {
        match topic {
            Topic::Call { approval_id } => {
                let decision = match answer {
                    Answer::Chosen(decision) => decision,
                    // The client that started the run can still answer.
                    _ if !self.is_own_run => return,
                    Answer::Cancelled => return self.cancel().await,
                    Answer::Unusable => Decision::Deny,
                };
                // If another client was first, its answer stands.
                let _ = self
                    .call(api::Answer { session_id: self.id.clone(), approval_id, decision })
                    .await;
            }
            Topic::Trust { digest, prompt, input, refusal } => {
                let is_granted = matches!(answer, Answer::Chosen(Decision::Always));
                let status =
                    if is_granted { ToolCallStatus::Completed } else { ToolCallStatus::Failed };
                self.close_trust_call(&prompt, &digest, status);
                let grant = Trust {
                    cwd: self.cwd.clone(),
                    grant: Some(digest),
                    revoke: false,
                    env: self.options.env.clone(),
                };
                match answer {
                    _ if is_granted => match self.call(grant).await {
                        Ok(_) => self.prompt(prompt, input).await,
                        Err(error) => end_turn(&prompt, Err(error)),
                    },
                    Answer::Cancelled => end_turn(&prompt, Ok(acp::StopReason::Cancelled)),
                    _ => end_turn(&prompt, Err(refusal)),
                }
            }
        }
    }

    fn follow(&mut self, Received { event, seq, .. }: Received) {
        self.last_seq = seq.or(self.last_seq);
        match &event {
            Event::RunStarted(run) => {
                self.is_own_run = self.turns.iter().any(|turn| turn.run_id == run.run_id);
                self.last_stop = None;
            }
            // The editor shows what it sent.
            Event::UserMessage(message) if self.is_own_run && message.source == Source::Prompt => {
                return;
            }
            Event::AssistantMessage(message) => self.last_stop = Some(message.stop_reason.clone()),
            Event::ApprovalRequested(approval) => self.ask(approval.clone()),
            Event::ApprovalResolved { approval_id: resolved, .. } => {
                self.questions.withdraw(|topic| topic.is_approval(resolved));
            }
            Event::RunFinished(end) => self.finish(end),
            _ => {}
        }
        self.updates.show(event);
    }

    fn finish(&mut self, end: &RunFinished) {
        let Some(place) = self.turns.iter().position(|turn| turn.run_id == end.run_id) else {
            let error = end.error.as_ref();
            return error
                .into_iter()
                .for_each(|error| self.updates.notice(&format!("No answer: {error}")));
        };
        let turn = self.turns.remove(place);
        let outcome = match (end.status, &self.last_stop) {
            _ if turn.is_cancelled => Ok(acp::StopReason::Cancelled),
            (Status::Cancelled, _) => Ok(acp::StopReason::Cancelled),
            (Status::Done, _) => Ok(acp::StopReason::EndTurn),
            (Status::Error, Some(StopReason::Refusal)) => Ok(acp::StopReason::Refusal),
            (Status::Error, Some(StopReason::MaxTokens)) => Ok(acp::StopReason::MaxTokens),
            (Status::Error, _) if Some(end.turns) >= self.options.max_turns => {
                Ok(acp::StopReason::MaxTurnRequests)
            }
            _ => Err(anyhow!(end.error.clone().unwrap_or_default())),
        };
        end_turn(&turn.request, outcome);
    }
}

fn end_turn(request: &RequestId, outcome: Result<acp::StopReason>) {
    wire::respond(request, outcome.map(acp::PromptResponse::new));
}
