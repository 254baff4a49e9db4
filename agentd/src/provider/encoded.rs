//! A conversation mostly only grows, so each of its turns is made into JSON once.

use std::{collections::HashSet, sync::Arc};

use bytes::Bytes;
use protocol::{Block, Image, ToolResult};
use serde_json::Value;

use super::{Preamble, Request, body::Body};
use crate::conversation::Message;

/// The last turns, which may yet grow or get marks for the provider's cache.
const OPEN_TURNS: usize = 3;

/// What one side says before the other speaks. Some servers demand that the two alternate.
pub enum Turn<'a> {
    User { results: Vec<(&'a str, Said<'a>, &'a ToolResult)>, prompts: Vec<Said<'a>> },
    Assistant { content: &'a [Block], ids: &'a [String], origin: Origin },
}

/// A prompt, or the content of a result.
#[derive(Clone, Copy)]
pub struct Said<'a> {
    pub text: &'a str,
    pub images: &'a [Image],
    /// Whether it had images that the server refused.
    pub lost_images: bool,
}

/// Where a reply came from, which decides how much of it may be sent.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// Another provider: only text and calls.
    Foreign,
    /// This provider, but its signatures are void.
    Stale,
    Intact,
}

pub struct Encoded {
    /// The provider's name and a slash.
    own_prefix: String,
    start: Option<Start>,
    turns: Vec<EncodedTurn>,
    /// The ids of every call in `turns`.
    ids: HashSet<String>,
    /// Images in turns before this one are left out.
    images_from: usize,
}

/// What every later request starts with.
struct Start {
    preamble: Arc<Preamble>,
    body: Body,
    /// How many turns have given their JSON to `body`.
    turns: usize,
}

pub struct EncodedTurn {
    messages: Vec<Arc<Message>>,
    ids: Vec<String>,
    has_images: bool,
    /// Items of a JSON list, with commas between them.
    pub json: Bytes,
}

impl EncodedTurn {
    pub fn is_users(&self) -> bool {
        is_users(&self.messages[0])
    }
}

fn is_users(message: &Message) -> bool {
    !matches!(message, Message::Assistant { .. })
}

fn groups(messages: &[Arc<Message>]) -> impl Iterator<Item = &[Arc<Message>]> {
    messages.chunk_by(|a, b| is_users(a) && is_users(b))
}

impl Encoded {
    pub fn new(provider: &str) -> Self {
        let own_prefix = format!("{provider}/");
        Self { own_prefix, start: None, turns: Vec::new(), ids: HashSet::new(), images_from: 0 }
    }

    /// The start of `request`, and the turns that are left to add. Only what is new goes through
    /// `head` and `encode`.
    pub fn update(
        &mut self,
        request: &Request,
        head: impl FnOnce() -> Body,
        encode: impl Fn(Turn) -> Vec<Value>,
    ) -> (Body, &[EncodedTurn]) {
        self.forget_changed(request);
        let known: usize = self.turns.iter().map(|turn| turn.messages.len()).sum();
        for group in groups(&request.messages[known..]) {
            let turn = self.encode(group, &encode);
            self.turns.push(turn);
        }
        let preamble = request.preamble.clone();
        let start = self.start.get_or_insert_with(|| Start { preamble, body: head(), turns: 0 });
        while start.turns + OPEN_TURNS < self.turns.len() {
            start.body.add_items(&std::mem::take(&mut self.turns[start.turns].json));
            start.turns += 1;
        }
        (start.body.clone(), &self.turns[start.turns..])
    }

    fn forget_changed(&mut self, request: &Request) {
        let mut groups = groups(request.messages).peekable();
        let is_same = |old: &[Arc<Message>], new: &[Arc<Message>]| {
            old.iter().map(Arc::as_ptr).eq(new.iter().map(Arc::as_ptr))
        };
        let known = self.turns.iter();
        let same = known.take_while(|old| groups.next_if(|n| is_same(&old.messages, n)).is_some());
        let same = same.count();
        if same == 0 && !self.turns.is_empty() {
            // A compaction has given the turns new places.
            self.images_from = 0;
        }
        self.forget_from(same);
        if self.start.as_ref().is_some_and(|start| !Arc::ptr_eq(&start.preamble, request.preamble))
        {
            self.forget();
        }
    }

    /// Leaves out the images of earlier turns, or if none is left, those of the last. Returns
    /// false if there is none at all.
    pub fn drop_images(&mut self) -> bool {
        let Some(first) = self.turns.iter().position(|turn| turn.has_images) else { return false };
        self.images_from = (self.turns.len() - 1).max(first + 1);
        self.forget_from(first);
        true
    }

