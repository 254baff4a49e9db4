//! A conversation mostly only grows, so each of its turns is made into JSON once.

use std::{collections::HashSet, sync::Arc};

use bytes::Bytes;
use protocol::{Block, Image, ToolResult};
use serde_json::Value;

use super::{Preamble, body::Body};
use crate::conversation::Message;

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
    head: Option<(Arc<Preamble>, Body)>,
    turns: Vec<EncodedTurn>,
    /// The ids of every call in `turns`.
    ids: HashSet<String>,
    /// Images in turns before this one are left out.
    images_from: usize,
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

impl Encoded {
    pub fn new(provider: &str) -> Self {
        let own_prefix = format!("{provider}/");
        Self { own_prefix, head: None, turns: Vec::new(), ids: HashSet::new(), images_from: 0 }
    }

    /// The start of a request. Only a new `preamble` goes through `encode`.
    pub fn head(&mut self, preamble: &Arc<Preamble>, encode: impl FnOnce() -> Body) -> Body {
        self.head.take_if(|(known, _)| !Arc::ptr_eq(known, preamble));
        self.head.get_or_insert_with(|| (preamble.clone(), encode())).1.clone()
    }

    pub fn forget_head(&mut self) {
        self.head = None;
    }

    /// The turns of `messages`. Only new ones go through `encode`.
    pub fn update(
        &mut self,
        messages: &[Arc<Message>],
        encode: impl Fn(Turn) -> Vec<Value>,
    ) -> &[EncodedTurn] {
        let mut groups = messages.chunk_by(|a, b| is_users(a) && is_users(b)).peekable();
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
        for group in groups {
            let turn = self.encode(group, &encode);
            self.turns.push(turn);
        }
        &self.turns
    }

    /// Leaves out the images of earlier turns, or if none is left, those of the last. Returns
    /// false if there is none at all.
    pub fn drop_images(&mut self) -> bool {
        let Some(first) = self.turns.iter().position(|turn| turn.has_images) else { return false };
        self.images_from = (self.turns.len() - 1).max(first + 1);
        self.forget_from(first);
        true
    }

    fn forget_from(&mut self, index: usize) {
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
