//! The client. It holds no agent logic: whatever it does, it does through the daemon's API.

mod acp;
mod cli;
mod client;
mod commands;
mod failure;
mod headless;
mod invocation;
mod output;
mod transcript;
mod tui;

use std::process::ExitCode;

use anyhow::Result;

use cli::{Cli, Command, SessionCommand};
use failure::Failure;
use invocation::Invocation;
use tui::Opening;

pub fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    look_up_home_in_files_only();
    let outcome = match Cli::read() {
        Ok(cli) => run(cli),
        Err(help) if !help.use_stderr() => help.print().map_err(Into::into),
        Err(usage) => Err(Failure::from(usage).into()),
    };
    outcome.map_or_else(failure::report, |()| ExitCode::SUCCESS)
}

fn run(cli: Cli) -> Result<()> {
    let invocation = Invocation::resolve(&cli.flags)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        match (cli.command, &cli.start.prompt) {
            (None, Some(prompt)) => headless::run(&invocation, &cli.start, prompt).await,
            (None, None) if tui::is_wanted(&invocation) => {
                tui::run(&invocation, Opening::from(cli.start)).await
            }
            (None, None) => Err(Failure::usage(
                "give a prompt with -p; the terminal UI needs a terminal, and text as the format",
            )),
            (Some(Command::Session(SessionCommand::Attach { id })), None)
                if tui::is_wanted(&invocation) =>
            {
                tui::run(&invocation, Opening::Existing(id)).await
            }
            (Some(command), None) => commands::run(&invocation, command).await,
            (Some(_), Some(_)) => {
                Err(Failure::usage("-p does not go with a command; quote the prompt"))
            }
        }
    });
    // A read of stdin may still be pending, and must not keep the process alive.
    runtime.shutdown_background();
    outcome
}

/// Without `HOME`, libraries ask the C library for the home folder. A static one would crash on
/// loading the system's modules for that.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "it is declared as in <nss.h>, and no other thread runs yet")]
fn look_up_home_in_files_only() {
    use std::ffi::{c_char, c_int};
    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    if std::env::var_os("HOME").is_none_or(|home| home.is_empty()) {
        unsafe { __nss_configure_lookup(c"passwd".as_ptr(), c"files".as_ptr()) };
    }
}
