//! Reading files as people save them, and replacing one without ever leaving half of it.

mod place;
mod replace;

use std::{
    fs::File,
    io::{self, ErrorKind, Read},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::Path,
};

use anyhow::{Context, Result};
use rustix::fs::{FileType, OFlags};
use tokio_util::sync::CancellationToken;

pub use replace::{replace, replace_real};

use place::Place;

/// How much of a file [`is_binary`] looks at.
pub const TELLING_BYTES: usize = 8 << 10;

/// Opens a regular file for reading, or gives `None` if there is no such file. `path` must be
/// free of links, as from [`crate::paths::real`].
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
    let read = || match path.metadata() {
        Err(error) if is_absence(&error) => Ok(None),
        found => {
            place::ensure_regular(FileType::from_raw_mode(found?.mode() as _))?;
            let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
            read_all(file).map(Some)
        }
    };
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
