//! One run of a program: feeds it, reads it, and ends its whole process group if it must.

use std::{
    io::{self, ErrorKind},
    os::{fd::OwnedFd, unix::process::ExitStatusExt},
    process::{Command, ExitStatus, Stdio},
    time::Duration,
};

use anyhow::{Result, anyhow};
use bytes::Bytes;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{io::AsyncWriteExt, net::unix::pipe::Receiver};
use tokio_util::sync::CancellationToken;

/// How long a program gets to tidy up between SIGTERM and SIGKILL.
pub(super) const GRACE: Duration = Duration::from_millis(250);
const CHUNK_BYTES: usize = 32 << 10;

pub struct Job {
    command: Command,
    input: Option<Bytes>,
    merge_stderr: bool,
    timeout: Duration,
    cancel: CancellationToken,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// Death by signal N is 128 + N.
    Code(i32),
    TimedOut,
    Cancelled,
}

impl Job {
    /// `command` comes from an [`super::Environment`].
    pub fn new(command: Command) -> Self {
        let cancel = CancellationToken::new();
        Self { command, input: None, merge_stderr: false, timeout: Duration::MAX, cancel }
    }

    pub fn input(self, input: impl Into<Bytes>) -> Self {
        Self { input: Some(input.into()), ..self }
    }

    /// Reports stderr as stdout, through one pipe, which keeps their order.
    pub fn merge_stderr(self) -> Self {
        Self { merge_stderr: true, ..self }
    }

    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub fn cancel_on(self, cancel: &CancellationToken) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// Returns when the program exits, even if a child of it still holds its output.
    /// Dropping the future kills the process group.
    pub async fn run(mut self, mut on_output: impl FnMut(Stream, &[u8])) -> Result<Exit> {
        if self.cancel.is_cancelled() {
            return Ok(Exit::Cancelled);
        }
        let (mut stdout, writer) = Output::open(Stream::Stdout)?;
        let (mut stderr, error_writer) = match self.merge_stderr {
            true => (Output { stream: Stream::Stderr, pipe: None }, writer.try_clone()?),
            false => Output::open(Stream::Stderr)?,
        };
        let stdin = if self.input.is_some() { Stdio::piped() } else { Stdio::null() };
        self.command.stdin(stdin).stdout(writer).stderr(error_writer);
        let mut child = spawn(self.command)?;
        let mut group = Group::of(&child);

        let stdin = child.stdin.take().zip(self.input);
        let feed = async {
            if let Some((mut stdin, input)) = stdin {
                // A program is free to ignore its input.
                let _ = stdin.write_all(&input).await;
            }
            std::future::pending::<()>().await;
        };
        let deadline = tokio::time::sleep(self.timeout);
        tokio::pin!(feed, deadline);
        let exit = loop {
            tokio::select! {
                status = child.wait() => break Exit::Code(exit_code(status?)),
                () = &mut deadline => break Exit::TimedOut,
                () = self.cancel.cancelled() => break Exit::Cancelled,
                () = &mut feed => {}
                () = stdout.readable() => stdout.read_ready(&mut on_output),
                () = stderr.readable() => stderr.read_ready(&mut on_output),
            }
            tokio::task::coop::consume_budget().await;
        };
        if !matches!(exit, Exit::Code(_)) {
            group.signal(Signal::TERM);
            let _ = tokio::time::timeout(GRACE, child.wait()).await;
            group.signal(Signal::KILL);
            let _ = tokio::time::timeout(GRACE, child.wait()).await;
        }
        group.0 = None;
        stdout.finish(&mut on_output);
        stderr.finish(&mut on_output);
        Ok(exit)
    }
}

pub(super) fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(128 + status.signal().unwrap_or(0))
}

pub(super) fn spawn(command: Command) -> Result<tokio::process::Child> {
    let mut command = tokio::process::Command::from(command);
    command.spawn().map_err(|error| {
        let command = command.as_std();
        match command.get_current_dir() {
            Some(folder) if !folder.is_dir() => {
                anyhow!("the working directory {} no longer exists", folder.display())
            }
            _ if error.kind() == ErrorKind::ArgumentListTooLong => {
                anyhow!("the command is too long for the system to run; put it in a file")
            }
            _ => anyhow!("cannot start {}: {error}", command.get_program().display()),
        }
    })
}

pub(super) struct Group(Option<Pid>);

impl Group {
    pub fn of(leader: &tokio::process::Child) -> Self {
        Self(leader.id().and_then(|id| Pid::from_raw(id as i32)))
    }

    pub fn signal(&self, signal: Signal) {
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, signal);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

struct Output {
    stream: Stream,
    /// `None` once every writer has closed it.
    pipe: Option<Receiver>,
}

impl Output {
    fn open(stream: Stream) -> io::Result<(Self, io::PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        let reader = OwnedFd::from(reader);
        rustix::io::ioctl_fionbio(&reader, true)?;
        Ok((Self { stream, pipe: Some(Receiver::from_owned_fd_unchecked(reader)?) }, writer))
    }

    async fn readable(&self) {
        match &self.pipe {
            Some(pipe) => drop(pipe.readable().await),
            None => std::future::pending().await,
        }
    }

    fn read_ready(&mut self, on_output: &mut impl FnMut(Stream, &[u8])) {
        let mut buffer = [0; CHUNK_BYTES];
        match self.pipe.as_ref().map(|pipe| pipe.try_read(&mut buffer)) {
            Some(Ok(count @ 1..)) => on_output(self.stream, &buffer[..count]),
            Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => {}
            _ => self.pipe = None,
        }
    }

    /// Reports what was written before the exit, and no more: a child may write for ever.
    fn finish(self, on_output: &mut impl FnMut(Stream, &[u8])) {
        let Some(mut pipe) = self.pipe else { return };
        let mut rest = vec![0; rustix::io::ioctl_fionread(&pipe).unwrap_or(0) as usize];
        if let Ok(count @ 1..) = rustix::io::read(&pipe, &mut rest) {
            on_output(self.stream, &rest[..count]);
        }
        if rustix::io::read(&pipe, &mut [0]) != Ok(0) {
            // Closing the pipe would kill the background child at its next write.
            tokio::spawn(async move { tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await });
        }
    }
}
