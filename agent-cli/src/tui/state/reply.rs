//! The reply that is streaming. Each line is finished as soon as it is whole, and the stored
//! message then adds only what the deltas left out.

use protocol::{Block, text_of};

use super::Entry;
use crate::transcript::after_streamed;

#[derive(Default)]
pub struct Reply {
    text: Stream,
    reasoning: Stream,
    /// The first deltas may have been missed, so nothing is finished before the whole message.
    is_midway: bool,
}

#[derive(Default)]
struct Stream {
    received: String,
    /// How many bytes have been finished.
    released: usize,
}

impl Reply {
    pub fn open_text(&self) -> &str {
        self.text.open()
    }

    pub fn open_reasoning(&self) -> &str {
        self.reasoning.open()
    }

    pub(super) fn set_midway(&mut self, is_midway: bool) {
        self.is_midway = is_midway;
    }

    pub(super) fn add_text(&mut self, delta: &str, finished: &mut Vec<Entry>) {
        if !self.is_midway {
            finished.extend(self.reasoning.release_all().map(Entry::Reasoning));
        }
        finished.extend(self.text.add(delta, self.is_midway).map(Entry::Text));
    }

    pub(super) fn add_reasoning(&mut self, delta: &str, finished: &mut Vec<Entry>) {
        finished.extend(self.reasoning.add(delta, self.is_midway).map(Entry::Reasoning));
    }

    pub(super) fn complete(&mut self, content: &[Block], finished: &mut Vec<Entry>) {
        let Self { text, mut reasoning, is_midway } = std::mem::take(self);
        // Reasoning that was not streamed has no place below text that was.
        if is_midway || reasoning.received.is_empty() && text.released == 0 {
            let blocks = content.iter().filter_map(Block::as_reasoning);
            finished.extend(blocks.map(|block| Entry::Reasoning(block.into())));
        } else {
            finished.extend(reasoning.release_all().map(Entry::Reasoning));
        }
        let whole = text_of(content);
        let rest = after_streamed(&whole, &text.received[..text.released]).unwrap_or_else(|| {
            // Deltas are only progress, and need not add up to the message.
            finished.push(Entry::TextEnd);
            &whole
        });
        finished.extend([Entry::Text(rest.into()), Entry::TextEnd]);
    }

    /// Keeps what came of a reply that will never be whole.
    pub(super) fn cut_short(&mut self, finished: &mut Vec<Entry>) {
        finished.extend(self.reasoning.release_all().map(Entry::Reasoning));
        finished.extend(self.text.release_all().map(Entry::Text));
        self.discard(finished);
    }

    /// Forgets the reply, and says whether some of its text is past taking back.
    pub(super) fn discard(&mut self, finished: &mut Vec<Entry>) -> bool {
        let was_shown = std::mem::take(self).text.released > 0;
        finished.extend(was_shown.then_some(Entry::TextEnd));
        was_shown
    }
}

impl Stream {
    fn open(&self) -> &str {
        &self.received[self.released..]
    }

    fn add(&mut self, delta: &str, holds_back: bool) -> Option<String> {
        let start = self.received.len();
        self.received += delta;
        let last_break = delta.rfind('\n').filter(|_| !holds_back)?;
        self.release(start + last_break + 1)
    }

    fn release_all(&mut self) -> Option<String> {
        self.release(self.received.len())
    }

    fn release(&mut self, end: usize) -> Option<String> {
        let start = std::mem::replace(&mut self.released, end);
        (start < end).then(|| self.received[start..end].to_owned())
    }
}
