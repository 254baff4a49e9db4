//! The subcommands.

mod config;
mod daemon;
mod doctor;
mod manual;
mod mcp;
mod models;
mod permissions;
mod proxy;
mod sessions;
mod show;

use anyhow::{Result, ensure};
use protocol::CALL_MARKER;

use crate::{cli::Command, invocation::Invocation};

pub async fn run(invocation: &Invocation, command: Command) -> Result<()> {
    match command {
        Command::Session(command) => sessions::run(invocation, command).await,
        Command::Permission(command) => permissions::run(invocation, command).await,
        Command::Init => config::init(invocation).await,
        Command::Config => config::show(invocation).await,
        Command::Models { offline } => models::run(invocation, offline).await,
        Command::Doctor => doctor::run(invocation).await,
        Command::Daemon(command) => daemon::run(invocation, command).await,
        Command::Mcp(command) => mcp::run(invocation, command).await,
        Command::Acp => crate::acp::run(invocation).await,
        Command::Proxy => proxy::run(&invocation.locations).await,
        Command::Completions { shell } => manual::completions(shell),
        Command::Man => manual::man_page(),
    }
}

/// Keeps a model from granting itself something by accident.
fn ensure_run_by_user(command: &str) -> Result<()> {
    let is_tool = std::env::var_os(CALL_MARKER).is_some();
    ensure!(
        !is_tool,
        "a tool may not run `agent {command}`; the user must, from their own terminal"
    );
    Ok(())
}
