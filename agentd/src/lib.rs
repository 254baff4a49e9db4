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
struct Arguments {}

pub fn main() -> ExitCode {
    // A program's own arguments are spared the parser, and the memory that it takes.
    let outcome = match std::env::args_os().nth(1) {
        Some(first) if first == sandbox::LAUNCH => Err(sandbox::launch()),
        Some(first) if first == protocol::AUTO_STARTED => server::run(true),
        _ => {
            Arguments::parse();
            server::run(false)
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("ERROR: {error:#}");
            ExitCode::FAILURE
        }
    }
}
