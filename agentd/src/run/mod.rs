//! The loop: ask the model, run its calls, and repeat until it answers.

mod bill;
mod command;
mod compaction;
mod lifecycle;
mod prompt;
mod setup;
mod stop;
mod subagent;
mod system;
mod turn;

use std::sync::{Arc, atomic::AtomicU32};

use anyhow::{Result, bail, ensure};
use protocol::{Block, Event, Source, StopReason, ToolResult, ToolUse, UserMessage, text_of};

pub use lifecycle::{Run, Work};
pub use setup::tool_names;

use crate::{
    pipeline::Pipeline,
    provider::{Model, Preamble},
    session::Session,
};
use bill::Bill;

const MAX_CUT_OFFS_IN_A_ROW: u32 = 3;
const CALL_CUT_OFF: &str = "This call never ran: your reply was cut off by the output limit. \
                            Do the work in smaller steps.";
const TEXT_CUT_OFF: &str = "Your reply was cut off by the output limit. Go on from where it ends.";

/// One loop on one session. A subagent is another, on a child session.
pub struct Agent {
    model: Model,
    preamble: Arc<Preamble>,
    pipeline: Pipeline,
    bill: Arc<Bill>,
    /// How often it had an answer and was told to go on.
    sent_back: AtomicU32,
}

impl Agent {
    /// Takes the conversation, which ends with a prompt, to an answer.
    async fn answer(&self) -> Result<String> {
        let mut cut_offs = 0;
        let mut answer = String::new();
        loop {
            let reply = self.next_reply().await?;
            let calls: Vec<_> = reply.content.iter().filter_map(Block::as_call).cloned().collect();
            answer += &text_of(&reply.content);
            match reply.stop_reason {
                StopReason::MaxTokens => {
                    cut_offs += 1;
                    ensure!(
                        cut_offs < MAX_CUT_OFFS_IN_A_ROW,
                        "{cut_offs} replies in a row were cut off by the output limit; \
                         raise the provider's max_tokens"
                    );
                    if calls.is_empty() {
                        self.tell(TEXT_CUT_OFF)?;
                        continue;
                    }
                    self.refuse(&calls, CALL_CUT_OFF)?;
                }
                StopReason::Refusal => bail!("the model refused to go on. {answer}"),
                StopReason::ToolUse if !calls.is_empty() => {
                    cut_offs = 0;
                    self.pipeline.run_all(&calls).await?;
                }
                _ => {
                    cut_offs = 0;
                    self.refuse(&calls, "This call never ran: your reply ended the turn.")?;
                    if self.may_stop(&answer).await? {
                        return Ok(answer);
                    }
                }
            }
            answer.clear();
        }
    }

    fn tell(&self, text: &str) -> Result<()> {
        self.session().record(Event::UserMessage(UserMessage::new(Source::System, text))).map(drop)
    }

    fn refuse(&self, calls: &[ToolUse], reason: &str) -> Result<()> {
        let mut results =
            calls.iter().map(|call| Event::ToolResult(ToolResult::error(call, reason)));
        results.try_for_each(|result| self.session().record(result).map(drop))
    }

    fn session(&self) -> &Session {
        &self.pipeline.context.session
    }
}
