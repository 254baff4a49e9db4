//! From what the user typed to the message that the model reads: commands, then hooks.

use anyhow::{Result, bail, ensure};
use protocol::{Event, Image, Source, UserMessage};
use serde_json::json;

use super::{Agent, command};
use crate::{
    hooks::{
        Event::{SessionStart, UserPromptSubmit},
        Subject,
    },
    text,
};

impl Agent {
    /// Adds the user's prompt to the conversation.
    pub(super) async fn submit(&self, typed: String, images: Vec<Image>) -> Result<()> {
        let session = self.session();
        let is_resumed = session.history(|history| !history.messages.is_empty());
        let mut greetings = Vec::new();
        if session.mark_prompted() || !is_resumed {
            let source = if is_resumed { "resume" } else { "startup" };
            let details = || json!({"source": source});
            greetings =
                self.pipeline.fire(SessionStart, Subject::Name(source), &details).await?.additions;
        }
        let text = self.compose(&typed, greetings).await?;
        let message = UserMessage { images, ..message(Source::Prompt, text, typed) };
        session.record(Event::UserMessage(message)).map(drop)
    }

    /// Moves the steering that has come into the conversation. Bad steering does not end the run.
    pub(super) async fn deliver_steering(&self) -> Result<()> {
        let session = self.session();
        while let Some(typed) = session.next_steering() {
            let text = match self.compose(&typed, Vec::new()).await {
                Ok(text) => text,
                // The end of the run keeps the text, for the next one to read.
                Err(error) if self.pipeline.context.cancel.is_cancelled() => return Err(error),
                Err(error) => {
                    session.notice(format!("a message was not passed on: {error:#}"))?;
                    "(A message from the user was withheld. Go on as before.)".into()
                }
            };
            session.record(Event::UserMessage(message(Source::Steering, text, typed)))?;
        }
        Ok(())
    }

    async fn compose(&self, typed: &str, additions: Vec<String>) -> Result<String> {
        let context = &self.pipeline.context;
        let invocation = command::find(&context.scope.catalog, typed)?;
        // Before the command is expanded, since that can run programs.
        let details = || json!({"prompt": typed});
        let verdict = self.pipeline.fire(UserPromptSubmit, Subject::None, &details).await?;
        ensure!(!context.cancel.is_cancelled(), "the run was cancelled");
        self.pipeline.ensure_not_halted()?;
        if let Some(reason) = verdict.block {
            bail!("a hook refused the prompt: {reason}");
        }
        let mut text = match invocation {
            Some(invocation) => invocation.expand(context).await?,
            None => typed.to_owned(),
        };
        for addition in additions.iter().chain(&verdict.additions) {
            text::append_line(&mut text, addition);
        }
        Ok(text)
    }
}

fn message(source: Source, text: String, typed: String) -> UserMessage {
    UserMessage { typed: (typed != text).then_some(typed), ..UserMessage::new(source, text) }
}
