//! One model call, with what must hold around it: the bill, the cancel, and a request that fits.

use anyhow::{Context, Result};
use protocol::{AssistantMessage, Event, digest};

use super::{Agent, compaction::Keep};
use crate::provider::{Failure, Progress, Request};

impl Agent {
    /// Asks the model for its next reply, and stores it.
    pub(super) async fn next_reply(&self) -> Result<AssistantMessage> {
        let session = self.session();
        if self.is_nearly_full() {
            self.compact(Keep::RecentTurns, None).await?;
        }
        let mut ways_to_shrink = [Keep::RecentTurns, Keep::Nothing].into_iter();
        let mut may_drop_reasoning = true;
        loop {
            self.deliver_steering().await?;
            let messages = session.history(|history| history.messages.clone());
            let request = Request { preamble: &self.preamble, messages: &messages };
            match self.call(&request, &|event| self.report(event)).await? {
                Ok(reply) => {
                    session.record(Event::AssistantMessage(reply.clone()))?;
                    return Ok(reply);
                }
                Err(Failure::Overflow(message)) => loop {
                    let keep = ways_to_shrink.next().with_context(|| {
                        format!(
                            "the instructions, tools and prompt do not fit the context window \
                             of {}; shorten them or use a larger model ({message})",
                            self.model.name
                        )
                    })?;
                    if self.compact(keep, None).await? {
                        break;
                    }
                },
                Err(Failure::StaleReasoning(_)) if std::mem::take(&mut may_drop_reasoning) => {
                    session.record(Event::PrefixChanged { digest: self.prefix_digest() })?;
                }
                Err(failure) => return Err(failure.into()),
            }
        }
    }

    /// The outer error ends the run; the inner one may have a remedy.
    pub(super) async fn call(
        &self,
        request: &Request<'_>,
        progress: Progress<'_>,
    ) -> Result<Result<AssistantMessage, Failure>> {
        let cancel = &self.pipeline.context.cancel;
        self.pipeline.ensure_not_halted()?;
        let turn = self.bill.reserve()?;
        let reply = cancel.run_until_cancelled(self.model.complete(request, progress)).await;
        Ok(reply.context("the run was cancelled")?.inspect(|reply| turn.pay(reply.usage)))
    }

    /// Passes on what the provider says during a call.
    pub(super) fn report(&self, event: Event) {
        match event {
            // If this cannot be saved, neither can the reply, and that ends the run.
            Event::Notice { text } => drop(self.session().notice(text)),
            progress => self.session().announce(progress),
        }
    }

    /// Records a change to what comes before the messages of a request.
    pub(super) fn note_prefix(&self) -> Result<()> {
        let digest = self.prefix_digest();
        if self.session().history(|history| history.prefix.as_ref() != Some(&digest)) {
            self.session().record(Event::PrefixChanged { digest })?;
        }
        Ok(())
    }

    fn prefix_digest(&self) -> String {
        let prefix = (&self.model.name, &self.preamble.system, &self.preamble.tools);
        digest(serde_json::to_vec(&prefix).expect("tool definitions are JSON"))
    }
}
