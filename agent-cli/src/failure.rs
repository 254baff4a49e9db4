//! The one place that prints an error and picks the exit code.

use std::{fmt, io, process::ExitCode};

use clap::error::{ContextKind, ErrorKind};

use crate::{output, transcript::printable};

/// An error whose exit code is not 1.
#[derive(Debug)]
pub enum Failure {
    Usage(String),
    Cancelled,
}

impl Failure {
    pub fn usage(problem: &str) -> anyhow::Error {
        Self::Usage(format!("{problem}. `agent --help` shows the usage")).into()
    }
}

/// What users of Claude Code type, and what does that here.
const FOREIGN_FLAGS: [(&str, &str); 4] = [
    ("--allowedTools", "\"allow\" in .agent/settings.local.json"),
    ("--dangerously-skip-permissions", "--yes"),
    ("--permission-mode", "--mode"),
    ("--print", "-p PROMPT"),
];

impl From<clap::Error> for Failure {
    fn from(error: clap::Error) -> Self {
        let message = error.to_string();
        let message = message.trim_start_matches("error: ").trim_end();
        let typed = error.get(ContextKind::InvalidArg).map(ToString::to_string);
        let foreign = FOREIGN_FLAGS.iter().find(|(flag, _)| typed.as_deref() == Some(flag));
        Self::Usage(match (error.kind(), foreign) {
            (_, Some((flag, own))) => format!("there is no {flag}; use {own}"),
            (ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand, _) => {
                format!("name a command\n\n{message}")
            }
            (ErrorKind::InvalidSubcommand, _) if message.contains("Usage: agent [") => {
                message.replacen('\n', "; a prompt goes right after -p, in quotes\n", 1)
            }
            _ => message.to_owned(),
        })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Usage(message) => formatter.write_str(message),
            Self::Cancelled => formatter.write_str("the run was cancelled"),
        }
    }
}

impl std::error::Error for Failure {}

pub fn report(error: anyhow::Error) -> ExitCode {
    // The reader has all it wants, as with `agent show ID | head`.
    if error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    output::note(format_args!("ERROR: {}", printable(&format!("{error:#}"))));
    match error.downcast_ref() {
        Some(Failure::Usage(_)) => ExitCode::from(2),
        Some(Failure::Cancelled) => ExitCode::from(130),
        None => ExitCode::FAILURE,
    }
}
