//! Models: a conversation goes in; deltas and one reply come out.

mod body;
mod catalog;
mod command;
mod config;
mod encoded;
mod kind;
mod listing;
mod model;
mod prices;
mod registry;
mod remote;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use protocol::{AssistantMessage, Event, Image};
use serde_json::{Value, json};

pub use config::notices;
pub use model::Model;
pub use registry::Registry;

use crate::conversation::{Message, ToolSpec};

/// Takes live events: deltas, retries and notices.
pub type Progress<'a> = &'a (dyn Fn(Event) + Send + Sync);

#[async_trait]
pub trait Provider: Send + Sync {
    /// Makes one attempt. Dropping the future abandons it.
    async fn complete(
        &self,
        request: &Request<'_>,
        progress: Progress<'_>,
    ) -> Result<AssistantMessage, Failure>;

    /// The waits between attempts; their number bounds the retries.
    fn backoff(&self) -> backon::ExponentialBuilder;
}

pub struct Request<'a> {
    pub preamble: &'a Arc<Preamble>,
    pub messages: &'a [Arc<Message>],
}

/// All of a request but its messages. It is the same for every turn of a loop.
#[derive(Clone, Default)]
pub struct Preamble {
    pub session_id: String,
    pub system: String,
    pub tools: Arc<[ToolSpec]>,
    pub effort: Option<String>,
}

#[derive(Debug)]
pub enum Failure {
    /// Worth another attempt, after `wait` if the provider named one.
    Transient {
        message: String,
        wait: Option<Duration>,
    },
    /// The request does not fit the model's context window.
    Overflow(String),
    /// The provider rejected reasoning from earlier turns.
    StaleReasoning(String),
    Fatal(String),
}

impl Failure {
    fn transient(message: impl Into<String>) -> Self {
        Self::Transient { message: message.into(), wait: None }
    }

    fn reworded(mut self, reword: impl FnOnce(String) -> String) -> Self {
        let (Self::Transient { message, .. }
        | Self::Overflow(message)
        | Self::StaleReasoning(message)
        | Self::Fatal(message)) = &mut self;
        *message = reword(std::mem::take(message));
        self
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (Self::Transient { message, .. }
        | Self::Overflow(message)
        | Self::StaleReasoning(message)
        | Self::Fatal(message)) = self;
        formatter.write_str(message)
    }
}

impl std::error::Error for Failure {}

/// An image as the command protocol and Anthropic's both write it.
fn image_block(image: &Image) -> Value {
    let source = json!({"type": "base64", "media_type": image.media_type, "data": image.data});
    json!({"type": "image", "source": source})
}
