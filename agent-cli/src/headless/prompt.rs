//! The prompt of a headless run: what was typed, and what was piped in.

use std::io::{self, IsTerminal, Read};

use anyhow::{Context, Result, ensure};
use protocol::MAX_LINE_BYTES;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::{failure::Failure, output};

const SILENCE: Timespec = Timespec { tv_sec: 3, tv_nsec: 0 };

pub fn complete(typed: &str, waits: bool) -> Result<String> {
    let prompt = match typed {
        "-" => read_stdin(true)?,
        _ if io::stdin().is_terminal() && !waits => typed.to_owned(),
        _ => match read_stdin(waits)? {
            piped if piped.trim().is_empty() => typed.to_owned(),
            piped if typed.is_empty() => piped,
            piped => format!("{typed}\n\n{piped}"),
        },
    };
    if prompt.trim().is_empty() {
        return Err(Failure::usage("the prompt is empty"));
    }
    Ok(prompt)
}

/// Once anything has come, this waits for the rest: half an input would give a wrong answer.
fn read_stdin(waits: bool) -> Result<String> {
    let stdin = io::stdin();
    if !waits && poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&SILENCE)) == Ok(0) {
        output::note("notice: stdin was silent for 3 s and is skipped; --stdin waits for it");
        return Ok(String::new());
    }
    let mut bytes = Vec::new();
    stdin.take(MAX_LINE_BYTES as u64).read_to_end(&mut bytes).context("cannot read stdin")?;
    ensure!(
        bytes.len() < MAX_LINE_BYTES,
        "stdin is over the limit of {} MB; save it to a file and name that in the prompt",
        MAX_LINE_BYTES >> 20
    );
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
