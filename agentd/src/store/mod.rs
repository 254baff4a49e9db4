//! The SQLite file that holds every session. It stores and finds; it does not interpret.

mod events;
mod search;
mod sessions;
mod snapshots;

use std::{
    path::Path,
    time::{SystemTime, UNIX_EPOCH},
};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use protocol::locations::open_private_file;
use rusqlite::{Connection, Transaction, config::DbConfig};

pub use events::StoredEvent;
pub use sessions::{Key, Record};
pub use snapshots::Snapshot;

/// Raise it, and add a migration from the one before, whenever stored data changes its meaning.
const FORMAT: u32 = 1;

pub struct Store {
    connection: Mutex<Connection>,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        open_private_file(path)?;
        let connection = connect(path)
            .with_context(|| format!("cannot open the session store {}", path.display()))?;
        Ok(Self { connection: Mutex::new(connection) })
    }

    /// Moves the write-ahead log into the main file, which makes it safe from a power cut too.
    pub fn flush(&self) -> Result<()> {
        Ok(self.connection.lock().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
    }

    fn write<T>(&self, change: impl FnOnce(&Transaction) -> rusqlite::Result<T>) -> Result<T> {
        let mut connection = self.connection.lock();
        let written = connection.transaction().and_then(|transaction| {
            let value = change(&transaction)?;
            transaction.commit().map(|()| value)
        });
        written.map_err(|error| {
            let path = connection.path().unwrap_or_default();
            anyhow::anyhow!(
                "cannot save to {path}: {error}. What was saved before is intact; \
                 make room on that disk and resume the session"
            )
        })
    }
}

fn connect(path: &Path) -> Result<Connection> {
    let connection = Connection::open(path)?;
    // Closing must not write: the store may turn out to be of a newer format.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let format: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    ensure!(
        format <= FORMAT,
        "it has format {format}, which is newer than this release's ({FORMAT}); upgrade agent"
    );
    if format == 0 {
        // There is nothing to lose yet, so the first start need not wait for the disk.
        connection.execute_batch(&format!(
            "PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;
             BEGIN; {} PRAGMA user_version = {FORMAT}; COMMIT;",
            include_str!("schema.sql")
        ))?;
    }
    // In this mode a commit survives the death of the process without waiting for the disk.
    connection.execute_batch(
        "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA cache_size = -512;
         PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 33554432;
         PRAGMA secure_delete = ON",
    )?;
    connection.set_prepared_statement_cache_capacity(32);
    Ok(connection)
}

pub fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as u64)
}
