//! Models behind HTTP. A [`Wire`] knows one protocol's JSON; the rest is the same for all.

pub mod anthropic;
pub mod chat;
mod endpoint;
mod rejection;
pub mod responses;
mod stream;
#[cfg(test)]
mod tests;
mod wire;

use std::time::Duration;

use async_trait::async_trait;
use backon::ExponentialBuilder;
use bytes::Bytes;
use parking_lot::Mutex;
use protocol::{AssistantMessage, Event, StopReason};
use serde_json::{Map, Value};

pub use endpoint::Endpoint;
pub use wire::Wire;

use super::{Failure, Progress, Provider, Request, body::Body, config::Config, encoded::Encoded};
use crate::conversation::BYTES_PER_TOKEN;
use wire::Target;

const DEFAULT_RETRIES: u8 = 4;
/// For a protocol that demands an output cap. Thinking counts towards it.
const DEFAULT_CAP: u64 = 32_000;
const MIN_CAP: u64 = 256;
/// No server's window is smaller, so a prompt reported below this was not cut to fit.
const MIN_WINDOW: u64 = 1_000;

pub struct Remote {
    endpoint: Endpoint,
    target: Target,
    extra_fields: Map<String, Value>,
    retries: u8,
    state: Mutex<State>,
}

/// What one call leaves to the next.
struct State {
    encoded: Encoded,
    cap: Option<u64>,
    has_warned_of_truncation: bool,
}

impl Remote {
    pub fn new(provider: &str, model: &str, config: &Config, endpoint: Endpoint) -> Self {
        let fitting = config.context_window.map_or(DEFAULT_CAP, |window| window.get() / 4);
        let default_cap = endpoint.wire.needs_cap().then(|| fitting.clamp(MIN_CAP, DEFAULT_CAP));
        Self {
            target: Target::new(model, endpoint.host()),
            endpoint,
            extra_fields: config.body.clone(),
            retries: config.retries.unwrap_or(DEFAULT_RETRIES),
            state: Mutex::new(State {
                encoded: Encoded::new(provider),
                cap: config.max_tokens.map(u64::from).or(default_cap),
                has_warned_of_truncation: false,
            }),
        }
    }

    fn body(&self, request: &Request) -> Vec<Bytes> {
        let (wire, State { encoded, cap, .. }) = (self.endpoint.wire, &mut *self.state.lock());
        let head = || {
            let mut head = wire.head(&self.target, request.preamble, *cap);
            if let Some(fields) = head.as_object_mut() {
                fields.extend(self.extra_fields.clone());
                fields.retain(|_, value| !value.is_null());
            }
            Body::new(head, wire.list_key())
        };
        let (mut body, turns) =
            encoded.update(request, head, |turn| wire.encode(&self.target, turn));
        wire.add_turns(&mut body, turns);
        body.finish()
    }

    /// Changes the request so that the server may take it, and says how. Each change leaves less
    /// to change, so they come to an end.
    fn concede(&self, failure: &Failure) -> Option<String> {
        let (Failure::Fatal(message) | Failure::Overflow(message)) = failure else { return None };
        let mut state = self.state.lock();
        if let Some(cap) = state.cap.filter(|_| rejection::blames_cap(message)) {
            // Where it may be left out, the server picks the largest that fits.
            let lower = self.endpoint.wire.needs_cap().then_some(cap / 2);
            if lower.is_some_and(|lower| lower < MIN_CAP) {
                return None;
            }
            state.cap = lower;
            state.encoded.forget();
            return Some(format!("the server refused max_tokens of {cap}; asking for less"));
        }
        let is_about_images =
            matches!(failure, Failure::Fatal(_)) && rejection::blames_image(message);
        (is_about_images && state.encoded.drop_images())
            .then(|| format!("going on without images that the server refused: {message}"))
    }

    /// Ollama drops what does not fit its window, and answers as if nothing had happened.
    fn truncation(&self, request: &Request, body_bytes: usize, read: u64) -> Option<String> {
        let is_far_above = |bytes: usize| bytes as u64 / BYTES_PER_TOKEN / 2 > read;
        let weight = || request.messages.iter().map(|message| message.weight()).sum();
        let is_cut = read >= MIN_WINDOW && is_far_above(body_bytes) && is_far_above(weight());
        let is_news =
            is_cut && !std::mem::replace(&mut self.state.lock().has_warned_of_truncation, true);
        is_news.then(|| {
            format!(
                "the server read only {read} tokens of a much longer conversation; raise its \
                 window (OLLAMA_CONTEXT_LENGTH for Ollama), and set the provider's context_window"
            )
        })
    }
}

#[async_trait]
impl Provider for Remote {
    async fn complete(
        &self,
        request: &Request<'_>,
        progress: Progress<'_>,
    ) -> Result<AssistantMessage, Failure> {
        loop {
            let body = self.body(request);
            let bytes = body.iter().map(Bytes::len).sum();
            match self.endpoint.stream(body, progress).await {
                Ok(mut reply) => {
                    // llama.cpp's Responses endpoint calls a reply complete that it cut off.
                    if self.state.lock().cap == Some(reply.usage.output_tokens)
                        && reply.stop_reason != StopReason::Refusal
                    {
                        reply.stop_reason = StopReason::MaxTokens;
                    }
                    if let Some(text) = self.truncation(request, bytes, reply.usage.input_tokens) {
                        progress(Event::Notice { text });
                    }
                    return Ok(reply);
                }
                Err(failure) => {
                    progress(Event::Notice { text: self.concede(&failure).ok_or(failure)? });
                }
            }
        }
    }

    fn backoff(&self) -> ExponentialBuilder {
        ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(400))
            .with_max_delay(Duration::from_secs(16))
            .with_max_times(self.retries.into())
            .with_jitter()
    }
}
