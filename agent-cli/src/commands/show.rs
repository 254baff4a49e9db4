//! `agent show`, and `agent attach` without a terminal.

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use protocol::{
    Event,
    api::{SessionState, Subscribe},
};

use crate::{cli::Format, client::Client, transcript::markdown};

#[derive(PartialEq)]
pub enum Until {
    Now,
    Idle,
}

pub async fn print(client: &Client, session_id: &str, format: Format, until: Until) -> Result<()> {
    let mut stdout = BufWriter::with_capacity(64 << 10, io::stdout());
    let mut after = None;
    // Only a new subscription tells for sure whether another run follows the one that ended.
    loop {
        let subscribe =
            Subscribe { session_id: session_id.into(), after, quiet: true, ..Subscribe::default() };
        let mut events = client.subscribe(subscribe).await?;
        let mut is_live = false;
        loop {
            let received = events.next().await?;
            after = received.seq.or(after);
            match (received.seq, format) {
                (None, _) => {}
                (_, Format::Text) => {
                    if let Some(text) = markdown::render(&received.event, session_id) {
                        writeln!(stdout, "{text}\n")?;
                    }
                }
                _ => writeln!(stdout, "{}", received.json)?,
            }
            is_live |= matches!(received.event, Event::CaughtUp { .. });
            if is_live {
                stdout.flush()?;
            }
            match received.event {
                Event::CaughtUp { state, .. }
                    if until == Until::Now || state == SessionState::Idle =>
                {
                    return Ok(());
                }
                Event::RunFinished(_) if is_live => break,
                _ => {}
            }
        }
    }
}
