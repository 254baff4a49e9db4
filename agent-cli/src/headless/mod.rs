//! `agent -p`: one run, with only its result on stdout.

mod progress;
mod prompt;

use std::{
    io::{self, IsTerminal},
    time::Duration,
};

use anyhow::{Result, anyhow};
use protocol::{
    Event, RunFinished, Status,
    api::{Cancel, Create, Prompt, Remove, RunOptions, Subscribe},
};
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    cli::{Format, Start},
    client::{Client, Events},
    failure::Failure,
    invocation::Invocation,
    output,
    transcript::printable,
};
use progress::Progress;

/// How long Ctrl-C waits for the run's last events.
const CANCEL_PATIENCE: Duration = Duration::from_secs(2);

/// All that a run needs when it shows no progress.
const QUIET_EVENTS: [&str; 4] = ["run_started", "notice", "retrying", "run_finished"];

pub async fn run(invocation: &Invocation, start: &Start, typed: &str) -> Result<()> {
    let text = prompt::complete(typed, start.stdin)?;
    let mut job =
        Job { invocation, progress: Progress::new(), run_id: String::new(), has_ended: false };
    let outcome = job.run(start, text).await;
    if let Err(error) = &outcome
        && invocation.format == Format::StreamJson
        && !job.has_ended
    {
        // The stream always ends with this event, even when the daemon could not send it.
        let status = match error.downcast_ref() {
            Some(Failure::Cancelled) => Status::Cancelled,
            _ => Status::Error,
        };
        let end = RunFinished::without_answer(&job.run_id, status, format!("{error:#}"));
        // The run's own error matters more than a closed stdout.
        let _ = output::json(&Event::RunFinished(end));
    }
    outcome
}

struct Job<'a> {
    invocation: &'a Invocation,
    progress: Progress,
    run_id: String,
    has_ended: bool,
}

impl Job<'_> {
    async fn run(&mut self, start: &Start, text: String) -> Result<()> {
        let Invocation { cwd, format, options, .. } = self.invocation;
        let client = self.invocation.connect().await?;
        let resumed = self.invocation.resumed(&client, start).await?;
        if let Some(session) = resumed.as_ref().filter(|session| session.cwd != *cwd) {
            let folder = session.cwd.to_string_lossy();
            output::note(format_args!("notice: this session works in {}", printable(&folder)));
        }
        let session_id = match &resumed {
            Some(session) => session.session_id.clone(),
            None => client.call(Create { cwd: cwd.clone() }).await?.session_id,
        };
        let mut interrupt = signal(SignalKind::interrupt())?;
        let quiet = *format != Format::StreamJson && !self.progress.is_shown();
        let types = quiet.then(|| QUIET_EVENTS.map(String::from).into());
        let subscribe =
            Subscribe { session_id: session_id.clone(), last: Some(0), quiet, types, after: None };
        let events = client.subscribe(subscribe);
        let attached = !start.detach;
        let options =
            RunOptions { unattended: attached, cancel_on_disconnect: attached, ..options.clone() };
        let prompt = Prompt { session_id: session_id.clone(), text, options, ..Prompt::default() };
        let accepted = client.call(prompt);
        let (mut events, accepted) = (events.await?, accepted.await);
        if accepted.is_err() && resumed.is_none() {
            let _ = client.call(Remove { session_id: session_id.clone() }).await;
        }
        let accepted = accepted?;
        self.run_id = accepted.run_id;
        if start.detach {
            return match format {
                Format::Text => output::line(session_id),
                _ => output::json(&json!({"session_id": session_id, "run_id": self.run_id})),
            };
        }
        if accepted.queued {
            output::note("notice: waiting for the run that is going in this session");
        }

        let run_id = Some(self.run_id.clone());
        let cancel_on_interrupt = async {
            interrupt.recv().await;
            cancel(&client, Cancel { session_id: session_id.clone(), run_id }).await
        };
        let end = tokio::select! {
            end = self.follow(&mut events) => end?,
            error = cancel_on_interrupt => return Err(error),
        };
        self.conclude(end, &session_id)
    }

    /// Shows this run's events, and none of the runs before it.
    async fn follow(&mut self, events: &mut Events) -> Result<RunFinished> {
        let mut has_started = false;
        loop {
            let received = events.next().await?;
            let is_own = match &received.event {
                Event::RunStarted(run) => {
                    has_started = run.run_id == self.run_id;
                    has_started
                }
                Event::RunFinished(end) => end.run_id == self.run_id,
                Event::CaughtUp { .. } | Event::ClientsChanged { .. } => false,
                _ => has_started,
            };
            if !is_own {
                continue;
            }
            self.progress.show(&received.event);
            if self.invocation.format == Format::StreamJson {
                // Not an `io::Error`, which would pass for a reader that has had enough.
                output::line(received.json).map_err(|error| {
                    anyhow!("cannot print the run's events, so it ends: {error}")
                })?;
            }
            if let Event::RunFinished(end) = received.event {
                self.has_ended = true;
                return Ok(end);
            }
        }
    }

    fn conclude(&self, end: RunFinished, session_id: &str) -> Result<()> {
        let RunFinished { status, result, error, turns, usage, .. } = end;
        let error = error.unwrap_or_default();
        match (status, self.invocation.format) {
            (Status::Cancelled, _) => Err(Failure::Cancelled.into()),
            (Status::Error, _) => Err(anyhow!(error)),
            (Status::Interrupted, _) => {
                Err(anyhow!("{error}; go on with `agent --resume {session_id}`"))
            }
            (Status::Done, Format::StreamJson) => Ok(()),
            (Status::Done, Format::Text) if io::stdout().is_terminal() => {
                output::line(printable(&result))
            }
            (Status::Done, Format::Text) => output::line(result),
            (Status::Done, Format::Json) => {
                let mut summary = json!({"result": result, "session_id": session_id, "turns": turns, "usage": usage});
                if let Some(cost) = usage.cost_usd {
                    summary["cost_usd"] = cost.into();
                }
                output::json(&summary)
            }
        }
    }
}

/// Returns only if the run does not end in time. Closing the connection cancels it all the same.
async fn cancel(client: &Client, request: Cancel) -> anyhow::Error {
    let never = async {
        let _ = client.call(request).await;
        std::future::pending::<()>().await;
    };
    let _ = tokio::time::timeout(CANCEL_PATIENCE, never).await;
    Failure::Cancelled.into()
}
