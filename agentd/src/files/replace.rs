//! Giving a file new content while all else about it stays.

use std::{
    fs::{File, Metadata, Permissions},
    io::{self, ErrorKind, Write},
    os::unix::fs::{FileExt, MetadataExt, PermissionsExt, fchown},
    path::Path,
};

use anyhow::{Context, Result};
use rustix::fs::{
    AtFlags, Mode, OFlags, XattrFlags, fgetxattr, flistxattr, fsetxattr, openat, renameat, unlinkat,
};

use super::place::Place;
use crate::{paths, text};

/// Replaces the file that `path` leads to. It keeps its mode, owner, extended attributes and
/// other names. A new file gets `new_mode`, and new folders the same with `x`.
pub fn replace(path: &Path, bytes: &[u8], new_mode: u32) -> Result<()> {
    replace_real(&paths::real(path)?, bytes, new_mode)
}

/// [`replace`] for a path that has been judged, and so must still be free of links.
pub fn replace_real(path: &Path, bytes: &[u8], new_mode: u32) -> Result<()> {
    let write = || {
        let place = Place::find(path, Some(new_mode | (new_mode & 0o444) >> 2 | 0o700))?;
        let Some(old) = place.open(OFlags::WRONLY)? else {
            return swap_in(&place, bytes, |new| {
                new.set_permissions(Permissions::from_mode(new_mode))
            });
        };
        let metadata = old.metadata()?;
        // The system would let root pass, but the mode still says what the user wants.
        if metadata.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        if metadata.nlink() == 1 {
            match swap_in(&place, bytes, |new| copy_identity(&old, &metadata, new)) {
                Err(error) if forbids_swapping(&error) => {}
                done => return done,
            }
        }
        overwrite(&old, metadata.len(), bytes)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn swap_in(
    place: &Place,
    bytes: &[u8],
    finish: impl Fn(&File) -> io::Result<()>,
) -> io::Result<()> {
    let (folder, draft) = (&place.folder, format!(".agent-{}.tmp", text::new_id()));
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mut new = File::from(openat(folder, &draft, flags, Mode::RUSR | Mode::WUSR)?);
    new.write_all(bytes)
        .and_then(|()| finish(&new))
        .and_then(|()| Ok(renameat(folder, &draft, folder, place.name)?))
        .inspect_err(|_| {
            let _ = unlinkat(folder, &draft, AtFlags::empty());
        })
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
    use std::{fs, os::unix::fs::symlink};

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

    #[test]
    fn a_link_that_appears_after_a_path_was_resolved_is_not_followed() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        replace(&root.join("kept/file"), b"old", 0o600).unwrap();
        symlink("kept", root.join("folder")).unwrap();
        symlink("kept/file", root.join("file")).unwrap();

        for path in ["file", "folder/file", "folder/new/file"].map(|path| root.join(path)) {
            let error = replace_real(&path, b"new", 0o600).unwrap_err();
            assert!(format!("{error:#}").contains("has become a symbolic link"), "{error:#}");
            assert!(crate::files::open_real(&path).is_err());
        }

        assert_eq!(fs::read(root.join("kept/file")).unwrap(), b"old");
        assert_eq!(fs::read_dir(root.join("kept")).unwrap().count(), 1);
    }
}
