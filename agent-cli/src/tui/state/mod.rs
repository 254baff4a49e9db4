//! What the UI knows of a session: a pure fold over its events, with no clock, terminal or width.
//! Whatever is finished leaves the fold as an [`Entry`], so the state stays small.

mod calls;
mod reply;
#[cfg(test)]
mod tests;

use protocol::{
    Approval, Decision, Event, RunFinished, RunStarted, Source, Usage, UserMessage,
    api::{SessionState, Totals},
};

pub use calls::{Call, Calls};
pub use reply::Reply;

/// A finished piece of the transcript.
#[derive(Debug, PartialEq)]
pub enum Entry {
    User(String),
    /// Whole lines of a reply's Markdown.
    Text(String),
    TextEnd,
    /// Whole lines of reasoning.
    Reasoning(String),
    Call(Box<Call>),
    Shell {
        command: String,
        output: String,
    },
    Note(String),
    Warning(String),
    Error(String),
    RunEnd(RunFinished),
}

#[derive(Default)]
pub struct State {
    /// The run that is going, or else the last that had a model.
    pub last_run: Option<RunStarted>,
    pub is_running: bool,
    /// Unknown if the run began before the replay did.
    run_id: Option<String>,
    pub is_compacting: bool,
    pub has_caught_up: bool,
    pub reply: Reply,
    pub calls: Calls,
    /// Open questions, oldest first.
    pub questions: Vec<Approval>,
    /// Steering that the model has not read yet.
    pub steering: Vec<String>,
    /// The size of the conversation at the last reply.
    pub context_tokens: Option<u64>,
    pub clients: usize,
    finished_runs: Spent,
    this_run: Spent,
}

#[derive(Default, Clone, Copy)]
pub struct Spent {
    pub turns: u64,
    pub usage: Usage,
}

impl Spent {
    fn add(&mut self, turns: u64, usage: Usage) {
        self.turns += turns;
        self.usage += usage;
    }
}

impl State {
    /// `questions` may have been asked before the first event that is replayed.
    pub fn new(questions: Vec<Approval>) -> Self {
        Self { questions, ..Self::default() }
    }

    pub fn apply(&mut self, event: Event, finished: &mut Vec<Entry>) {
        self.count(&event);
        match event {
            Event::RunStarted(run) => {
                (self.is_running, self.run_id) = (true, Some(run.run_id.clone()));
                self.last_run =
                    Some(run).filter(|run| run.model.is_some()).or(self.last_run.take());
            }
            Event::UserMessage(message) => self.hear(message, finished),
            Event::SteeringQueued { text } => self.steering.push(text),
            Event::TextDelta { text } => self.reply.add_text(&text, finished),
            Event::ReasoningDelta { text } => self.reply.add_reasoning(&text, finished),
            Event::AssistantMessage(message) => {
                let Usage { input_tokens, output_tokens, .. } = message.usage;
                self.context_tokens = Some(input_tokens.saturating_add(output_tokens));
                self.is_compacting = false;
                self.reply.complete(&message.content, finished);
                self.calls.apply(Event::AssistantMessage(message));
            }
            Event::Retrying { delay_ms, reason, .. } => {
                let was_shown = self.reply.discard(finished);
                let void = if was_shown { "; the reply above starts over" } else { "" };
                let seconds = delay_ms as f64 / 1e3;
                finished
                    .push(Entry::Warning(format!("Retrying in {seconds:.1} s{void}: {reason}")));
            }
            Event::ApprovalRequested(question) => {
                if !self.questions.contains(&question) {
                    self.questions.push(question);
                }
            }
            Event::ApprovalResolved { approval_id, decision } => {
                let answered =
                    self.questions.extract_if(.., |open| open.approval_id == approval_id);
                let saved = answered.filter(|_| decision == Decision::Always);
                let rules =
                    saved.flat_map(|question| question.rules).collect::<Vec<_>>().join(", ");
                if !rules.is_empty() {
                    finished.push(Entry::Note(format!("Allowed from now on: {rules}")));
                }
            }
            Event::Compacting => self.is_compacting = true,
            Event::Compacted { .. } => {
                (self.is_compacting, self.context_tokens) = (false, None);
                finished.push(Entry::Note("Older turns were summarised.".into()));
            }
            Event::Notice { text } => finished.push(Entry::Warning(text)),
            Event::RunFinished(end) => {
                // A queued run can end without having started.
                if self.run_id.as_ref().is_none_or(|going| *going == end.run_id) {
                    self.stop(finished);
                }
                finished.push(Entry::RunEnd(end));
            }
            Event::ClientsChanged { clients } => self.clients = clients,
            Event::CaughtUp { state, clients } => {
                (self.has_caught_up, self.clients) = (true, clients);
                self.is_running = state != SessionState::Idle;
                // While a call runs, no reply streams.
                self.reply.set_midway(self.is_running && self.calls.is_empty());
            }
            event => finished.extend(self.calls.apply(event).map(|call| Entry::Call(call.into()))),
        }
    }

    /// Ends all that is live, because the run ended or the daemon is gone.
    pub fn stop(&mut self, finished: &mut Vec<Entry>) {
        self.reply.cut_short(finished);
        (self.is_running, self.is_compacting, self.run_id) = (false, false, None);
        self.calls = Calls::default();
        self.questions.clear();
        self.steering.clear();
    }

    /// Takes in what happened before the first event that was replayed.
    pub fn add_earlier(&mut self, earlier: Totals) {
        self.finished_runs.add(earlier.turns, earlier.usage);
        self.last_run = self.last_run.take().or(earlier.last_run);
    }

    /// The run that is going, unless it is a shell command.
    pub fn going(&self) -> Option<&RunStarted> {
        let is_going = |run: &&RunStarted| self.run_id.as_ref().is_none_or(|id| *id == run.run_id);
        self.last_run.as_ref().filter(|_| self.is_running).filter(is_going)
    }

    pub fn spent(&self) -> Spent {
        let mut spent = self.finished_runs;
        spent.add(self.this_run.turns, self.this_run.usage);
        spent
    }

    /// Replies give an estimate, which the end of their run replaces with the bill.
    fn count(&mut self, event: &Event) {
        match event {
            Event::AssistantMessage(message) => self.this_run.add(1, message.usage),
            Event::SubagentEvent { event, .. } if !matches!(**event, Event::RunFinished(_)) => {
                self.count(event);
            }
            Event::RunFinished(end) => {
                self.finished_runs.add(end.turns, end.usage);
                self.this_run = Spent::default();
            }
            _ => {}
        }
    }

    fn hear(&mut self, message: UserMessage, finished: &mut Vec<Entry>) {
        // The next delta is the first of its reply.
        self.reply.cut_short(finished);
        let typed = message.as_typed();
        finished.push(match message.source {
            Source::Prompt => Entry::User(typed.into()),
            Source::Steering => {
                self.steering.drain(..self.steering.len().min(1));
                Entry::User(typed.into())
            }
            Source::Shell => {
                let command = typed.strip_prefix('!').unwrap_or(typed);
                let after = message.text.split_once(&format!("$ {command}\n"));
                let output = after.map_or(&*message.text, |(_, output)| output);
                Entry::Shell { command: command.into(), output: output.into() }
            }
            Source::System => Entry::Note(message.text),
        });
    }
}