    /// The next request is encoded anew.
    pub fn forget(&mut self) {
        (self.start, self.turns, self.ids) = Default::default();
    }

    fn forget_from(&mut self, index: usize) {
        // Turns that will be among the last again must still have their JSON.
        if self
            .start
            .as_ref()
            .is_some_and(|start| (index + 1).saturating_sub(OPEN_TURNS) < start.turns)
        {
            return self.forget();
        }
        for id in self.turns.drain(index..).flat_map(|turn| turn.ids) {
            self.ids.remove(&id);
        }
    }

    fn encode(
        &mut self,
        group: &[Arc<Message>],
        encode: impl Fn(Turn) -> Vec<Value>,
    ) -> EncodedTurn {
        let (mut ids, mut has_images) = (Vec::new(), false);
        let turn = if let Message::Assistant { content, model, stale } = &*group[0] {
            let origin = match (model.starts_with(&self.own_prefix), stale) {
                (false, _) => Origin::Foreign,
                (true, true) => Origin::Stale,
                (true, false) => Origin::Intact,
            };
            ids = self.claim_ids(content, origin);
            Turn::Assistant { content, ids: &ids, origin }
        } else {
            let keeps_images = self.turns.len() >= self.images_from;
            let mut said = |text, all| {
                let images: &[Image] = if keeps_images { all } else { &[] };
                has_images |= !images.is_empty();
                Said { text, images, lost_images: images.len() < <[Image]>::len(all) }
            };
            let call_ids = self.turns.last().map_or(&[][..], |turn| &turn.ids);
            let (mut results, mut prompts) = (Vec::new(), Vec::new());
            for message in group {
                match &**message {
                    Message::User { text, images } => prompts.push(said(text, images)),
                    Message::Results(all) => results.extend(
                        (call_ids.iter().zip(all))
                            .map(|(id, r)| (&**id, said(&r.content, &r.images), r)),
                    ),
                    Message::Assistant { .. } => {}
                }
            }
            Turn::User { results, prompts }
        };
        let list = Bytes::from(serde_json::to_vec(&encode(turn)).expect("values are JSON"));
        EncodedTurn {
            messages: group.to_vec(),
            ids,
            has_images,
            json: list.slice(1..list.len() - 1),
        }
    }

    /// An id for each call that is unique in the conversation, and that any server accepts.
    fn claim_ids(&mut self, content: &[Block], origin: Origin) -> Vec<String> {
        let claim = |call: &protocol::ToolUse| {
            let is_portable = call.id.len() <= 40 && call.id.chars().all(is_name_character);
            let mut id = call.id.clone();
            let mut is_fit = !id.is_empty() && (is_portable || origin != Origin::Foreign);
            let mut number = self.ids.len();
            while !is_fit || !self.ids.insert(id.clone()) {
                (id, is_fit) = (format!("call{number:05}"), true);
                number += 1;
            }
            id
        };
        content.iter().filter_map(Block::as_call).map(claim).collect()
    }
}

/// What every protocol allows in the name of a tool and the id of a call.
pub fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    fn json_of(encoded: &mut Encoded, request: &Request) -> Vec<u8> {
        let encode = |turn: Turn| match turn {
            Turn::User { prompts, .. } => prompts.iter().map(|said| json!(said.text)).collect(),
            Turn::Assistant { content, .. } => vec![json!(content)],
        };
        let head = || Body::new(json!({"system": request.preamble.system}), "turns");
        let (mut body, turns) = encoded.update(request, head, encode);
        turns.iter().for_each(|turn| body.add_items(&turn.json));
        body.finish().concat()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn what_is_remembered_never_shows_in_a_request(steps in vec((0..8, 0..30usize), 0..40)) {
            let (mut kept, mut messages) = (Encoded::new("p"), Vec::new());
            let mut preamble = Arc::<Preamble>::default();
            for (index, (step, number)) in steps.into_iter().enumerate() {
                let text = index.to_string().repeat(number.pow(3));
                let place = number.min(messages.len());
                match step {
                    0 => Arc::make_mut(&mut preamble).system = text,
                    1 => drop(messages.splice(..place, [Arc::new(Message::user(text))])),
                    2 => messages.truncate(place),
                    3..6 => messages.push(Arc::new(Message::user(text))),
                    _ => {
                        let (content, model) = (vec![Block::text(text)], "p/m".into());
                        messages.push(Arc::new(Message::Assistant { content, model, stale: false }));
                    }
                }
                let request = Request { preamble: &preamble, messages: &messages };
                prop_assert!(json_of(&mut kept, &request) == json_of(&mut Encoded::new("p"), &request));
            }
        }
    }
}
