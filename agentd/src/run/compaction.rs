//! Making room in the context window by summarising older turns. The log keeps them.

use std::{fmt::Write, sync::Arc};

use anyhow::{Result, bail};
use protocol::{Block, Event, StopReason, text_of};

use super::Agent;
use crate::{
    conversation::{BYTES_PER_TOKEN, Message},
    history::History,
    provider::{Failure, Request},
    text,
};

const INSTRUCTION: &str = include_str!("compaction.md");
const MAX_FILES_LISTED: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    /// About a fifth of the conversation.
    RecentTurns,
    Nothing,
}

impl Agent {
    pub(super) fn is_nearly_full(&self) -> bool {
        let Some(window) = self.model.context_window else { return false };
        self.session().history(|history| {
            // If the last summary left it nearly full, another right away would only do the same.
            let floor = history.compacted_tokens.map_or(0, |left| left.saturating_add(window / 10));
            history.tokens >= floor.max(window / 5 * 4)
        })
    }

    /// Returns false if there is nothing to summarise.
    pub(super) async fn compact(&self, keep: Keep, focus: Option<&str>) -> Result<bool> {
        let session = self.session();
        let split = session.history(|history| {
            let cut = cut(history, keep, self.window_bytes())?;
            let (older, kept) = history.messages.split_at(cut);
            let tokens = history.tokens.saturating_sub(weight(kept) as u64 / BYTES_PER_TOKEN);
            Some((older.to_vec(), tokens, kept.len()))
        });
        let Some((older, tokens, kept)) = split else { return Ok(false) };
        session.announce(Event::Compacting);
        let summary = self.summarise(&older, tokens, focus).await?;
        let summary = session.history(|history| with_essentials(&summary, history, older.len()));
        session.record(Event::Compacted { summary, kept })?;
        Ok(true)
    }

    fn window_bytes(&self) -> usize {
        self.model.context_window.unwrap_or(u64::MAX).saturating_mul(BYTES_PER_TOKEN) as usize
    }

    /// Asks first with the conversation as it is, which the provider has cached, if its `tokens`
    /// fit; then with ever shorter transcripts of it.
    async fn summarise(
        &self,
        older: &[Arc<Message>],
        tokens: u64,
        focus: Option<&str>,
    ) -> Result<String> {
        let focus = focus.map(|focus| format!("Dwell on this: {focus}")).unwrap_or_default();
        let instruction = Arc::new(Message::user(format!("{INSTRUCTION}{focus}")));
        let bytes = weight(older).min(self.window_bytes());
        // A command cannot report an overflow, and some servers drop the excess without a word.
        let overflows = self.model.context_window.is_some_and(|window| tokens >= window);
        let mut problem = String::new();
        for budget in [None, Some(bytes / 2), Some(bytes / 8)].into_iter().skip(overflows.into()) {
            let mut preamble = self.preamble.clone();
            let mut messages = older.to_vec();
            if let Some(budget) = budget {
                Arc::make_mut(&mut preamble).tools = Arc::default();
                messages = vec![Arc::new(Message::user(transcript(older, budget)))];
            }
            messages.push(instruction.clone());
            let request = Request { preamble: &preamble, messages: &messages };
            let progress = |event| {
                if matches!(event, Event::Retrying { .. } | Event::Notice { .. }) {
                    self.report(event);
                }
            };
            problem = match self.call(&request, &progress).await? {
                Ok(reply) if reply.stop_reason == StopReason::Refusal => "the model refused".into(),
                // The text before a call says what the model would do next, and sums up nothing.
                Ok(reply) if budget.is_none() && reply.stop_reason == StopReason::ToolUse => {
                    "the model called a tool".into()
                }
                Ok(reply) => match text_of(&reply.content) {
                    summary if summary.trim().is_empty() => "the model wrote no summary".into(),
                    summary => return Ok(summary),
                },
                Err(Failure::Overflow(message) | Failure::StaleReasoning(message)) => message,
                Err(failure) => return Err(failure.into()),
            };
        }
        bail!(
            "cannot summarise the conversation to fit the context window: {problem}. \
             The session is intact; resume it with a larger model"
        )
    }
}

fn weight(messages: &[Arc<Message>]) -> usize {
    messages.iter().map(|message| message.weight()).sum()
}

/// How many messages to summarise, if that would gain anything.
fn cut(history: &History, keep: Keep, window_bytes: usize) -> Option<usize> {
    let messages = &history.messages;
    let is_request = |index| history.requests.iter().any(|(_, place)| *place == Some(index));
    let is_summary = |index| index == 0 && history.is_compacted;
    let first_gain = (0..messages.len()).find(|&index| !is_request(index) && !is_summary(index))?;

    // A prompt that the model has not answered yet stays as it is.
    let unanswered = (0..messages.len()).rev().take_while(|&index| is_request(index)).count();
    let mut cut = messages.len() - unanswered;
    let mut room = if keep == Keep::Nothing { 0 } else { weight(messages).min(window_bytes) / 5 };
    for index in (first_gain + 1..cut).rev() {
        let Some(left) = room.checked_sub(messages[index].weight().max(1)) else { break };
        room = left;
        if !matches!(*messages[index], Message::Results(_)) {
            cut = index;
        }
    }
    Some(cut)
}

/// Adds what must not depend on the model's skill at summaries.
fn with_essentials(summary: &str, history: &History, cut: usize) -> String {
    let mut text = format!("Summary of the conversation so far:\n\n{}", summary.trim());
    if !history.files.is_empty() {
        text += "\n\nFiles read or changed:";
        for path in history.files.keys().take(MAX_FILES_LISTED) {
            let _ = write!(text, "\n{}", path.display());
        }
    }
    let mut dropped =
        history.requests.iter().filter(|(_, at)| at.is_none_or(|at| at < cut)).peekable();
    if dropped.peek().is_some() {
        text += "\n\nThe user's latest request, word for word:";
    }
    dropped.fold(text, |text, (request, _)| text + "\n\n" + request)
}

/// The messages as plain text of about `budget` bytes. The start and the end matter most.
fn transcript(messages: &[Arc<Message>], budget: usize) -> String {
    let budget = budget.max(2_000);
    let mut text = String::new();
    let mut add = |speaker: &str, said: &str, limit: usize| {
        let _ = writeln!(text, "[{speaker}] {}", shorten(said, limit));
    };
    let share = (budget / messages.len().max(1)).max(400);
    for message in messages {
        match &**message {
            Message::User { text, .. } => add("user", text, budget / 4),
            Message::Results(results) => {
                results.iter().for_each(|r| add("result", &r.content, share))
            }
            Message::Assistant { content, .. } => {
                add("you", &text_of(content), share * 2);
                for call in content.iter().filter_map(Block::as_call) {
                    add(&call.name, &call.input.to_string(), share);
                }
            }
        }
    }
    shorten(&text, budget)
}

fn shorten(whole: &str, bytes: usize) -> String {
    if whole.len() <= bytes {
        return whole.to_owned();
    }
    format!("{}\n[…]\n{}", text::head(whole, bytes / 2), text::tail(whole, bytes / 2))
}
