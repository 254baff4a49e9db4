//! Writing to stdout and stderr without a panic when they are closed.

use std::{
    fmt::Display,
    io::{self, Write},
};

use anyhow::Result;
use serde::Serialize;

/// A line of the result, on stdout.
pub fn line(text: impl Display) -> Result<()> {
    Ok(io::stdout().write_all(format!("{text}\n").as_bytes())?)
}

pub fn json(value: &impl Serialize) -> Result<()> {
    line(serde_json::to_string(value)?)
}

/// A line for the user, on stderr.
pub fn note(text: impl Display) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}
