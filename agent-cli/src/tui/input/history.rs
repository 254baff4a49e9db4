//! Earlier drafts, shared by all terminals: one JSON string a line, read when first wanted.

use std::{
    fs::{self, File},
    io::Write,
    path::PathBuf,
};

use anyhow::Result;
use protocol::locations::open_private_file;

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_SAVED_BYTES: usize = 16 << 10;

pub struct History {
    path: PathBuf,
    /// Oldest first.
    entries: Option<Vec<String>>,
    /// The entry that is in the editor, and the draft that it replaced.
    browsing: Option<(usize, String)>,
}

impl History {
    pub fn new(path: PathBuf) -> Self {
        Self { path, entries: None, browsing: None }
    }

    pub fn entries(&mut self) -> &mut Vec<String> {
        self.entries.get_or_insert_with(|| {
            let bytes = fs::read(&self.path).unwrap_or_default();
            let lines = bytes.split(|byte| *byte == b'\n');
            let mut entries: Vec<_> =
                lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
            entries.dedup();
            entries
        })
    }

    /// As in a shell, a draft that starts with a space is not saved.
    pub fn add(&mut self, text: &str) {
        self.browsing = None;
        if self.entries().last().is_some_and(|last| last == text) {
            return;
        }
        self.entries().push(text.into());
        if !text.starts_with(' ') && text.len() <= MAX_SAVED_BYTES {
            // A full disk must not keep a prompt from being sent.
            let _ = self.save(text);
        }
    }

    pub fn stop_browsing(&mut self) {
        self.browsing = None;
    }

    pub fn older(&mut self, draft: &str) -> Option<String> {
        let newest = self.entries().len();
        let index = self.browsing.as_ref().map_or(newest, |(index, _)| *index).checked_sub(1)?;
        self.browsing.get_or_insert_with(|| (index, draft.into())).0 = index;
        Some(self.entries()[index].clone())
    }

    pub fn newer(&mut self) -> Option<String> {
        let (index, draft) = self.browsing.take()?;
        let Some(entry) = self.entries().get(index + 1).cloned() else { return Some(draft) };
        self.browsing = Some((index + 1, draft));
        Some(entry)
    }

    fn save(&self, text: &str) -> Result<()> {
        let lock = open_private_file(&self.path)?;
        lock.lock()?;
        if lock.metadata()?.len() > MAX_FILE_BYTES {
            let bytes = fs::read(&self.path)?;
            let newer_half = bytes[bytes.len() / 2..].splitn(2, |byte| *byte == b'\n').nth(1);
            fs::write(&self.path, newer_half.unwrap_or_default())?;
        }
        let line = serde_json::to_string(text)? + "\n";
        Ok(File::options().append(true).open(&self.path)?.write_all(line.as_bytes())?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_stays_bounded_and_keeps_the_newest() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("history");
        let mut history = History::new(path.clone());
        (0..150).for_each(|number| history.add(&format!("{number}\n{}", "x".repeat(10_000))));
        history.add(" secret");

        assert!(path.metadata().unwrap().len() < MAX_FILE_BYTES + 20_000);
        let mut later = History::new(path);
        assert!(later.older("draft").unwrap().starts_with("149\n"));
        assert_eq!(later.newer().unwrap(), "draft");
    }
}
