//! The right to be the one daemon, and the socket that goes with it.

use std::{
    fs::{self, File, Permissions},
    io::Write,
    os::{
        fd::OwnedFd,
        unix::fs::{MetadataExt, PermissionsExt},
    },
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use interprocess::{
    local_socket::{GenericFilePath, ListenerOptions, ToFsName, traits::tokio::Listener as _},
    os::unix::uds_local_socket::tokio::{Listener, Stream},
};
use protocol::{
    Locations,
    locations::{create_private_folder, open_private_file},
};

/// A client holds the lock for an instant to see if it is free, and a daemon holds it while it exits.
const LOCK_PATIENCE: Duration = Duration::from_millis(500);

/// Held for the life of the process. It, and not the socket, shows that a daemon lives.
pub fn take_lock(locations: &Locations) -> Result<File> {
    let lock = open_private_file(&locations.daemon_lock())?;
    let start = Instant::now();
    while lock.try_lock().is_err() {
        ensure!(
            start.elapsed() < LOCK_PATIENCE,
            "another agentd is already running on {}; `agent daemon stop` ends it",
            locations.state.display()
        );
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(lock)
}

pub struct Socket {
    listener: Listener,
    pub path: PathBuf,
    /// Which file was bound. `None` for a socket that belongs to systemd.
    inode: Option<(u64, u64)>,
}

impl Socket {
    /// Takes the socket that systemd passed, if any, or binds one.
    pub fn open(path: &Path, activated: Option<std::os::unix::net::UnixListener>) -> Result<Self> {
        let Some(activated) = activated else { return Self::bind(path) };
        let path = activated.local_addr()?.as_pathname().unwrap_or(path).to_owned();
        activated.set_nonblocking(true)?;
        Ok(Self { listener: OwnedFd::from(activated).try_into()?, path, inode: None })
    }

    pub fn bind(path: &Path) -> Result<Self> {
        path.parent().map(create_private_folder).transpose()?;
        let bind = || {
            let _ = fs::remove_file(path);
            let name = path.to_fs_name::<GenericFilePath>()?;
            let listener =
                ListenerOptions::new().name(name).reclaim_name(false).create_tokio_as()?;
            fs::set_permissions(path, Permissions::from_mode(0o600))?;
            std::io::Result::Ok(listener)
        };
        let listener = bind().with_context(|| format!("cannot listen on {}", path.display()))?;
        Ok(Self { listener, path: path.to_owned(), inode: inode_of(path) })
    }

    /// Writes this socket's path where every client of the store can find it.
    pub fn announce(&self, mut lock: &File) {
        let text = format!("{} {}", std::process::id(), self.path.display());
        // On a full disk, clients with the same environment still find the socket.
        let _ = lock.set_len(0).and_then(|()| lock.write_all(text.as_bytes()));
    }

    /// The next connection of this user's.
    pub async fn accept(&self) -> Stream {
        loop {
            match self.listener.accept().await {
                Ok(stream) if is_own(&stream) => return stream,
                Ok(_) => tracing::warn!("refused a connection from another user"),
                // Out of descriptors: the client waits in the backlog until a run ends.
                Err(_) => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    }

    pub fn was_deleted(&self) -> bool {
        self.inode.is_some() && inode_of(&self.path) != self.inode
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if self.inode.is_some() && !self.was_deleted() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn is_own(stream: &Stream) -> bool {
    stream.inner().peer_cred().is_ok_and(|peer| peer.uid() == rustix::process::geteuid().as_raw())
}

fn inode_of(path: &Path) -> Option<(u64, u64)> {
    path.symlink_metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))
}
