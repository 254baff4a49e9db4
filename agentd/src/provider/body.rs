//! A request's JSON, put together from encoded turns without copying the large ones.

use bytes::Bytes;
use serde_json::Value;

/// Smaller pieces are cheaper to copy than to write by themselves.
const CHUNK_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub struct Body {
    chunks: Vec<Bytes>,
    open: Vec<u8>,
    is_list_empty: bool,
}

impl Body {
    /// Starts with the object `head`. Items are added to its list `key`, which goes last so that
    /// each request begins with the one before.
    pub fn new(mut head: Value, key: &str) -> Self {
        let list = head.as_object_mut().and_then(|fields| fields.shift_remove(key));
        head[key] = list.filter(Value::is_array).unwrap_or_else(|| Value::Array(Vec::new()));
        let mut open = serde_json::to_vec(&head).expect("a value is JSON");
        open.truncate(open.len() - "]}".len());
        Self { is_list_empty: open.ends_with(b"["), chunks: vec![open.into()], open: Vec::new() }
    }

    pub fn add_items(&mut self, json: &Bytes) {
        if !json.is_empty() && !std::mem::take(&mut self.is_list_empty) {
            self.open.push(b',');
        }
        if json.len() >= CHUNK_BYTES {
            self.seal();
            self.chunks.push(json.clone());
        } else {
            self.append(json);
        }
    }

    /// Goes on with the last item.
    pub fn append(&mut self, json: &[u8]) {
        self.open.extend_from_slice(json);
        if self.open.len() >= CHUNK_BYTES {
            self.seal();
        }
    }

    pub fn finish(mut self) -> Vec<Bytes> {
        self.append(b"]}\n");
        self.seal();
        self.chunks
    }

    fn seal(&mut self) {
        if !self.open.is_empty() {
            self.chunks.push(std::mem::take(&mut self.open).into());
        }
    }
}
