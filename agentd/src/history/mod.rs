//! The fold from a session's events to the conversation that its model sees. Whatever the
//! events, that conversation is a valid request: every call is followed by its result.

#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, VecDeque},
    path::PathBuf,
    sync::Arc,
};

use protocol::{
    AssistantMessage, Block, Event, RunFinished, Source, ToolResult, ToolUse, Usage, UserMessage,
};

use crate::conversation::{BYTES_PER_TOKEN, Message};

/// No tokeniser does better on a whole conversation.
const MAX_BYTES_PER_TOKEN: u64 = 16;

const NEVER_RAN: &str = "This call never ran: the run ended before it started.";
const INTERRUPTED: &str =
    "This call was interrupted while it ran. It may have had effects: check before you repeat it.";

#[derive(Debug, Default, PartialEq)]
pub struct History {
    pub messages: Vec<Arc<Message>>,
    /// Whether the first message is a summary of earlier ones.
    pub is_compacted: bool,
    /// The latest prompt and the steering after it, each with its place in `messages` if it is
    /// still there.
    pub requests: Vec<(String, Option<usize>)>,
    /// Steering that the model has not been given yet.
    pub steering: VecDeque<String>,
    /// The version at which this session last read or wrote each file.
    pub files: BTreeMap<PathBuf, String>,
    /// The digest of the model, system prompt and tools in use.
    pub prefix: Option<String>,
    /// The conversation's size as the provider last reported it, plus a guess at what came since.
    pub tokens: u64,
    /// The first size reported after a compaction: what another could not go below.
    pub compacted_tokens: Option<u64>,
    pub open_run: Option<OpenRun>,
    pub open_questions: Vec<String>,
    /// The seqs of the events that could not be read.
    pub damaged: Vec<u64>,
    /// The weight of the prompts and results, which every provider is sent whole.
    input_bytes: u64,
    /// The calls of the last reply, until all have a result.
    calls: Vec<Call>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct OpenRun {
    pub id: String,
    pub turns: u64,
    pub usage: Usage,
}

impl OpenRun {
    /// Its end, with as much of the bill as the log shows.
    pub fn interrupted(&self, reason: &str) -> RunFinished {
        let end = RunFinished::without_answer(&self.id, protocol::Status::Interrupted, reason);
        RunFinished { turns: self.turns, usage: self.usage, ..end }
    }
}

#[derive(Debug, PartialEq)]
struct Call {
    call: ToolUse,
    /// The seq of its `tool_started`.
    started: Option<u64>,
    result: Option<ToolResult>,
}

impl Call {
    fn closing_result(&self) -> ToolResult {
        ToolResult::error(&self.call, if self.started.is_some() { INTERRUPTED } else { NEVER_RAN })
    }
}

impl History {
    pub fn apply(&mut self, seq: u64, event: Event) {
        match event {
            Event::RunStarted(run) => {
                self.open_run = Some(OpenRun { id: run.run_id, ..OpenRun::default() });
            }
            Event::RunFinished(_) => {
                self.close_calls();
                self.open_run = None;
            }
            Event::UserMessage(message) => self.add_user(message),
            Event::SteeringQueued { text } => self.steering.push_back(text),
            Event::AssistantMessage(message) => self.add_reply(message),
            Event::ToolStarted { tool_use_id, .. } => {
                let mut waiting = self.calls.iter_mut().filter(|call| call.result.is_none());
                if let Some(call) =
                    waiting.find(|c| c.call.id == tool_use_id && c.started.is_none())
                {
                    call.started = Some(seq);
                }
            }
            Event::ToolResult(result) => self.add_result(result),
            Event::ApprovalRequested(approval) => self.open_questions.push(approval.approval_id),
            Event::ApprovalResolved { approval_id, .. } => {
                self.open_questions.retain(|open| *open != approval_id);
            }
            Event::PrefixChanged { digest } => {
                self.prefix = Some(digest);
                self.void_reasoning();
            }
            Event::Compacted { summary, kept } => self.compact(summary, kept),
            Event::Notice { .. } if event == Event::damaged(seq) => self.damaged.push(seq),
            _ => {}
        }
    }

