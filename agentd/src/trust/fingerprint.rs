//! Telling whether a file has changed, when anyone may have put anything in its place.

use std::{
    fs::{self, Metadata},
    os::unix::fs::MetadataExt,
    path::Path,
};

use protocol::digest;

use super::git;

const MAX_READ_BYTES: u64 = 4 << 20;

/// Empty if there is no such file. Of `.git`, only what would run counts.
pub fn of(path: &Path) -> String {
    if path.ends_with(".git") {
        return digest(git::programs(path).join("\n"));
    }
    match small_file(path) {
        Some(bytes) => digest(bytes),
        None if path.is_dir() => "folder".into(),
        None => path.metadata().map_or(String::new(), |file| changed_at(&file).to_string()),
    }
}

/// The bytes of a regular file of moderate size. Reading a pipe or a device might never end.
pub fn small_file(path: &Path) -> Option<Vec<u8>> {
    let file = path.metadata().ok()?;
    (file.is_file() && file.len() <= MAX_READ_BYTES).then(|| fs::read(path).ok())?
}

/// In nanoseconds. Unlike the time of modification, no program can set it.
pub fn changed_at(file: &Metadata) -> i64 {
    file.ctime().saturating_mul(1_000_000_000).saturating_add(file.ctime_nsec())
}
