//! The table of sessions: creating, finding, copying and deleting them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use protocol::ErrorCode;
use rusqlite::{Params, Transaction, params};

use super::{Store, now_ms};
use crate::text;

const SEQ_BITS: u32 = 32;
const MAX_SEQ: u64 = (1 << SEQ_BITS) - 1;

/// A session's place in the store. It is never reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(pub(super) u64);

impl Key {
    pub(super) fn of_event(event: u64) -> Self {
        Self(event >> SEQ_BITS)
    }

    pub(super) fn event(self, seq: u64) -> u64 {
        self.0 << SEQ_BITS | seq.min(MAX_SEQ)
    }

    /// The first and last keys that this session's events can have.
    pub(super) fn events(self) -> [u64; 2] {
        [self.event(0), self.event(MAX_SEQ)]
    }
}

#[derive(Debug, Clone)]
pub struct Record {
    pub key: Key,
    pub id: String,
    pub cwd: PathBuf,
    pub title: String,
    pub created_ms: u64,
    pub updated_ms: u64,
}

impl Store {
    pub fn create(&self, cwd: &Path, parent: Option<Key>) -> Result<Record> {
        self.write(|db| insert(db, cwd, parent, now_ms()))
    }

    /// The one session whose id starts with `prefix`.
    pub fn find(&self, prefix: &str) -> Result<Record> {
        let mut found = self.select("id >= ?1 AND id < ?1 || '~' LIMIT 5", [prefix])?;
        let prefix = text::head(prefix, 100);
        match found.len() {
            1 if !prefix.is_empty() => Ok(found.remove(0)),
            0 | 1 => Err(ErrorCode::NotFound
                .error(format!("no session \"{prefix}\"; `agent sessions --all` lists them"))),
            _ => Err(ErrorCode::InvalidParams.error(format!(
                "the session id \"{prefix}\" is ambiguous; it starts {}. Give more of it",
                found.iter().map(|record| &*record.id).collect::<Vec<_>>().join(", ")
            ))),
        }
    }

    /// Sessions that are not a subagent's, the last active first.
    pub fn list(&self, cwd: Option<&Path>, limit: Option<usize>) -> Result<Vec<Record>> {
        const LISTED: &str = "parent IS NULL AND (?1 IS NULL OR cwd = ?1)";
        let cwd = cwd.map(Path::to_string_lossy);
        let Some(limit) = limit else { return self.select(LISTED, [cwd]).map(newest_first) };
        let latest = format!("{LISTED} ORDER BY updated_ms DESC, key DESC LIMIT ?2");
        self.select(&latest, params![cwd, limit.min(i64::MAX as usize)])
    }

    /// Sessions whose last run has no end.
    pub fn open_sessions(&self) -> Result<Vec<Record>> {
        self.select("is_open", [])
    }

    /// A new session with the events and snapshots of `source` up to the seq `last`.
    pub fn copy(&self, source: &Record, last: u64) -> Result<Record> {
        self.write(|db| {
            // The same first date keeps the system prompt, and so the provider's cache.
            let copy = insert(db, &source.cwd, None, source.created_ms)?;
            let title = if last == 0 { "" } else { &source.title };
            db.execute(
                "UPDATE sessions SET title = ?, indexed_to = 0 WHERE key = ?",
                params![title, copy.key.0],
            )?;
            db.execute(
                r#"INSERT INTO events SELECT key - ?1 + ?3,
                   iif(json LIKE '{"type":"run_started"%', replace(json, ?4, ?5), json)
                   FROM events WHERE key BETWEEN ?1 AND ?2"#,
                params![
                    source.key.event(0),
                    source.key.event(last),
                    copy.key.event(0),
                    source.id,
                    copy.id
                ],
            )?;
            db.execute(
                "INSERT INTO snapshots SELECT ?, seq, path, after, before FROM snapshots
                 WHERE session = ? AND seq <= ? ORDER BY rowid",
                [copy.key.0, source.key.0, last],
            )?;
            Ok(copy)
        })
    }

    /// Deletes sessions with their descendants, and overwrites what they held.
    pub fn remove(&self, sessions: &[Key]) -> Result<()> {
        self.write(|db| {
            let mut children = db.prepare("SELECT key FROM sessions WHERE parent = ?")?;
            let mut doomed = sessions.to_vec();
            while let Some(session) = doomed.pop() {
                for child in children.query_map([session.0], |row| row.get(0))? {
                    doomed.push(Key(child?));
                }
                for table in ["events", "search"] {
                    db.prepare_cached(&format!("DELETE FROM {table} WHERE rowid BETWEEN ? AND ?"))?
                        .execute(session.events())?;
                }
            }
            for session in sessions {
                db.prepare_cached("DELETE FROM sessions WHERE key = ?")?.execute([session.0])?;
            }
            let mut vacuum = db.prepare("PRAGMA incremental_vacuum")?;
            vacuum.query_map([], |_| Ok(()))?.collect::<Result<(), _>>()
        })?;
        // The write-ahead log still holds the old pages.
        self.flush()
    }

    fn select(&self, condition: &str, params: impl Params) -> Result<Vec<Record>> {
        let db = self.connection.lock();
        let mut query = db.prepare_cached(&format!(
            "SELECT key, id, cwd, title, created_ms, updated_ms FROM sessions WHERE {condition}"
        ))?;
        let records = query.query_map(params, |row| {
            let text = |column| -> rusqlite::Result<String> {
                let bytes = row.get_ref(column)?.as_bytes().unwrap_or_default();
                Ok(String::from_utf8_lossy(bytes).into_owned())
            };
            Ok(Record {
                key: Key(row.get(0)?),
                id: text(1)?,
                cwd: text(2)?.into(),
                title: text(3)?,
                created_ms: row.get(4).unwrap_or(0),
                updated_ms: row.get(5).unwrap_or(0),
            })
        })?;
        Ok(records.collect::<Result<_, _>>()?)
    }
}

/// Quicker than SQLite's sorter, since sessions are nearly in this order already.
fn newest_first(mut records: Vec<Record>) -> Vec<Record> {
    records.sort_by_key(|record| (record.updated_ms, record.key.0));
    records.reverse();
    records
}

fn insert(
    db: &Transaction,
    cwd: &Path,
    parent: Option<Key>,
    created_ms: u64,
) -> rusqlite::Result<Record> {
    let (id, updated_ms) = (text::new_id(), now_ms());
    let key = db
        .prepare_cached(
            "INSERT INTO sessions (id, cwd, parent, created_ms, updated_ms) VALUES (?, ?, ?, ?, ?)",
        )?
        .insert(params![
            id,
            cwd.to_string_lossy(),
            parent.map(|key| key.0),
            created_ms,
            updated_ms
        ])?;
    let key = Key(key as u64);
    Ok(Record { key, id, cwd: cwd.to_owned(), title: String::new(), created_ms, updated_ms })
}
