//! Reading a reply's server-sent events.

use std::{pin::pin, time::Duration};

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use protocol::{AssistantMessage, Event};
use reqwest::Response;
use sse_stream::SseByteStream;
use tokio::time::timeout;

use super::{
    rejection,
    wire::{Decoder, Flow},
};
use crate::provider::{Failure, Progress};

const MAX_STREAM_BYTES: usize = 256 << 20;
const KEPT_START_BYTES: usize = 16 << 10;
/// This many events at once are a backlog, whose deltas are passed on as one.
const BACKLOG: usize = 64;
const MAX_BATCH: usize = 1024;
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

pub async fn read(
    response: Response,
    mut decoder: Box<dyn Decoder>,
    idle_timeout: Duration,
    progress: Progress<'_>,
) -> Result<AssistantMessage, Failure> {
    let mut source = Source { response, idle_timeout, start: Vec::new(), bytes: 0, failure: None };
    if decode(source.chunks(), &mut *decoder, progress).await? == Flow::Done {
        tokio::spawn(timeout(DRAIN_TIMEOUT, source.drain()));
    } else if !decoder.is_whole() {
        return Err(source.why_unfinished());
    }
    decoder.finish()
}

pub fn silence(time: Duration) -> Failure {
    Failure::transient(format!("timed out: the server sent nothing for {time:?}"))
}

pub(super) async fn decode(
    chunks: impl Stream<Item = Bytes>,
    decoder: &mut dyn Decoder,
    progress: Progress<'_>,
) -> Result<Flow, Failure> {
    // Some servers leave out the blank line after their last event.
    let chunks = chunks.chain(futures_util::stream::iter([Bytes::from_static(b"\n\n")]));
    let events = SseByteStream::new(chunks.map(Ok::<_, std::convert::Infallible>));
    let mut batches = pin!(events.ready_chunks(MAX_BATCH));
    while let Some(batch) = batches.next().await {
        let mut deltas = Deltas { progress, merges: batch.len() >= BACKLOG, held: None };
        for event in batch {
            let event =
                event.map_err(|e| Failure::transient(format!("the stream is broken: {e}")))?;
            let (name, data) = (event.event.unwrap_or_default(), event.data.unwrap_or_default());
            let data = data.trim();
            if name == "error" {
                return Err(rejection::in_stream(data));
            }
            // Anything else is a keep-alive.
            let is_meant = data.starts_with('{') || data == "[DONE]";
            if is_meant && decoder.take(&name, data, &mut deltas)? == Flow::Done {
                return Ok(Flow::Done);
            }
        }
    }
    Ok(Flow::More)
}

/// A response's body, which ends early if it stalls, breaks or has no end.
struct Source {
    response: Response,
    idle_timeout: Duration,
    start: Vec<u8>,
    bytes: usize,
    failure: Option<Failure>,
}

impl Source {
    fn chunks(&mut self) -> impl Stream<Item = Bytes> {
        futures_util::stream::unfold(self, |source| async {
            let next = source.next().await;
            let chunk = next.map_err(|failure| source.failure = Some(failure)).ok()??;
            Some((chunk, source))
        })
    }

    async fn next(&mut self) -> Result<Option<Bytes>, Failure> {
        if self.bytes > MAX_STREAM_BYTES {
            return Err(Failure::Fatal(format!("the reply is over {} MB", MAX_STREAM_BYTES >> 20)));
        }
        let chunk = timeout(self.idle_timeout, self.response.chunk()).await;
        let chunk = chunk.map_err(|_| silence(self.idle_timeout))?;
        let chunk = chunk.map_err(|_| Failure::transient("the connection broke in mid-reply"))?;
        Ok(chunk.inspect(|chunk| {
            self.bytes += chunk.len();
            let room = KEPT_START_BYTES - self.start.len();
            self.start.extend_from_slice(&chunk[..chunk.len().min(room)]);
        }))
    }

    /// A connection is reused only after its body has been read to the end.
    async fn drain(mut self) {
        while let Ok(Some(_)) = self.next().await {}
    }

    fn why_unfinished(self) -> Failure {
        let start = String::from_utf8_lossy(self.start.trim_ascii());
        match self.failure {
            Some(failure) => failure,
            None if start.starts_with(['{', '[', '<']) => rejection::not_a_stream(&start),
            None => Failure::transient("the stream ended before the reply did"),
        }
    }
}

/// Passes on what a decoder finds in one batch of events.
pub struct Deltas<'a> {
    progress: Progress<'a>,
    merges: bool,
    held: Option<Event>,
}

impl Deltas<'_> {
    pub fn text(&mut self, more: &str) {
        match &mut self.held {
            _ if more.is_empty() => {}
            Some(Event::TextDelta { text }) if self.merges => text.push_str(more),
            _ => self.hold(Some(Event::TextDelta { text: more.to_owned() })),
        }
    }

    pub fn reasoning(&mut self, more: &str) {
        match &mut self.held {
            _ if more.is_empty() => {}
            Some(Event::ReasoningDelta { text }) if self.merges => text.push_str(more),
            _ => self.hold(Some(Event::ReasoningDelta { text: more.to_owned() })),
        }
    }

    pub fn notice(&mut self, text: String) {
        self.hold(Some(Event::Notice { text }));
    }

    fn hold(&mut self, next: Option<Event>) {
        if let Some(event) = std::mem::replace(&mut self.held, next) {
            (self.progress)(event);
        }
    }
}

impl Drop for Deltas<'_> {
    fn drop(&mut self) {
        self.hold(None);
    }
}
