//! Reading files as people save them, and replacing one without ever leaving half of it.

mod place;
mod replace;

use std::{
    fs::File,
    io::{self, ErrorKind, Read},
    path::Path,
};

use anyhow::{Context, Result};
use rustix::fs::OFlags;
use tokio_util::sync::CancellationToken;

pub use replace::{replace, replace_real};

use crate::paths;
use place::Place;

/// How much of a file [`is_binary`] looks at.
pub const TELLING_BYTES: usize = 8 << 10;

/// Opens a regular file for reading, or gives `None` if there is no such file. `path` must be
/// free of links, as from [`paths::real`].
pub fn open_real(path: &Path) -> io::Result<Option<File>> {
    match Place::find(path, None) {
        Err(error) if is_absence(&error) => Ok(None),
        place => place?.open(OFlags::RDONLY),
    }
}

fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// A file's bytes, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    // Most files that a run asks for do not exist, and this finds that out in one call.
    if path.metadata().is_err_and(|error| is_absence(&error)) {
        return Ok(None);
    }
    let read = || anyhow::Ok(open_real(&paths::real(path)?)?.map(read_all).transpose()?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_all(mut reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map(|_| bytes)
}

/// A file's text, with a byte order mark honoured and dropped.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    Ok(read(path)?.map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
}

/// Whether a file is something other than text, judged by its start.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes.starts_with(b"%PDF-") || bytes[..bytes.len().min(TELLING_BYTES)].contains(&0)
}

/// A reader that fails once its run is cancelled.
pub struct Cancellable<'a, R>(pub R, pub &'a CancellationToken);

impl<R: Read> Read for Cancellable<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.is_cancelled() { Err(io::Error::other("cancelled")) } else { self.0.read(buffer) }
    }
}
