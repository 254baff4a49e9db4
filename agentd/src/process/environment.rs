//! The variables and umask of the client that a run works for.

use std::{
    ffi::OsStr, fs::File, os::unix::process::CommandExt, path::Path, process::Command,
    sync::LazyLock,
};

use protocol::Variables;

/// True only for a daemon that was started by hand in a terminal.
static HAS_TERMINAL: LazyLock<bool> = LazyLock::new(|| File::open("/dev/tty").is_ok());

#[derive(Clone, Default)]
pub struct Environment {
    pub variables: Variables,
    pub umask: Option<u32>,
}

impl Environment {
    /// A variable that is set and not empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// `sh -c SCRIPT` in `folder`.
    pub fn shell(&self, script: &str, folder: &Path) -> Command {
        let mut command = self.command("/bin/sh", folder);
        command.arg0("sh").arg("-c").arg(self.with_umask(script));
        command
    }

    /// The shell sets the umask: doing so between fork and exec would make every spawn slow.
    pub fn with_umask(&self, script: &str) -> String {
        self.umask.map_or_else(|| script.to_owned(), |mask| format!("umask {mask:03o}; {script}"))
    }

    /// A program that will lead a process group of its own and have no terminal.
    pub fn command(&self, program: impl AsRef<OsStr>, folder: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables).current_dir(folder);
        if *HAS_TERMINAL {
            #[expect(unsafe_code, reason = "setsid is safe to call between fork and exec")]
            unsafe {
                command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
            }
        } else {
            command.process_group(0);
        }
        command
    }
}
