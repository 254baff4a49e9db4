//! Systems on which there is no sandbox.

use std::path::Path;

use anyhow::{Result, bail};

use super::Sandbox;

pub fn ensure_supported() -> Result<()> {
    bail!("it needs Linux")
}

pub fn confine(_: &Sandbox, _: &Path) -> Result<()> {
    ensure_supported()
}

pub fn has_survivors(_: &Path) -> bool {
    false
}
