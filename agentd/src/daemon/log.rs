//! The daemon's log: the current file and the one before it, each of a capped size.

use std::{fs::OpenOptions, os::unix::fs::OpenOptionsExt, path::Path, sync::Mutex};

use file_rotate::{ContentLimit, FileRotate, compression::Compression, suffix::AppendCount};
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

const MAX_FILE_BYTES: usize = 2 << 20;

pub fn start(path: &Path, also_to_stderr: bool) {
    let mut options = OpenOptions::new();
    options.read(true).create(true).append(true).mode(0o600);
    let limit = ContentLimit::BytesSurpassed(MAX_FILE_BYTES);
    let file = FileRotate::new(path, AppendCount::new(1), limit, Compression::None, Some(options));
    let to_file = fmt::layer().with_writer(Mutex::new(file)).log_internal_errors(false);
    let to_stderr = also_to_stderr
        .then(|| fmt::layer().with_writer(std::io::stderr).log_internal_errors(false));
    // Libraries log requests, which can hold keys and environments.
    let only_own = Targets::new().with_target("agentd", tracing::Level::INFO);
    tracing_subscriber::registry().with(to_file).with(to_stderr).with(only_own).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
}
