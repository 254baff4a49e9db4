//! Full-text search. The index is brought up to date while the daemon idles and before a
//! search, so a run never waits for it.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use protocol::{Block, Event};
use rusqlite::params;
use serde_json::Value;

use super::{Key, Store};

/// How much is indexed in one transaction, which holds up every run.
const BATCH_BYTES: usize = 256 << 10;
const BATCH_SESSIONS: usize = 200;

impl Store {
    /// The sessions that hold every word of `query`, whole or as the start of a word. What a
    /// subagent said counts for the session that the user started.
    pub fn search(&self, query: &str) -> Result<HashSet<Key>> {
        while self.index_some()? {}
        let db = self.connection.lock();
        let mut find = db.prepare_cached("SELECT rowid FROM search WHERE search MATCH ?")?;
        let mut children =
            db.prepare_cached("SELECT key, parent FROM sessions WHERE parent IS NOT NULL")?;
        let parents = children.query_map([], |row| Ok((Key(row.get(0)?), Key(row.get(1)?))))?;
        let parents: HashMap<Key, Key> = parents.collect::<Result<_, _>>()?;
        let root = |mut session| {
            while let Some(parent) = parents.get(&session) {
                session = *parent;
            }
            session
        };
        let mut found: Option<HashSet<Key>> = None;
        for word in query.split_whitespace().filter(|word| word.contains(char::is_alphanumeric)) {
            // Quoted, so that nothing in it is read as the query language.
            let phrase = format!("\"{}\"*", separate_ideographs(word).replace(['"', '\0'], " "));
            let hits = find.query_map([phrase], |row| row.get(0).map(Key::of_event).map(root))?;
            let hits: HashSet<Key> = hits.collect::<Result<_, _>>()?;
            found = Some(found.map(|earlier| &earlier & &hits).unwrap_or(hits));
        }
        Ok(found.unwrap_or_default())
    }

    /// Indexes one batch. Returns whether there was anything to do.
    pub fn index_some(&self) -> Result<bool> {
        let (mut texts, mut progress, mut bytes) = (Vec::new(), Vec::new(), 0);
        for (session, after) in self.unindexed()? {
            let page = self.page(session, after)?;
            for stored in &page {
                let text = separate_ideographs(&searchable_text(stored.parse()));
                bytes += text.len();
                texts.extend((!text.is_empty()).then_some((session.event(stored.seq), text)));
            }
            progress.push((session, page.last().map_or(after, |stored| stored.seq)));
            if bytes > BATCH_BYTES {
                break;
            }
        }
        if progress.is_empty() {
            return Ok(false);
        }
        self.write(|db| {
            let mut insert =
                db.prepare_cached("INSERT OR REPLACE INTO search (rowid, text) VALUES (?, ?)")?;
            texts
                .iter()
                .try_for_each(|(key, text)| insert.execute(params![key, text]).map(drop))?;
            let mut advance = db.prepare_cached(
                "UPDATE sessions SET indexed_to = iif(
                    is_open OR EXISTS (SELECT 1 FROM events WHERE key > ?3 AND key <= ?4), ?2, NULL)
                 WHERE key = ?1",
            )?;
            for (session, seq) in progress {
                advance.execute([session.0, seq, session.event(seq), session.events()[1]])?;
            }
            Ok(true)
        })
    }

    /// Sessions with events to index, and the seq that their index has reached.
    fn unindexed(&self) -> Result<Vec<(Key, u64)>> {
        let db = self.connection.lock();
        let mut query = db.prepare_cached(
            "SELECT key, indexed_to FROM sessions s WHERE indexed_to IS NOT NULL AND (NOT is_open
             OR EXISTS (SELECT 1 FROM events WHERE key = (s.key << 32) + indexed_to + 1)) LIMIT ?",
        )?;
        let rows = query.query_map([BATCH_SESSIONS], |row| Ok((Key(row.get(0)?), row.get(1)?)))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}

fn searchable_text(event: Event) -> String {
    let mut parts = Vec::new();
    match event {
        Event::UserMessage(message) => {
            parts.extend(message.typed.into_iter().chain([message.text]))
        }
        Event::ToolResult(result) => parts.push(result.content),
        Event::AssistantMessage(message) => {
            for block in message.content {
                match block {
                    Block::Text { text, .. } => parts.push(text),
                    Block::ToolUse(call) => collect_strings(call.input, &mut parts),
                    Block::Other(_) => {}
                }
            }
        }
        _ => {}
    }
    parts.join("\n")
}

fn collect_strings(value: Value, found: &mut Vec<String>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Array(items) => items.into_iter().for_each(|item| collect_strings(item, found)),
        Value::Object(fields) => fields.into_iter().for_each(|(_, v)| collect_strings(v, found)),
        _ => {}
    }
}

/// Chinese, Japanese and Korean do not part their words by spaces, so each of their characters
/// counts as one.
fn separate_ideographs(text: &str) -> String {
    let mut separated = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\u{2E80}'..='\u{D7AF}' => separated.extend([' ', character, ' ']),
            _ => separated.push(character),
        }
    }
    separated
}
