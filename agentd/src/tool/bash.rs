//! Runs a shell command.

use std::{
    process::Command,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context as _, Result};
use async_trait::async_trait;
use protocol::{CALL_MARKER, Event};
use serde::Deserialize;
use serde_json::json;

use super::{Call, Context, Output, Tool, capture::Capture};
use crate::{
    conversation::ToolSpec,
    permission::UNSANDBOXED,
    process::{Environment, Exit, Job},
    sandbox,
    scope::Sandboxed,
    text,
};

const DEFAULT_TIMEOUT_SECONDS: f64 = 600.0;

/// Nobody is there to use a pager, an editor or a password prompt.
const UNATTENDED: [(&str, &str); 7] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

/// Live output beyond this rate is more than anyone can read.
const LIVE_BYTES_PER_WINDOW: usize = 32 << 10;
const LIVE_WINDOW: Duration = Duration::from_millis(100);

pub struct Bash;

#[derive(Deserialize)]
struct Input {
    command: String,
    timeout: Option<f64>,
}

#[async_trait]
impl Tool for Bash {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "bash".into(),
            description: "Run a command with `sh -c`. Each call starts in the working directory, \
                          with no stdin or terminal. Start servers with `&`."
                .into(),
            input_schema: json!({
                "type": "object",
                "properties": {
                    "command": {"type": "string"},
                    "timeout": {"type": "number", "description": "Seconds, default 600"},
                    UNSANDBOXED: {
                        "type": "boolean",
                        "description": "Only after the sandbox blocked it: asks the user",
                    },
                },
                "required": ["command"],
            }),
        }
    }

    async fn run(&self, call: &Call<'_>) -> Result<Output> {
        let input: Input = call.parse()?;
        let seconds = input.timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        let timeout = Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
        let timeout = timeout.context("bad input: timeout must be a positive number of seconds")?;

        let context = call.context;
        let (command, sandboxed) = command(call, &input.command)?;
        let job = Job::new(command).merge_stderr().timeout(timeout).cancel_on(&context.cancel);

        let mut capture = Capture::new(&context.scope.locations);
        let mut live = LiveOutput::new(call);
        let mut was_refused = false;
        let exit = job.run(|_, bytes| {
            was_refused = was_refused || sandboxed.is_some() && sandbox::shows_refusal(bytes);
            capture.push(bytes);
            live.push(bytes);
        });
        let footer = match exit.await? {
            Exit::Code(0) => String::new(),
            Exit::Code(code) => format!("exit code: {code}"),
            Exit::TimedOut => format!("timed out after {seconds} s and was killed"),
            Exit::Cancelled => "interrupted: the run was cancelled; it may have had effects".into(),
        };
        let is_error = !footer.is_empty();
        let mut ending = String::new();
        if let Some(sandboxed) = sandboxed {
            sandboxed.report_changes(&context.session, &context.cancel)?;
            if was_refused || is_error && sandbox::needs_network(&input.command) {
                ending += sandbox::EXPLANATION;
            }
        }
        text::append_line(&mut ending, &footer);
        Ok(Output { is_error, ..Output::text(capture.finish(&ending)) })
    }
}

/// The shell for `script`, in the sandbox if the run has one and the call did not ask to leave it.
fn command(call: &Call, script: &str) -> Result<(Command, Option<Arc<Sandboxed>>)> {
    let Context { scope, environment, session, .. } = call.context;
    let (cwd, marker) = (&scope.workspace.cwd, session.call_marker(call.seq));
    let added = UNATTENDED.into_iter().chain([(CALL_MARKER, &*marker)]);
    let Some(sandbox) = scope.permissions.sandbox_for(call.input) else {
        let mut command = environment.shell(script, cwd);
        command.envs(added);
        return Ok((command, None));
    };
    let sandboxed = Sandboxed::of(scope)?;
    let mut environment = Environment::clone(environment);
    environment.variables.extend(added.map(|(name, value)| (name.into(), value.into())));
    Ok((sandbox.shell(&environment, script, cwd, sandboxed.temporary())?, Some(sandboxed)))
}

struct LiveOutput<'a> {
    call: &'a Call<'a>,
    /// Holds back a character that is split between two reads.
    decoder: encoding_rs::Decoder,
    window_start: Instant,
    bytes_in_window: usize,
}

impl<'a> LiveOutput<'a> {
    fn new(call: &'a Call<'a>) -> Self {
        let decoder = encoding_rs::UTF_8.new_decoder_without_bom_handling();
        Self { call, decoder, window_start: Instant::now(), bytes_in_window: 0 }
    }

    fn push(&mut self, bytes: &[u8]) {
        if self.window_start.elapsed() > LIVE_WINDOW {
            (self.window_start, self.bytes_in_window) = (Instant::now(), 0);
        }
        if self.bytes_in_window < LIVE_BYTES_PER_WINDOW && self.call.context.session.is_watched() {
            self.bytes_in_window += bytes.len();
            let mut text = String::with_capacity(bytes.len() * 3 + 8);
            let _ = self.decoder.decode_to_string(bytes, &mut text, false);
            let tool_use_id = self.call.id.to_owned();
            self.call.context.session.announce(Event::ToolOutput { tool_use_id, text });
        }
    }
}
