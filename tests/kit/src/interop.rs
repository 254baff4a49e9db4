//! Other people's implementations of the protocols, which `.ci/run` installs.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

/// A file of `tests/interop`, or `None` and a note if its packages are not installed.
pub fn interop(file: &str) -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("interop");
    if folder.join("node_modules").exists() {
        return Some(folder.join(file));
    }
    // Past the test harness, which hides what a passing test prints.
    let _ = writeln!(std::io::stderr(), "skipped a test of {file}: run `npm ci` in tests/interop");
    None
}
