//! The append-only log of each session.

use anyhow::Result;
use protocol::{Envelope, Event};
use rusqlite::{Row, params};
use serde_json::value::{RawValue, to_raw_value};

use super::{Key, Store, now_ms};
use crate::text;

/// Pages keep the store's lock short and memory flat.
const PAGE_BYTES: usize = 256 << 10;
const TITLE_BYTES: usize = 100;

pub struct StoredEvent {
    pub seq: u64,
    json: String,
}

impl StoredEvent {
    fn read(session: Key, row: &Row) -> Result<Self> {
        let json = String::from_utf8_lossy(row.get_ref(1)?.as_bytes().unwrap_or_default());
        Ok(Self { seq: row.get::<_, u64>(0)? - session.event(0), json: json.into_owned() })
    }

    pub fn parse(&self) -> Event {
        serde_json::from_str(&self.json).unwrap_or_else(|_| Event::damaged(self.seq))
    }

    pub fn into_json(self) -> Box<RawValue> {
        RawValue::from_string(self.json).unwrap_or_else(|_| {
            let event = Event::damaged(self.seq);
            to_raw_value(&Envelope { event, seq: Some(self.seq), time_ms: None })
                .expect("a notice is JSON")
        })
    }
}

impl Store {
    /// Saves an event, and returns it as subscribers get it.
    pub fn append(&self, session: Key, seq: u64, event: &Event) -> Result<Box<RawValue>> {
        let now = now_ms();
        let json = to_raw_value(&Envelope { event, seq: Some(seq), time_ms: Some(now) })?;
        self.write(|db| {
            db.prepare_cached("INSERT INTO events VALUES (?, ?)")?
                .execute(params![session.event(seq), json.get()])?;
            match event {
                Event::RunStarted(_) | Event::RunFinished(_) => db
                    .prepare_cached(
                        "UPDATE sessions SET updated_ms = ?, is_open = ?,
                         indexed_to = coalesce(indexed_to, ?) WHERE key = ?",
                    )?
                    .execute(params![now, matches!(event, Event::RunStarted(_)), seq, session.0]),
                Event::UserMessage(message) => db
                    .prepare_cached("UPDATE sessions SET title = ? WHERE key = ? AND title = ''")?
                    .execute(params![title_of(message.as_typed()), session.0]),
                _ => Ok(0),
            }
        })?;
        Ok(json)
    }

    pub fn last_seq(&self, session: Key) -> Result<u64> {
        let db = self.connection.lock();
        let mut query =
            db.prepare_cached("SELECT max(key) FROM events WHERE key BETWEEN ? AND ?")?;
        let last: Option<u64> = query.query_row(session.events(), |row| row.get(0))?;
        Ok(last.map_or(0, |key| key - session.event(0)))
    }

    /// The next few events after the seq `after`; none at the end of the log.
    pub fn page(&self, session: Key, after: u64) -> Result<Vec<StoredEvent>> {
        let db = self.connection.lock();
        let mut query = db.prepare_cached("SELECT * FROM events WHERE key > ? AND key <= ?")?;
        let mut rows = query.query([session.event(after), session.events()[1]])?;
        let (mut page, mut bytes) = (Vec::new(), 0);
        while bytes < PAGE_BYTES
            && let Some(row) = rows.next()?
        {
            let stored = StoredEvent::read(session, row)?;
            bytes += stored.json.len();
            page.push(stored);
        }
        Ok(page)
    }

    /// The events that start and end runs, up to the seq `until`.
    pub fn run_bounds(&self, session: Key, until: u64) -> Result<Vec<StoredEvent>> {
        let db = self.connection.lock();
        let mut query = db.prepare_cached(
            r#"SELECT * FROM events WHERE key BETWEEN ? AND ? AND json GLOB '{"type":"run_*'"#,
        )?;
        let range = [session.event(0), session.event(until)];
        query.query_and_then(range, |row| StoredEvent::read(session, row))?.collect()
    }

    /// Visits a whole log in order.
    pub fn replay(&self, session: Key, mut visit: impl FnMut(u64, Event)) -> Result<()> {
        let mut after = 0;
        loop {
            let page = self.page(session, after)?;
            let Some(last) = page.last() else { return Ok(()) };
            after = last.seq;
            page.iter().for_each(|stored| visit(stored.seq, stored.parse()));
        }
    }
}

fn title_of(prompt: &str) -> String {
    let line = text::head(prompt.trim_start(), TITLE_BYTES).lines().next().unwrap_or_default();
    line.trim_end().replace(char::is_control, " ")
}
