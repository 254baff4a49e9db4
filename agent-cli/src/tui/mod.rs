//! The terminal UI: one more client of the API.
//!
//! Keys come from [`terminal`] and events from [`link`]. [`app`] gives the keys to [`input`] and
//! the events to [`state`], [`view`] turns both into rows, and [`screen`] writes those that changed.

mod app;
mod input;
mod link;
mod screen;
mod state;
mod terminal;
mod view;

use std::{
    io::{self, IsTerminal},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};

use crate::{cli::Format, invocation::Invocation};
use app::{App, Effect};
use link::Link;
pub use link::Opening;
use screen::Screen;
use terminal::Terminal;

/// How long leaving waits for what was just sent to reach the daemon.
const LEAVING_PATIENCE: Duration = Duration::from_secs(2);
/// So that a flood of events cannot keep keys waiting.
const MAX_UPDATES_PER_FRAME: usize = 1000;

/// Whether a person, not a script, is at the other end.
pub fn is_wanted(invocation: &Invocation) -> bool {
    invocation.format == Format::Text && io::stdin().is_terminal() && io::stdout().is_terminal()
}

pub async fn run(invocation: &Invocation, opening: Opening) -> Result<()> {
    let typed_ahead = Terminal::typed_ahead();
    let mut terminal = Terminal::open()?;
    let mut screen = Screen::default();
    let (requests, mut link) = Link::open(invocation.clone(), opening);
    let mut app = App::new(invocation, requests, Terminal::size());
    app.type_ahead(&typed_ahead);

    let outcome = interact(&mut app, &mut terminal, &mut screen, &mut link).await;
    app.hang_up();
    let last_updates = async {
        while let Some(update) = link.next().await {
            app.update(update);
        }
    };
    let _ = tokio::time::timeout(LEAVING_PATIENCE, last_updates).await;
    // The terminal may be gone, and then there is nobody to tell.
    let _ = screen.draw(app.farewell(), view::Frame::default(), Terminal::size());
    outcome
}

async fn interact(
    app: &mut App,
    terminal: &mut Terminal,
    screen: &mut Screen,
    link: &mut Link,
) -> Result<()> {
    loop {
        while let Some(effect) = app.next_effect() {
            match effect {
                Effect::Leave(outcome) => return outcome,
                Effect::Ring => screen.ring(),
                Effect::ClearScreen => screen.clear(),
                Effect::Suspend => {
                    screen.step_aside()?;
                    terminal.suspend().await?;
                }
                Effect::Edit(draft) => {
                    screen.step_aside()?;
                    app.edited(terminal.edit(&draft).await);
                }
            }
        }
        let size = Terminal::size();
        if let Some((finished, live)) = app.frame(size) {
            screen.draw(finished, live, size)?;
        }
        let wake = app.wake_time();
        tokio::select! {
            biased;
            event = terminal.next() => match event {
                Some(event) => app.input(event),
                None => return Ok(()),
            },
            () = sleep_until(wake) => app.wake(),
            update = link.next() => {
                let update = update.context("the UI hit a bug; `agent attach` opens it again")?;
                app.resize(Terminal::size());
                app.update(update);
                link.ready().take(MAX_UPDATES_PER_FRAME).for_each(|update| app.update(update));
            }
        }
    }
}

async fn sleep_until(time: Option<Instant>) {
    match time {
        Some(time) => tokio::time::sleep_until(time.into()).await,
        None => std::future::pending().await,
    }
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
