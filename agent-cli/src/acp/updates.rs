//! A session's events as `session/update` notifications.

use std::path::PathBuf;

use agent_client_protocol_schema::v1::{
    AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, ContentBlock, ContentChunk,
    ImageContent, Notice, NoticeSeverity, SessionId, SessionNotification, SessionUpdate,
    ToolCallUpdate, UnstructuredCommandInput, UsageUpdate,
};
use protocol::{
    AssistantMessage, Block, Event, Source, UserMessage,
    api::{Configuration, SessionState},
    text_of,
};

use super::{calls::Calls, stream::Stream, wire};
use crate::transcript::markdown::quoted;

pub const COMPACT: &str = "compact";

/// A command of the user's hides the built-in one.
pub fn has_own_compact(configuration: &Configuration) -> bool {
    configuration.slash_commands().iter().any(|command| command.name == COMPACT)
}

pub struct Updates {
    pub id: SessionId,
    pub calls: Calls,
    shows_notices: bool,
    text: Stream,
    reasoning: Stream,
    /// The start of the reply that is being streamed was missed, so its deltas are no use.
    joined_midway: bool,
    context_window: Option<u64>,
}

impl Updates {
    pub fn new(id: SessionId, cwd: PathBuf, shows_notices: bool) -> Self {
        Self {
            id,
            calls: Calls::new(cwd),
            shows_notices,
            text: Stream::default(),
            reasoning: Stream::default(),
            joined_midway: false,
            context_window: None,
        }
    }

    pub fn send(&self, update: SessionUpdate) {
        wire::notify("session/update", SessionNotification::new(self.id.clone(), update));
    }

    pub fn show(&mut self, event: Event) {
        if matches!(event, Event::RunStarted(_) | Event::AssistantMessage(_) | Event::ToolResult(_))
        {
            self.joined_midway = false;
        }
        match event {
            Event::CaughtUp { state, .. } => self.joined_midway = state == SessionState::Running,
            Event::RunStarted(run) => {
                self.context_window = run.context_window;
                (self.text, self.reasoning) = Default::default();
            }
            Event::UserMessage(message) => self.show_user(message),
            Event::TextDelta { text } if !self.joined_midway => {
                let text = self.text.delta(&text);
                self.chunk(SessionUpdate::AgentMessageChunk, text);
            }
            Event::ReasoningDelta { text } if !self.joined_midway => {
                let text = self.reasoning.delta(&text);
                self.chunk(SessionUpdate::AgentThoughtChunk, text);
            }
            Event::Retrying { reason, .. } => {
                self.text.retry();
                self.reasoning.retry();
                // As text, it would land in the middle of the reply.
                if self.shows_notices {
                    self.notice(&format!("Trying again: {reason}"));
                }
            }
            Event::AssistantMessage(ref message) => {
                self.show_reply(message);
                self.show_calls("", event);
            }
            Event::Notice { text } => self.notice(&text),
            Event::Compacted { .. } => self.notice("Older turns were summarised."),
            event => self.show_calls("", event),
        }
    }

    pub fn notice(&self, text: &str) {
        match self.shows_notices {
            true => self.send(SessionUpdate::Notice(Notice::new(NoticeSeverity::Warning, text))),
            false => {
                self.chunk(SessionUpdate::AgentMessageChunk, format!("\n{}\n\n", quoted(text)))
            }
        }
    }

    pub fn offer_commands(&self, configuration: &Configuration) {
        let command = |name: &str, description: &str, hint: Option<&str>| {
            let input = hint.map(UnstructuredCommandInput::new);
            AvailableCommand::new(name, description)
                .input(input.map(AvailableCommandInput::Unstructured))
        };
        let own = configuration.slash_commands().into_iter();
        let own = own.map(|one| command(&one.name, &one.description, one.argument_hint.as_deref()));
        let compact = command(COMPACT, "Summarise the conversation", Some("what to dwell on"));
        let commands = AvailableCommandsUpdate::new(
            own.chain((!has_own_compact(configuration)).then_some(compact)).collect(),
        );
        self.send(SessionUpdate::AvailableCommandsUpdate(commands));
    }

    fn chunk(&self, kind: fn(ContentChunk) -> SessionUpdate, text: String) {
        if !text.is_empty() {
            self.send(kind(ContentChunk::new(text.into())));
        }
    }

    fn show_user(&self, message: UserMessage) {
        let text = match message.source {
            Source::Prompt | Source::Steering => message.as_typed(),
            Source::Shell => &message.text,
            Source::System => return,
        };
        self.chunk(SessionUpdate::UserMessageChunk, text.to_owned());
        for image in message.images {
            let image = ContentBlock::Image(ImageContent::new(image.data, image.media_type));
            self.send(SessionUpdate::UserMessageChunk(ContentChunk::new(image)));
        }
    }

    fn show_reply(&mut self, message: &AssistantMessage) {
        let reasoning: Vec<_> = message.content.iter().filter_map(Block::as_reasoning).collect();
        let reasoning = self.reasoning.finish(&reasoning.join("\n"));
        self.chunk(SessionUpdate::AgentThoughtChunk, reasoning);
        let text = self.text.finish(&text_of(&message.content));
        self.chunk(SessionUpdate::AgentMessageChunk, text);
        if let Some(size) = self.context_window {
            let used = message.usage.input_tokens.saturating_add(message.usage.output_tokens);
            self.send(SessionUpdate::UsageUpdate(UsageUpdate::new(used, size)));
        }
    }

    /// Of a subagent, the editor sees the calls and not the words.
    fn show_calls(&mut self, parents: &str, event: Event) {
        let update: Option<ToolCallUpdate> = match event {
            Event::AssistantMessage(message) => {
                for call in message.content.iter().filter_map(Block::as_call) {
                    let call = self.calls.announce(parents, &call.id, &call.name, &call.input);
                    self.send(SessionUpdate::ToolCall(call));
                }
                None
            }
            Event::ToolStarted { tool_use_id, .. } => self.calls.started(parents, &tool_use_id),
            Event::ToolOutput { tool_use_id, text } => {
                self.calls.output(parents, &tool_use_id, &text)
            }
            Event::ToolResult(result) => self.calls.ended(parents, result),
            Event::SubagentEvent { tool_use_id, event } => {
                return self.show_calls(&format!("{parents}/{tool_use_id}"), *event);
            }
            _ => None,
        };
        if let Some(update) = update {
            self.send(SessionUpdate::ToolCallUpdate(update));
        }
    }
}
