//! A conversation mostly only grows, so each message is turned into JSON once.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::conversation::Message;

#[derive(Default)]
pub struct Encoded(Mutex<Vec<(Arc<Message>, Vec<u8>)>>);

impl Encoded {
    /// Appends `messages` to `body`, separated by commas.
    pub fn write(
        &self,
        body: &mut Vec<u8>,
        messages: &[Arc<Message>],
        encode: impl Fn(&Message) -> Vec<u8>,
    ) {
        let mut known = self.0.lock();
        let same = known.iter().zip(messages).take_while(|(old, new)| Arc::ptr_eq(&old.0, new));
        let same = same.count();
        known.truncate(same);
        known.extend(messages[same..].iter().map(|message| (message.clone(), encode(message))));
        body.reserve(known.iter().map(|(_, json)| json.len() + 1).sum::<usize>() + 16);
        for (index, (_, json)) in known.iter().enumerate() {
            if index > 0 {
                body.push(b',');
            }
            body.extend_from_slice(json);
        }
    }
}
