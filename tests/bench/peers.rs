//! The agents that are raced. Peers come from the folder that `AGENT_BENCH_PEERS` names, and run
//! only in namespaces whose one network is the loopback.

use std::{
    env, fs,
    net::TcpStream,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::Command,
};

use rustix::process::Signal;
use serde_json::{Value, json};
use testkit::{PlannedModel, Running, World, kill, wait_until};

const PEERS: &str = "AGENT_BENCH_PEERS";
const ISOLATED: &str = "AGENT_BENCH_ISOLATED";
/// Free, since the network is this benchmark's own.
const SERVER: &str = "127.0.0.1:4096";

/// If there are peers, starts this program again without a network or an environment.
pub fn isolate() {
    let Some(peers) = env::var_os(PEERS).filter(|_| env::var_os(ISOLATED).is_none()) else {
        return;
    };
    let peers = fs::canonicalize(peers).expect("the peers' folder exists");
    let path = format!("{}/node/bin:{}:/usr/sbin", peers.display(), env::var("PATH").unwrap());
    let mut command = Command::new("unshare");
    command.env_clear().env("PATH", path).env(PEERS, peers).env(ISOLATED, "1");
    command.args((!rustix::process::geteuid().is_root()).then_some("--map-root-user"));
    command.args(["--net", "--pid", "--fork", "--kill-child", "--mount-proc"]);
    // The shell stays as process 1, to reap orphans.
    command.args(["sh", "-c", r#"ip link set lo up && "$@"; exit $?"#, "sh"]);
    panic!("cannot run unshare: {}", command.args(env::args_os()).exec());
}

pub struct Subject {
    pub name: &'static str,
    pub world: World,
    pub program: PathBuf,
    /// The prompt comes after these.
    arguments: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
    /// Its shell tool, and that tool's parameter.
    shell: (&'static str, &'static str),
    /// The arguments that start its server, if it needs one.
    server: Vec<String>,
    /// Whether its daemon or server has served a run before it is measured.
    pub is_warm: bool,
    pub installed: Vec<PathBuf>,
}

impl Subject {
    fn new(name: &'static str, program: PathBuf, arguments: &str) -> Self {
        Self {
            name,
            world: testkit::world!(),
            installed: vec![program.clone()],
            program,
            arguments: arguments.split(' ').map(String::from).collect(),
            variables: Vec::new(),
            shell: ("bash", "command"),
            server: Vec::new(),
            is_warm: false,
        }
    }

    pub fn is_peer(&self) -> bool {
        !self.name.starts_with("agent")
    }

    /// The program, set up but with no arguments.
    pub fn bare_command(&self) -> Command {
        let mut command = self.world.program(&self.program);
        command.env("TMPDIR", &self.world.root).env("SHELL", "/bin/bash").env("LANG", "C.UTF-8");
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn command(&self, prompt: &str) -> Command {
        let mut command = self.bare_command();
        command.args(&self.arguments).arg(prompt);
        command
    }

    pub fn shell_call(&self, script: &str) -> (String, Value) {
        (self.shell.0.to_owned(), json!({self.shell.1: script}))
    }

    pub fn start_server(&self) -> Option<Running> {
        let server = (!self.server.is_empty())
            .then(|| Running::start(self.bare_command().args(&self.server)))?;
        wait_until("the peer's server listens", || TcpStream::connect(SERVER).is_ok());
        Some(server)
    }

    /// Leaves none of its processes.
    pub fn stop(&self) {
        self.world.run(&["daemon", "stop"]).ok();
        wait_until("its processes have ended", || {
            self.world.processes().into_iter().inspect(|pid| kill(*pid, Signal::KILL)).count() == 0
        });
    }

    fn home_file(&self, path: &str, content: impl ToString) {
        self.world.write(self.world.home.join(path), content.to_string());
    }
}

/// This product, cold and warm, and then whichever peers are installed.
pub fn subjects(model: &PlannedModel) -> Vec<Subject> {
    let own = |name, is_warm| {
        let program = PathBuf::from(env!("CARGO_BIN_EXE_agent"));
        let mut subject = Subject::new(name, program, "--yes --max-turns 1000 -p");
        subject.world.use_http(model);
        subject.installed.push(env!("CARGO_BIN_EXE_agentd").into());
        Subject { is_warm, ..subject }
    };
    let mut subjects = vec![own("agent", false), own("agent, daemon up", true)];
    if let Some(peers) = env::var_os(PEERS).map(PathBuf::from) {
        let url = model.url();
        subjects.extend(claude(&peers.join("claude"), &url));
        subjects.extend(
            [false, true].into_iter().filter_map(|warm| codex(&peers.join("codex"), &url, warm)),
        );
        subjects.extend(opencode(&peers.join("opencode"), &url));
        subjects.extend(pi(&peers.join("pi"), &url));
    }
    subjects
}

/// The first entry of `folder` whose name starts with `prefix`.
fn entry(folder: &Path, prefix: &str) -> Option<PathBuf> {
    let entries = fs::read_dir(folder).ok()?.flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|e| e.path())
        .min()
}

fn switches(names: &[&'static str]) -> Vec<(&'static str, String)> {
    names.iter().map(|name| (*name, "1".to_owned())).collect()
}

fn claude(root: &Path, url: &str) -> Option<Subject> {
    let program =
        entry(&root.join("node_modules/@anthropic-ai"), "claude-code-linux")?.join("claude");
    let arguments = "--bare --permission-mode dontAsk --allowedTools Bash -p";
    let mut variables = switches(&[
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "DISABLE_AUTOUPDATER",
        "DISABLE_AUTO_COMPACT",
        "ANTHROPIC_API_KEY",
    ]);
    variables.push(("ANTHROPIC_BASE_URL", url.into()));
    Some(Subject {
        variables,
        shell: ("Bash", "command"),
        ..Subject::new("claude --bare", program, arguments)
    })
}

fn codex(root: &Path, url: &str, is_warm: bool) -> Option<Subject> {
    let package = entry(&root.join("node_modules/@openai"), "codex-linux")?;
    let program = entry(&package.join("vendor"), "")?.join("bin/codex");
    let mut subject = match is_warm {
        false => Subject::new("codex", program, "exec --skip-git-repo-check"),
        true => Subject {
            server: ["app-server", "--listen", &format!("ws://{SERVER}")].map(String::from).into(),
            ..Subject::new("codex, server up", program, &format!("exec --remote ws://{SERVER}"))
        },
    };
    (subject.is_warm, subject.shell, subject.installed) =
        (is_warm, ("exec_command", "cmd"), vec![root.into()]);
    let provider = format!(r#"{{ name = "mock", base_url = "{url}/v1", wire_api = "responses" }}"#);
    let config = [
        &format!("model_providers.mock = {provider}"),
        r#"model_provider = "mock""#,
        r#"model = "gpt-5.5""#,
        r#"sandbox_mode = "danger-full-access""#,
        r#"approval_policy = "never""#,
        "check_for_update_on_startup = false",
        "analytics.enabled = false",
        "features = { apps = false, plugins = false }",
    ];
    subject.home_file(".codex/config.toml", config.join("\n"));
    Some(subject)
}

fn opencode(root: &Path, url: &str) -> Option<Subject> {
    let program = entry(&root.join("node_modules"), "opencode-linux")?.join("bin/opencode");
    let variables = switches(&[
        "OPENCODE_DISABLE_AUTOCOMPACT",
        "OPENCODE_DISABLE_AUTOUPDATE",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS",
        "OPENCODE_DISABLE_LSP_DOWNLOAD",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_PRUNE",
    ]);
    let subject = Subject { variables, ..Subject::new("opencode", program, "run") };
    let provider = json!({
        "npm": "@ai-sdk/anthropic",
        "models": {"m": {"limit": {"context": 2_000_000, "output": 8192}}},
        "options": {"apiKey": "none", "baseURL": format!("{url}/v1")},
    });
    let config =
        json!({"model": "mock/m", "provider": {"mock": provider}, "permission": {"bash": "allow"}});
    subject.home_file(".config/opencode/opencode.json", config);
    Some(subject)
}

fn pi(root: &Path, url: &str) -> Option<Subject> {
    let program = entry(&root.join("node_modules/.bin"), "pi")?;
    let subject = Subject {
        variables: switches(&["PI_OFFLINE", "PI_SKIP_VERSION_CHECK"]),
        installed: vec![root.into()],
        ..Subject::new("pi", program, "--provider mock --model m -p")
    };
    let models = json!([{"id": "m", "contextWindow": 2_000_000}]);
    let provider =
        json!({"api": "anthropic-messages", "apiKey": "none", "baseUrl": url, "models": models});
    subject.home_file(".pi/agent/models.json", json!({"providers": {"mock": provider}}));
    subject.home_file(".pi/agent/settings.json", json!({"compaction": {"enabled": false}}));
    Some(subject)
}
