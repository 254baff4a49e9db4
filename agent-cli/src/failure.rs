//! The one place that prints an error and picks the exit code.

use std::{fmt, io, process::ExitCode};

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

impl From<clap::Error> for Failure {
    fn from(error: clap::Error) -> Self {
        Self::Usage(error.to_string().trim_start_matches("error: ").trim_end().to_owned())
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
