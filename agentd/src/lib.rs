//! The daemon: it owns sessions, providers, hooks and tools. `docs/architecture.md` is the map.

mod conversation;
mod daemon;
mod extensions;
mod files;
mod history;
mod hooks;
mod http;
mod images;
mod mcp;
mod panics;
mod paths;
mod permission;
mod pipeline;
mod process;
mod project;
mod provider;
mod rpc;
mod run;
mod sandbox;
mod scope;
mod server;
mod session;
mod settings;
mod store;
mod text;
mod tool;
mod trust;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

/// The daemon behind `agent`, in the foreground. `agent` starts one by itself when none runs.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// Detach, say `ready` on stdout, and exit when idle.
    #[arg(long, hide = true)]
    auto_started: bool,
}

pub fn main() -> ExitCode {
    let outcome = match std::env::args_os().nth(1) {
        Some(first) if first == sandbox::LAUNCH => Err(sandbox::launch()),
        _ => server::run(Arguments::parse().auto_started),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("ERROR: {error:#}");
            ExitCode::FAILURE
        }
    }
}
