//! Where mode `auto` runs commands: they may write only to the project and a temporary folder of
//! their own, and reach no network, no other program's socket and no well-known credentials.
//! `agentd` runs itself as a launcher, which gives up those rights and becomes the shell.

#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
mod system;

use std::{
    env,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use memchr::memmem;
use protocol::Locations;
use serde::{Deserialize, Serialize};

pub use system::has_survivors;

use crate::{paths, process::Environment, workspace::Workspace};

/// The first argument of the launcher.
pub const LAUNCH: &str = "--sandbox";
/// Hides the command's variables from the launcher, which starts unconfined: `LD_LIBRARY_PATH` may
/// name a folder that an earlier command wrote to.
const VARIABLE_PREFIX: &str = "SANDBOXED_";

/// Relative to the home folder.
const CREDENTIALS: &[&str] = &[
    ".aws",
    ".azure",
    ".cache/huggingface/token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude.json",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/google-chrome",
    ".config/chromium",
    ".docker",
    ".gem/credentials",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/keyrings",
    ".local/share/opencode/auth.json",
    ".mozilla",
    ".netrc",
    ".npmrc",
    ".password-store",
    ".pgpass",
    ".pypirc",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
];

/// How programs say that they were refused a file or the network.
const REFUSALS: &[&str] = &[
    "ermission denied",
    "not permitted",
    "EACCES",
    "EPERM",
    "EAI_AGAIN",
    "ould not resolve",
    "name resolution",
    "ailed to connect",
    "ouldn't connect",
    "unable to resolve",
    "out of pty",
];
/// Programs that may fail for lack of a network and say nothing.
const NETWORK_PROGRAMS: &[&str] = &["curl", "nc", "ping", "ssh", "wget"];

pub const EXPLANATION: &str = "[This ran in the sandbox: it can write only to the project and \
    $TMPDIR (not /tmp or /dev/shm), cannot signal what other calls started, and has no network \
    (localhost included), terminal or credentials. If that is what stopped it, work within those \
    limits, or call again with \"unsandboxed\": true to ask the user.]";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sandbox {
    project: PathBuf,
    /// What cannot be read, with links resolved.
    hidden: Vec<PathBuf>,
    /// What can be read though it lies in something hidden.
    revealed: Vec<PathBuf>,
}

impl Sandbox {
    /// Fails, with the reason, where the promises cannot be kept.
    pub fn plan(
        workspace: &Workspace,
        environment: &Environment,
        locations: &Locations,
    ) -> Result<Self> {
        system::ensure_supported()?;
        let project = workspace.project.clone();
        let own = [&locations.state, &locations.config, &locations.socket];
        let homes = environment.get("HOME").map(PathBuf::from).into_iter().chain(env::home_dir());
        let homes: Vec<PathBuf> = homes.flat_map(|home| paths::real(&home)).collect();
        // Nothing inside a writable folder can be protected.
        for place in own.into_iter().flat_map(|place| paths::real(place)).chain(homes.clone()) {
            ensure!(!place.starts_with(&project), "the project holds {}", place.display());
        }
        let credentials =
            homes.iter().flat_map(|home| CREDENTIALS.iter().map(|name| home.join(name)));
        let private = [locations.state.clone(), locations.config.join("settings.json")];
        let existing = |place: PathBuf| place.exists().then(|| place.canonicalize().ok())?;
        let mut hidden: Vec<PathBuf> = credentials.chain(private).filter_map(existing).collect();
        hidden.sort();
        hidden.dedup();
        let revealed = vec![locations.saved_output(), locations.config.join("skills")];
        Ok(Self { project, hidden, revealed })
    }

    /// Like [`Environment::shell`], with `temporary` as the private folder.
    pub fn shell(
        &self,
        environment: &Environment,
        script: &str,
        cwd: &Path,
        temporary: &Path,
    ) -> Result<Command> {
        // These caches would fail in the home folder, and cost only time to refill.
        let folders = [("TMPDIR", ""), ("GOCACHE", "go-build"), ("npm_config_cache", "npm")];
        let folders = folders
            .map(|(name, inner)| (name, temporary.join(inner).components().collect::<PathBuf>()));
        let mut command = Environment::default().command("/proc/self/exe", cwd);
        command.arg0("agentd").args([LAUNCH, &serde_json::to_string(self)?]).arg(temporary);
        command.arg(environment.with_umask(script));
        command.envs(environment.variables.iter().map(|(name, value)| (variable(name), value)));
        command.envs(folders.map(|(name, folder)| (variable(name), folder)));
        Ok(command)
    }
}

/// The name under which the launcher is given a variable of the command's.
fn variable(name: &str) -> String {
    format!("{VARIABLE_PREFIX}{name}")
}

/// The launcher. It returns only if it fails, and then nothing has run.
pub fn launch() -> anyhow::Error {
    let confined = || {
        let arguments: Vec<_> = env::args_os().skip(2).collect();
        let [plan, temporary, script] = &arguments[..] else { anyhow::bail!("bad arguments") };
        let sandbox: Sandbox = serde_json::from_slice(plan.as_encoded_bytes())?;
        system::confine(&sandbox, Path::new(temporary))?;
        let variables = env::vars_os().filter_map(|(name, value)| {
            Some((name.to_str()?.strip_prefix(VARIABLE_PREFIX)?.to_owned(), value))
        });
        let mut shell = Command::new("/bin/sh");
        shell.arg0("sh").arg("-c").arg(script).env_clear().envs(variables);
        Err::<std::convert::Infallible, _>(shell.exec()).context("cannot run /bin/sh")
    };
    let Err(error) = confined();
    error.context("cannot start the sandbox")
}

/// Whether a piece of a command's output looks like the sandbox's doing.
pub fn shows_refusal(output: &[u8]) -> bool {
    REFUSALS.iter().any(|refusal| memmem::find(output, refusal.as_bytes()).is_some())
}

pub fn needs_network(script: &str) -> bool {
    script.split(|c: char| !c.is_alphanumeric()).any(|word| NETWORK_PROGRAMS.contains(&word))
}
