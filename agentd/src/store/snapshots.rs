//! What files held before tools replaced them, kept so that a rewind can put it back.

use std::{ffi::OsString, os::unix::ffi::OsStringExt, path::PathBuf};

use anyhow::Result;
use rusqlite::params;

use super::{Key, Store};

pub struct Snapshot {
    pub path: PathBuf,
    /// `None` if there was no file.
    pub before: Option<Vec<u8>>,
    /// The digest of the new content.
    pub after: String,
}

impl Store {
    pub fn save_snapshot(&self, session: Key, seq: u64, snapshot: &Snapshot) -> Result<()> {
        let path = snapshot.path.as_os_str().as_encoded_bytes();
        self.write(|db| {
            db.prepare_cached("INSERT INTO snapshots VALUES (?, ?, ?, ?, ?)")?
                .execute(params![session.0, seq, path, snapshot.after, snapshot.before])
                .map(drop)
        })
    }

    /// Visits the snapshots taken after the seq `after`, newest first.
    pub fn snapshots(
        &self,
        session: Key,
        after: u64,
        mut visit: impl FnMut(Snapshot) -> Result<()>,
    ) -> Result<()> {
        let db = self.connection.lock();
        let mut query = db.prepare(
            "SELECT path, before, after FROM snapshots WHERE session = ? AND seq > ?
             ORDER BY rowid DESC",
        )?;
        let mut rows = query.query([session.0, after])?;
        while let Some(row) = rows.next()? {
            let path = OsString::from_vec(row.get(0)?).into();
            visit(Snapshot { path, before: row.get(1)?, after: row.get(2)? })?;
        }
        Ok(())
    }
}
