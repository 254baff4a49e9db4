//! A throw-away machine: a home, a project, a daemon of its own and a cleared environment.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{MockModel, Outcome, PlannedModel, Reply, Rpc, Running, is_alive, kill, wait_until};

pub struct World {
    pub agent: PathBuf,
    /// Holds the three folders below.
    pub root: PathBuf,
    pub home: PathBuf,
    pub agent_home: PathBuf,
    /// The working directory. Its name has a space, to catch missing quotes.
    pub project: PathBuf,
    /// The default model, `mock/m`, declared in the user's settings.
    pub model: MockModel,
    _folder: TempDir,
}

impl World {
    pub fn new(agent: impl Into<PathBuf>) -> Self {
        let folder = tempfile::Builder::new().prefix("agent-test-").tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let [home, agent_home, project] =
            ["home", "state", "My Project"].map(|name| root.join(name));
        [&home, &agent_home, &project].iter().for_each(|folder| fs::create_dir(folder).unwrap());
        let model = MockModel::start(root.join("model"));
        let world =
            Self { agent: agent.into(), root, home, agent_home, project, model, _folder: folder };
        world.user_settings(json!({}));
        world
    }

    /// Writes the user's settings: the mock model, and then `extra`'s keys.
    pub fn user_settings(&self, extra: Value) {
        let provider = json!({"type": "command", "command": self.model.command()});
        let mut settings = json!({"providers": {"mock": provider}, "model": "mock/m"});
        settings.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        self.write(self.agent_home.join("settings.json"), settings.to_string());
    }

    /// Writes the project's settings.
    pub fn settings(&self, settings: Value) {
        self.write(".agent/settings.json", format!("{settings:#}"));
    }

    /// Writes a file and its folders. A relative path is in the project.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.project.join(path)).unwrap()
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.project.join(path).exists()
    }

    /// Waits for a command to write a process id to `path`.
    pub fn pid_in(&self, path: &str) -> u32 {
        wait_until(path, || self.exists(path) && self.read(path).ends_with('\n'));
        self.read(path).trim().parse().unwrap()
    }

    /// Any program, in the project and with this world's environment.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().current_dir(&self.project).stdin(Stdio::null());
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("HOME", &self.home).env("AGENT_HOME", &self.agent_home);
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(&self.agent);
        command.args(arguments);
        command
    }

    pub fn spawn(&self, arguments: &[&str]) -> Running {
        Running::start(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Outcome {
        self.spawn(arguments).finish()
    }

    /// Starts a shell script in which `$AGENT` is the client.
    pub fn spawn_shell(&self, script: &str) -> Running {
        Running::start(self.program("/bin/sh").env("AGENT", &self.agent).args(["-c", script]))
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> Outcome {
        self.spawn_shell(script).finish()
    }

    /// Runs `agent --yes -p` with `stream-json`, and leaves it going.
    pub fn stream(&self, prompt: &str) -> Running {
        self.spawn(&["--yes", "--output-format", "stream-json", "-p", prompt])
    }

    /// The id of the last active session.
    pub fn last_session(&self) -> String {
        let listed = self.run(&["sessions", "--all", "--output-format", "json"]).json();
        listed["sessions"][0]["session_id"].as_str().expect("a session").to_owned()
    }

    pub fn stored_events(&self, session: &str) -> Vec<Value> {
        self.run(&["show", session, "--output-format", "stream-json"]).events()
    }

    /// Starts the daemon if need be, and returns its `pid`, `version` and `socket`.
    pub fn daemon(&self) -> Value {
        self.run(&["daemon", "start", "--output-format", "json"]).json()
    }

    pub fn daemon_pid(&self) -> u32 {
        self.daemon()["pid"].as_u64().unwrap() as u32
    }

    pub fn rpc(&self) -> Rpc {
        Rpc::connect(self.daemon()["socket"].as_str().unwrap().as_ref())
    }

    /// Makes the project look like a clone.
    pub fn add_remote(&self) {
        self.write(".git/config", "[remote \"origin\"]\n\turl = ../elsewhere\n");
    }

    /// A new session that waits for an answer about `command`, and a subscriber of it.
    pub fn session_asking_to_run(&self, command: &str) -> (Rpc, String) {
        self.model.script([Reply::bash(command)]);
        let mut rpc = self.rpc();
        let session = rpc.open_session(&self.project);
        rpc.call("session.prompt", json!({"session_id": session, "text": "go"}));
        rpc.event("approval_requested");
        (rpc, session)
    }

    /// Makes `model` the default, as `http/m`.
    pub fn use_http(&self, model: &PlannedModel) {
        let provider = json!({"type": "anthropic", "base_url": model.url()});
        self.user_settings(json!({"providers": {"http": provider}, "model": "http/m"}));
    }

    /// Every process that has this world's home in its environment, and so was started in it.
    pub fn processes(&self) -> Vec<u32> {
        let mark = format!("HOME={}", self.home.display());
        let own = |entry: fs::DirEntry| {
            let pid = entry.file_name().to_str()?.parse().ok()?;
            let environment = fs::read(entry.path().join("environ")).ok()?;
            environment.split(|byte| *byte == 0).any(|one| one == mark.as_bytes()).then_some(pid)
        };
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(own).collect()
    }

    pub fn signal_daemon(&self, signal: Signal) {
        let pid = self.daemon_pid();
        kill(pid, signal);
        wait_until("the daemon has exited", || !is_alive(pid));
    }
}

impl Drop for World {
    fn drop(&mut self) {
        let _ = self.command(&["daemon", "stop"]).current_dir("/").output();
        self.processes().into_iter().for_each(|pid| kill(pid, Signal::KILL));
    }
}
