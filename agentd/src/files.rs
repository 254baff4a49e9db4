//! Reading files as people save them, and replacing one without ever leaving half of it.

use std::{
    fs::{self, DirBuilder, File, Metadata, Permissions},
    io::{self, ErrorKind, Read, Write},
    os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown},
    path::Path,
};

use anyhow::{Context, Result};
use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fsetxattr};
use tokio_util::sync::CancellationToken;

/// Opens a regular file for reading, or gives `None` if there is no such file.
pub fn open(path: &Path) -> io::Result<Option<File>> {
    open_regular(path, false)
}

/// Anything else is left unopened: a pipe would block, and a device may never end.
fn open_regular(path: &Path, for_writing: bool) -> io::Result<Option<File>> {
    match path.metadata() {
        Ok(metadata) if metadata.is_file() => {
            let mut options = File::options();
            options.read(!for_writing).write(for_writing).custom_flags(libc::O_NONBLOCK);
            options.open(path).map(Some)
        }
        Ok(metadata) if metadata.is_dir() => Err(io::Error::other("it is a folder, not a file")),
        Ok(_) => Err(io::Error::other("it is a pipe, socket or device, not a regular file")),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

/// A file's bytes, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    let read = || open(path)?.map(read_all).transpose();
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
    bytes.starts_with(b"%PDF-") || bytes[..bytes.len().min(8192)].contains(&0)
}

/// A reader that fails once its run is cancelled.
pub struct Cancellable<'a, R>(pub R, pub &'a CancellationToken);

impl<R: Read> Read for Cancellable<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.is_cancelled() { Err(io::Error::other("cancelled")) } else { self.0.read(buffer) }
    }
}

/// Replaces `path`, whose links must be resolved already. It keeps its mode, owner, extended
/// attributes and other names. A new file gets `new_mode`, and new folders the same with `x`.
pub fn replace(path: &Path, bytes: &[u8], new_mode: u32) -> Result<()> {
    let write = || {
        let folder = path.parent().ok_or(ErrorKind::IsADirectory)?;
        let Some(old) = open_regular(path, true)? else {
            create_folders(folder, new_mode | (new_mode & 0o444) >> 2 | 0o700)?;
            return swap_in(path, bytes, |new| {
                new.set_permissions(Permissions::from_mode(new_mode))
            });
        };
        let metadata = old.metadata()?;
        // The system would let root pass, but the mode still says what the user wants.
        if metadata.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        if metadata.nlink() == 1 {
            match swap_in(path, bytes, |new| copy_identity(&old, &metadata, new)) {
                Err(error) if forbids_swapping(&error) => {}
                done => return done,
            }
        }
        overwrite(&old, metadata.len(), bytes)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn create_folders(folder: &Path, mode: u32) -> io::Result<()> {
    let missing: Vec<_> = folder.ancestors().take_while(|folder| !folder.exists()).collect();
    if let Some(file) = folder.ancestors().nth(missing.len()).filter(|found| !found.is_dir()) {
        return Err(io::Error::other(format!("{} is a file, not a folder", file.display())));
    }
    DirBuilder::new().recursive(true).mode(mode).create(folder)?;
    // The daemon's own umask has narrowed the mode. An inherited set-group-id bit stays.
    missing.into_iter().try_for_each(|folder| {
        fs::set_permissions(folder, Permissions::from_mode(folder.metadata()?.mode() | mode))
    })
}

fn swap_in(path: &Path, bytes: &[u8], finish: impl Fn(&File) -> io::Result<()>) -> io::Result<()> {
    let mut new = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
    new.as_file_mut().write_all(bytes)?;
    finish(new.as_file())?;
    new.persist(path)?;
    Ok(())
}

/// A closed folder, another user's file, or a file that is a mount point.
fn forbids_swapping(error: &io::Error) -> bool {
    use ErrorKind::{PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem | ResourceBusy)
}

fn copy_identity(old: &File, metadata: &Metadata, new: &File) -> io::Result<()> {
    const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;
    let own = new.metadata()?;
    if (own.uid(), own.gid()) != (metadata.uid(), metadata.gid()) {
        fchown(new, Some(metadata.uid()), Some(metadata.gid()))?;
    }
    let [mut names, mut value] = [(); 2].map(|()| vec![0; MAX_ATTRIBUTE_BYTES]);
    let length = flistxattr(old, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        // Some attributes are the system's alone to set.
        let _ = fgetxattr(old, name, &mut value[..])
            .and_then(|length| fsetxattr(new, name, &value[..length], XattrFlags::empty()));
    }
    new.set_permissions(metadata.permissions())
}

/// Grows the file first, so that a full disk leaves the old content whole.
fn overwrite(file: &File, old_length: u64, bytes: &[u8]) -> io::Result<()> {
    let (start, growth) = bytes.split_at(bytes.len().min(old_length as usize));
    file.write_all_at(growth, old_length).inspect_err(|_| drop(file.set_len(old_length)))?;
    file.write_all_at(start, 0)?;
    file.set_len(bytes.len() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replaced_file_keeps_its_owner_and_attributes() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        let file = File::create(&path).unwrap();
        // Only root can give a file away, and not every file system has attributes.
        let _ = fchown(&file, Some(1234), Some(1234));
        let _ = fsetxattr(&file, "user.tag", b"red", XattrFlags::empty());
        let identity = || {
            let (file, mut tag) = (File::open(&path).unwrap(), [0; 3]);
            let _ = fgetxattr(&file, "user.tag", &mut tag[..]);
            file.metadata().map(|now| (now.uid(), now.gid(), now.mode(), tag)).unwrap()
        };
        let before = identity();

        replace(&path, b"new", 0o600).unwrap();

        assert_eq!((identity(), fs::read(&path).unwrap()), (before, b"new".to_vec()));
        assert_eq!(file.metadata().unwrap().len(), 0, "a reader of the old file sees no change");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn hard_links_stay_one_file_as_it_grows_and_shrinks() {
        let folder = tempfile::tempdir().unwrap();
        let [one, other] = ["one", "other"].map(|name| folder.path().join(name));
        fs::write(&one, "old").unwrap();
        fs::hard_link(&one, &other).unwrap();
        for content in ["much longer", "less", ""] {
            replace(&one, content.as_bytes(), 0o600).unwrap();
            assert_eq!(fs::read_to_string(&other).unwrap(), content);
        }
    }
}
