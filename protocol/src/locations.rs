//! Where the user's files, the store and the socket are.

use std::{
    env, fs,
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt},
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use etcetera::{BaseStrategy, base_strategy::Xdg};

use crate::Variables;

/// A socket's address holds 104 bytes on macOS and 108 on Linux.
const MAX_SOCKET_PATH: usize = 100;

#[derive(Debug, Clone)]
pub struct Locations {
    /// The user's `settings.json`, `AGENTS.md`, `skills/`, `commands/` and `agents/`.
    pub config: PathBuf,
    pub state: PathBuf,
    pub socket: PathBuf,
    /// The home folder in which other agents keep their files. `AGENT_HOME` hides it.
    pub other_agents_home: Option<PathBuf>,
}

impl Locations {
    pub fn from_environment() -> Result<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        if let Some(home) = variable("AGENT_HOME") {
            let home = path::absolute(home).context("cannot resolve AGENT_HOME")?;
            let socket = socket_in(&home);
            return Ok(Self { config: home.clone(), state: home, socket, other_agents_home: None });
        }
        let xdg = Xdg::new().context("no home folder; set HOME or AGENT_HOME")?;
        let state = xdg.state_dir().unwrap_or_else(|| xdg.data_dir()).join("agent");
        let runtime = xdg.runtime_dir().map(|folder| folder.join("agent"));
        Ok(Self {
            config: xdg.config_dir().join("agent"),
            socket: socket_in(runtime.as_ref().unwrap_or(&state)),
            state,
            other_agents_home: Some(xdg.home_dir().to_owned()),
        })
    }

    /// The user's files as a caller with this environment means them. The daemon's own environment
    /// is that of its first client, or of systemd.
    pub fn for_caller(&self, variables: Option<&Variables>) -> Self {
        let folder = |name| variables?.get(name).map(PathBuf::from).filter(|at| at.is_absolute());
        // Under `AGENT_HOME`, every client of this daemon has named the same folder.
        let Some(home) = self.other_agents_home.as_ref().and(folder("HOME")) else {
            return self.clone();
        };
        let config = folder("XDG_CONFIG_HOME").unwrap_or(home.join(".config")).join("agent");
        Self { config, other_agents_home: Some(home), ..self.clone() }
    }

    /// Containers, WSL and `su` leave `XDG_RUNTIME_DIR` naming a folder that is missing or another
    /// user's. Clients find the other socket through [`Self::announced`].
    pub fn with_usable_socket(self) -> Self {
        match self.socket.parent().map(create_private_folder) {
            Some(Err(_)) => Self { socket: socket_in(&self.state), ..self },
            _ => self,
        }
    }

    pub fn store(&self) -> PathBuf {
        self.state.join("sessions.db")
    }

    pub fn log(&self) -> PathBuf {
        self.state.join("agentd.log")
    }

    /// Whole copies of tool output that was too long for the model.
    pub fn saved_output(&self) -> PathBuf {
        self.state.join("output")
    }

    /// Locked while a daemon lives. It holds that daemon's process id and socket.
    pub fn daemon_lock(&self) -> PathBuf {
        self.state.join("agentd.lock")
    }

    /// What the last daemon wrote in its lock, for clients whose environment names another socket.
    pub fn announced(&self) -> Option<(u32, PathBuf)> {
        let text = fs::read_to_string(self.daemon_lock()).ok()?;
        let (pid, socket) = text.split_once(' ')?;
        Some((pid.parse().ok()?, socket.into()))
    }

    /// Locked by the one client that is starting a daemon.
    pub fn start_lock(&self) -> PathBuf {
        self.state.join("start.lock")
    }
}

fn socket_in(folder: &Path) -> PathBuf {
    let socket = folder.join("agentd.sock");
    if socket.as_os_str().len() <= MAX_SOCKET_PATH {
        return socket;
    }
    let name = crate::digest(socket.as_os_str().as_encoded_bytes());
    format!("/tmp/agent-{}/{name}.sock", rustix::process::geteuid().as_raw()).into()
}

/// Creates a folder that only this user can enter, or checks that an existing one is theirs.
pub fn create_private_folder(folder: &Path) -> Result<()> {
    const HINT: &str = "set AGENT_HOME to a folder that you own";
    let created = fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
    let metadata = created
        .and_then(|()| folder.metadata())
        .with_context(|| format!("cannot create {} ({HINT})", folder.display()))?;
    let is_own = metadata.uid() == rustix::process::geteuid().as_raw();
    ensure!(is_own, "{} belongs to another user; {HINT}", folder.display());
    Ok(())
}

/// Opens a file that only this user can read, creating it and its folder if need be.
pub fn open_private_file(path: &Path) -> Result<fs::File> {
    path.parent().map(create_private_folder).transpose()?;
    let mut options = fs::File::options();
    options.read(true).write(true).create(true).truncate(false).mode(0o600);
    options.open(path).with_context(|| {
        format!("cannot write {} (set AGENT_HOME to a writable folder)", path.display())
    })
}

/// Tells one build of a program from another without reading it.
pub fn build_of(program: &Path) -> Option<String> {
    let metadata = program.metadata().ok()?;
    Some(format!("{}-{}.{}", metadata.len(), metadata.mtime(), metadata.mtime_nsec()))
}
