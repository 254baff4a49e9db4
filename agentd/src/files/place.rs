//! Reaching a file without following a link. A path is judged with its links resolved, and a
//! command that is still running must not be able to send it elsewhere afterwards.

use std::{
    ffi::OsStr,
    fs::File,
    io::{self, ErrorKind},
    os::fd::OwnedFd,
    path::Path,
};

use rustix::{
    fs::{AtFlags, FileType, Mode, OFlags, fchmod, fstat, mkdirat, open, openat, statat},
    io::Errno,
};

const STRICT: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);
/// `PATH` needs no right to list the folder.
#[cfg(target_os = "linux")]
const PASS_THROUGH: OFlags = STRICT.union(OFlags::DIRECTORY).union(OFlags::PATH);
#[cfg(not(target_os = "linux"))]
const PASS_THROUGH: OFlags = STRICT.union(OFlags::DIRECTORY);

const IS_FOLDER: &str = "it is a folder, not a file";

/// A name in an open folder.
pub struct Place<'a> {
    pub folder: OwnedFd,
    pub name: &'a OsStr,
}

impl<'a> Place<'a> {
    /// `path` must be absolute. Missing folders are created if there is a mode for them.
    pub fn find(path: &'a Path, new_folder_mode: Option<u32>) -> io::Result<Self> {
        let mut names = path.iter().skip(1);
        let name = names.next().ok_or_else(|| io::Error::other(IS_FOLDER))?;
        let root = Self { folder: open("/", PASS_THROUGH, Mode::empty())?, name };
        names.try_fold(root, |place, name| Ok(Self { folder: place.enter(new_folder_mode)?, name }))
    }

    pub fn open(&self, access: OFlags) -> io::Result<Option<File>> {
        let Some(kind) = self.kind()? else { return Ok(None) };
        ensure_regular(kind)?;
        let flags = access | STRICT | OFlags::NONBLOCK;
        Ok(Some(openat(&self.folder, self.name, flags, Mode::empty())?.into()))
    }

    fn enter(&self, new_mode: Option<u32>) -> io::Result<OwnedFd> {
        match (openat(&self.folder, self.name, PASS_THROUGH, Mode::empty()), new_mode) {
            (Err(Errno::NOENT), Some(mode)) => self.create_folder(Mode::from_raw_mode(mode as _)),
            (Err(Errno::NOTDIR | Errno::LOOP), _) => {
                self.kind()?;
                let problem = format!("{} is a file, not a folder", self.name.display());
                Err(io::Error::new(ErrorKind::NotADirectory, problem))
            }
            (folder, _) => Ok(folder?),
        }
    }

    fn create_folder(&self, mode: Mode) -> io::Result<OwnedFd> {
        match mkdirat(&self.folder, self.name, mode) {
            Err(Errno::EXIST) => return self.enter(None),
            made => made?,
        }
        let folder = openat(&self.folder, self.name, STRICT | OFlags::DIRECTORY, Mode::empty())?;
        // The daemon's own umask may have narrowed the mode. An inherited set-group-id bit stays.
        let given = Mode::from_raw_mode(fstat(&folder)?.st_mode);
        if !given.contains(mode) {
            fchmod(&folder, given | mode)?;
        }
        Ok(folder)
    }

    /// What is there, if anything. A link is an error.
    fn kind(&self) -> io::Result<Option<FileType>> {
        let kind = match statat(&self.folder, self.name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => return Ok(None),
            found => FileType::from_raw_mode(found?.st_mode),
        };
        if kind == FileType::Symlink {
            let name = self.name.display();
            return Err(io::Error::other(format!("{name} has become a symbolic link")));
        }
        Ok(Some(kind))
    }
}

/// Only a regular file is opened: a pipe would block, and a device may never end.
pub fn ensure_regular(kind: FileType) -> io::Result<()> {
    match kind {
        FileType::RegularFile => Ok(()),
        FileType::Directory => Err(io::Error::other(IS_FOLDER)),
        _ => Err(io::Error::other("it is a pipe, socket or device, not a regular file")),
    }
}