    /// For each call without a result: the result that closes it, and the seq at which it started.
    pub fn unfinished_calls(&self) -> Vec<(ToolResult, Option<u64>)> {
        let unfinished = self.calls.iter().filter(|call| call.result.is_none());
        unfinished.map(|call| (call.closing_result(), call.started)).collect()
    }

    fn push(&mut self, message: Message) {
        self.count(&message);
        self.messages.push(Arc::new(message));
    }

    fn count(&mut self, message: &Message) {
        let weight = message.weight() as u64;
        self.tokens = self.tokens.saturating_add(weight / BYTES_PER_TOKEN);
        if !matches!(message, Message::Assistant { .. }) {
            self.input_bytes += weight;
        }
    }

    fn add_user(&mut self, message: UserMessage) {
        self.close_calls();
        match message.source {
            Source::Prompt => self.requests.clear(),
            Source::Steering => drop(self.steering.pop_front()),
            Source::Shell | Source::System => {}
        }
        if matches!(message.source, Source::Prompt | Source::Steering) {
            self.requests.push((message.text.clone(), Some(self.messages.len())));
        }
        self.push(Message::User { text: message.text, images: message.images });
    }

    fn add_reply(&mut self, reply: AssistantMessage) {
        self.close_calls();
        let AssistantMessage { mut content, model, usage, .. } = reply;
        // Providers reject an empty block, and a message with nothing but reasoning.
        content.retain(|block| block.as_text().is_none_or(|text| !text.trim().is_empty()));
        let calls = content.iter().filter_map(Block::as_call).map(|call| {
            let call =
                ToolUse { id: call.id.clone(), name: call.name.clone(), ..Default::default() };
            Call { call, started: None, result: None }
        });
        self.calls = calls.collect();
        if content.iter().any(|block| !matches!(block, Block::Other(_))) {
            self.push(Message::Assistant { content, model, stale: false });
        }
        // Some servers count nothing, or only what they had not cached.
        if usage.input_tokens > self.input_bytes / MAX_BYTES_PER_TOKEN {
            self.tokens = usage.input_tokens.saturating_add(usage.output_tokens);
        }
        if self.is_compacted {
            self.compacted_tokens.get_or_insert(self.tokens);
        }
        if let Some(run) = &mut self.open_run {
            run.turns += 1;
            run.usage += usage;
        }
    }

    fn add_result(&mut self, mut result: ToolResult) {
        let mut waiting = self.calls.iter_mut().filter(|call| call.result.is_none());
        let Some(call) = waiting.find(|call| call.call.id == result.tool_use_id) else { return };
        self.files.extend(result.file.take().map(|file| (file.path, file.version)));
        call.result = Some(result);
        if self.calls.iter().all(|call| call.result.is_some()) {
            self.close_calls();
        }
    }

    /// A result is missing here only if its event is damaged.
    fn close_calls(&mut self) {
        let close = |mut call: Call| call.result.take().unwrap_or_else(|| call.closing_result());
        let results: Vec<_> = self.calls.drain(..).map(close).collect();
        if !results.is_empty() {
            self.push(Message::Results(results));
        }
    }

    fn void_reasoning(&mut self) {
        for message in &mut self.messages {
            if matches!(**message, Message::Assistant { stale: false, .. })
                && let Message::Assistant { stale, .. } = Arc::make_mut(message)
            {
                *stale = true;
            }
        }
    }

    fn compact(&mut self, summary: String, kept: usize) {
        self.close_calls();
        let mut cut = self.messages.len().saturating_sub(kept);
        if self.messages.get(cut).is_some_and(|message| matches!(**message, Message::Results(_))) {
            cut += 1;
        }
        self.messages.splice(..cut, [Arc::new(Message::user(summary))]);
        for (_, place) in &mut self.requests {
            *place = place.and_then(|place| Some(place.checked_sub(cut)? + 1));
        }
        self.void_reasoning();
        (self.tokens, self.input_bytes) = (0, 0);
        self.messages.clone().iter().for_each(|message| self.count(message));
        self.is_compacted = true;
        self.compacted_tokens = None;
    }
}
