//! Other people's implementations of the protocols, which `.ci/run` installs.

use std::path::{Path, PathBuf};

/// A file of `tests/interop`, or `None` and a note if its packages are not installed.
pub fn interop(file: &str) -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("interop");
    if folder.join("node_modules").exists() {
        return Some(folder.join(file));
    }
    crate::skip(&format!("{file} needs `npm ci` in tests/interop"));
    None
}
