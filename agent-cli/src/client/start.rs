//! Finding the daemon, and starting it when there is none. However many clients try at once, they
//! get one daemon: they take turns on one lock, and the daemon holds another while it lives.

use std::{
    env,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    os::unix::net::UnixStream,
    path::PathBuf,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use protocol::{
    ErrorCode, Locations, PROTOCOL, VERSION,
    api::Stop,
    locations::{build_of, open_private_file},
};

use super::Client;
use crate::output;

/// How long a daemon may hold its lock without listening, as it does while it exits.
const PATIENCE: Duration = Duration::from_secs(15);
const RETRY_PAUSE: Duration = Duration::from_millis(5);
const HANDSHAKE_ATTEMPTS: usize = 3;

impl Client {
    pub async fn connect_or_start(locations: &Locations) -> Result<Self> {
        let note = |problem| output::note(format_args!("notice: {problem}"));
        Self::connect_or_start_noting(locations, note).await
    }

    /// `note` is told if the daemon is of another build.
    pub async fn connect_or_start_noting(
        locations: &Locations,
        note: impl FnOnce(String),
    ) -> Result<Self> {
        let client = Self::reach(locations).await?;
        if client.is_own_build() {
            return Ok(client);
        }
        let stopped = client.call(Stop { if_idle: true }).await;
        let is_busy = stopped.is_err_and(|error| ErrorCode::of(&error) != ErrorCode::Failed);
        let client = match is_busy {
            true => client,
            false => {
                let old = client.daemon.pid;
                drop(client);
                wait_for_exit(old, locations).await?;
                Self::reach(locations).await?
            }
        };
        let problem = format!(
            "the daemon (version {}, pid {}) is of another build than this agent ({VERSION}) \
             and is in use; it is replaced once it is idle, or by `agent daemon stop`",
            client.daemon.version, client.daemon.pid
        );
        ensure!(client.daemon.protocol == PROTOCOL, problem);
        if !client.is_own_build() {
            note(problem);
        }
        Ok(client)
    }

    async fn reach(locations: &Locations) -> Result<Self> {
        // A daemon that is exiting can accept a connection and then drop it.
        for _ in 1..HANDSHAKE_ATTEMPTS {
            if let Ok(client) = Self::greet(connect_or_start(locations)?).await {
                return Ok(client);
            }
        }
        Self::greet(connect_or_start(locations)?).await
    }

    fn is_own_build(&self) -> bool {
        let daemon = &self.daemon;
        (daemon.protocol, &*daemon.version) == (PROTOCOL, VERSION)
            && own_daemon()
                .and_then(|own| build_of(&own))
                .is_none_or(|own| daemon.build == Some(own))
    }
}

/// A connection to the daemon, if one runs.
pub fn connect(locations: &Locations) -> Result<Option<UnixStream>> {
    let start = Instant::now();
    loop {
        let announced = || UnixStream::connect(locations.announced()?.1).ok();
        if let Some(stream) = UnixStream::connect(&locations.socket).ok().or_else(announced) {
            return Ok(Some(stream));
        }
        if !daemon_lives(locations) {
            return Ok(None);
        }
        ensure!(
            start.elapsed() < PATIENCE,
            "a daemon holds {} but does not listen; see `agent daemon logs`",
            locations.daemon_lock().display()
        );
        std::thread::sleep(RETRY_PAUSE);
    }
}

pub fn connect_or_start(locations: &Locations) -> Result<UnixStream> {
    if let Some(stream) = connect(locations)? {
        return Ok(stream);
    }
    let turn = open_private_file(&locations.start_lock())?;
    turn.lock().context("cannot lock the daemon's folder")?;
    if let Some(stream) = connect(locations)? {
        return Ok(stream);
    }
    // It fails if another was started by hand in the meantime, and then that one will do.
    let spawned = spawn_daemon();
    connect(locations)?.ok_or(()).or_else(|()| {
        spawned?;
        bail!("the daemon ended right after it started; see `agent daemon logs`")
    })
}

fn daemon_lives(locations: &Locations) -> bool {
    File::open(locations.daemon_lock()).is_ok_and(|lock| lock.try_lock_shared().is_err())
}

/// Returns once the daemon `pid` has let go of its lock, or another has taken it.
pub async fn wait_for_exit(pid: u32, locations: &Locations) -> Result<()> {
    let start = Instant::now();
    while daemon_lives(locations) && locations.announced().is_some_and(|(holder, _)| holder == pid)
    {
        ensure!(
            start.elapsed() < PATIENCE,
            "the daemon (pid {pid}) does not stop; see `agent daemon logs`"
        );
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    Ok(())
}

/// The client sends keys, so it must know who listens.
pub fn into_async(stream: UnixStream) -> Result<tokio::net::UnixStream> {
    stream.set_nonblocking(true)?;
    let stream = tokio::net::UnixStream::from_std(stream)?;
    // Under socket activation the listener may have been made by root.
    let is_trusted = [rustix::process::geteuid().as_raw(), 0].contains(&stream.peer_cred()?.uid());
    ensure!(
        is_trusted,
        "the daemon's socket belongs to another user; set AGENT_HOME to your own folder"
    );
    Ok(stream)
}

/// The `agentd` beside this program. It is preferred to one on the path.
fn own_daemon() -> Option<PathBuf> {
    Some(env::current_exe().ok()?.with_file_name("agentd")).filter(|program| program.is_file())
}

fn spawn_daemon() -> Result<()> {
    let is_kept = |name: &str| {
        matches!(name, "PATH" | "HOME" | "LANG" | "LANGUAGE" | "TZ")
            || name.starts_with("LC_")
            || name.starts_with("XDG_") && (name.ends_with("_HOME") || name.ends_with("_DIR"))
    };
    let (reader, writer) = io::pipe()?;
    let mut command = Command::new(own_daemon().unwrap_or_else(|| "agentd".into()));
    command.arg(protocol::AUTO_STARTED).current_dir("/").env_clear();
    command.envs(env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_kept)));
    if let Some(home) = env::var_os("AGENT_HOME").filter(|home| !home.is_empty()) {
        command.env("AGENT_HOME", std::path::absolute(home)?);
    }
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    command.spawn().context("cannot start agentd; install it beside agent, or on the PATH")?;
    drop(command);

    let (mut reader, mut said) = (BufReader::new(reader), String::new());
    reader.read_line(&mut said)?;
    if said == "ready\n" {
        return Ok(());
    }
    reader.read_to_string(&mut said)?;
    bail!("the daemon did not start: {}", said.trim_start_matches("ERROR: ").trim_end())
}
