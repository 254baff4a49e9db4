//! A program that runs for as long as the daemon wants it, and no longer than the daemon lives.

use std::{
    path::Path,
    process::{Command, Stdio},
    sync::Arc,
};

use anyhow::Result;
use parking_lot::Mutex;
use rustix::process::Signal;
use tokio::{
    io::AsyncReadExt,
    process::{Child, ChildStderr, ChildStdin, ChildStdout},
    time::timeout,
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Environment,
    job::{GRACE, Group, exit_code, spawn},
};

const KEPT_STDERR_BYTES: usize = 8 << 10;
/// Only the daemon holds the other end of this script's stdin, so its death ends the `read`.
const GUARD: &str = r#"read -r _; kill -s TERM -- "-$0" && sleep 1 && kill -s KILL -- "-$0""#;

/// Dropping it kills its process group.
pub struct Service {
    child: Child,
    group: Group,
    guard: Child,
    stderr: Arc<Mutex<Vec<u8>>>,
    draining: AbortOnDropHandle<()>,
}

pub struct Ended {
    /// `None` if it had to be killed.
    pub code: Option<i32>,
    /// The last of what it wrote there.
    pub stderr: String,
}

impl Service {
    /// `command` comes from an [`Environment`].
    pub fn start(mut command: Command) -> Result<(Self, ChildStdout, ChildStdin)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = spawn(command)?;
        let group = Group::of(&child);
        let mut guard = Environment::default().shell(GUARD, Path::new("/"));
        guard.arg(child.id().expect("nobody has waited for it").to_string());
        guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let guard = spawn(guard)?;

        const PIPED: &str = "it was piped above";
        let (stdout, stdin) = (child.stdout.take().expect(PIPED), child.stdin.take().expect(PIPED));
        let stderr = Arc::<Mutex<_>>::default();
        let draining = tokio::spawn(keep_tail(child.stderr.take().expect(PIPED), stderr.clone()));
        let draining = AbortOnDropHandle::new(draining);
        Ok((Self { child, group, guard, stderr, draining }, stdout, stdin))
    }

    pub async fn exited(&mut self) {
        let _ = self.child.wait().await;
    }

    /// Gives it a moment to exit by itself, and then ends its whole process group.
    pub async fn stop(self) -> Ended {
        let Self { mut child, group, mut guard, stderr, draining } = self;
        let status = timeout(GRACE, child.wait()).await;
        group.signal(Signal::TERM);
        let _ = timeout(GRACE, child.wait()).await;
        drop(group);
        let _ = guard.kill().await;
        let _ = timeout(GRACE, draining).await;
        let stderr = String::from_utf8_lossy(&stderr.lock()).into_owned();
        Ended { code: status.ok().and_then(Result::ok).map(exit_code), stderr }
    }
}

async fn keep_tail(mut pipe: ChildStderr, tail: Arc<Mutex<Vec<u8>>>) {
    let mut buffer = vec![0; KEPT_STDERR_BYTES];
    while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
        let mut tail = tail.lock();
        tail.extend_from_slice(&buffer[..count]);
        let excess = tail.len().saturating_sub(KEPT_STDERR_BYTES);
        tail.drain(..excess);
    }
}
