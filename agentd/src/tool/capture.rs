//! The cap on a result's size. What is too long keeps its head and tail and goes to a file, in
//! flat memory.

use std::{
    borrow::Cow,
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use protocol::{Locations, locations::open_private_file};

use crate::text;

pub const MAX_RESULT_BYTES: usize = 30_000;
/// For a tool that limits its own result, and needs room to say how to get more.
pub const MAX_PAGE_BYTES: usize = MAX_RESULT_BYTES - 500;
/// Of the head and of the tail; the notes fit in what is left.
const KEPT_BYTES: usize = 14_000;
const MAX_FILE_BYTES: usize = 64 << 20;
const MAX_FOLDER_BYTES: u64 = 256 << 20;
const MAX_AGE: Duration = Duration::from_secs(7 * 24 * 3600);

pub fn cap(content: String, locations: &Locations) -> String {
    if content.len() <= MAX_RESULT_BYTES {
        return content;
    }
    let mut capture = Capture::new(locations);
    capture.push(content.as_bytes());
    capture.finish("")
}

pub struct Capture<'a> {
    locations: &'a Locations,
    /// Everything, until it is too much.
    head: Vec<u8>,
    tail: Vec<u8>,
    total: usize,
    saved: Option<Result<(PathBuf, File)>>,
}

impl<'a> Capture<'a> {
    pub fn new(locations: &'a Locations) -> Self {
        Self { locations, head: Vec::new(), tail: Vec::new(), total: 0, saved: None }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (early, late) = bytes.split_at(bytes.len().min(MAX_RESULT_BYTES - self.head.len()));
        self.head.extend_from_slice(early);
        self.total += early.len();
        if !late.is_empty() {
            self.start_saving();
            self.save(&late[..late.len().min(MAX_FILE_BYTES.saturating_sub(self.total))]);
            self.total += late.len();
            self.tail.extend_from_slice(&late[late.len().saturating_sub(MAX_RESULT_BYTES)..]);
            self.tail.drain(..self.tail.len().saturating_sub(MAX_RESULT_BYTES));
        }
    }

    /// The result, with `footer` as its last line.
    pub fn finish(mut self, footer: &str) -> String {
        let whole = (self.saved.is_none()).then(|| String::from_utf8_lossy(&self.head));
        let (mut content, is_replaced) = match whole {
            Some(whole) if whole.len() <= MAX_RESULT_BYTES => {
                let is_replaced = matches!(whole, Cow::Owned(_));
                (whole.into_owned(), is_replaced)
            }
            _ => {
                let content = self.shortened();
                let is_replaced = content.contains(char::REPLACEMENT_CHARACTER);
                (content, is_replaced)
            }
        };
        if is_replaced {
            text::append_line(&mut content, "[bytes that are not UTF-8 were replaced]");
        }
        text::append_line(&mut content, footer);
        content
    }

    fn shortened(&mut self) -> String {
        self.start_saving();
        let place = match &self.saved {
            Some(Ok((path, _))) if self.total > MAX_FILE_BYTES => {
                format!("The first {} MB are in {}", MAX_FILE_BYTES >> 20, path.display())
            }
            Some(Ok((path, _))) => format!("The whole output is in {}", path.display()),
            Some(Err(error)) => format!("It could not be saved: {error:#}"),
            None => String::new(),
        };
        format!(
            "{}\n[… cut: this is the head and tail of {} bytes. {place} …]\n{}",
            text::head(&String::from_utf8_lossy(&self.head), KEPT_BYTES),
            self.total,
            text::tail(&String::from_utf8_lossy(&self.tail), KEPT_BYTES),
        )
    }

    fn start_saving(&mut self) {
        if self.saved.is_none() {
            let folder = self.locations.saved_output();
            expire(&folder);
            let path = folder.join(format!("{}.txt", text::new_id()));
            self.saved = Some(open_private_file(&path).map(|file| (path, file)));
            self.tail.clone_from(&self.head);
            self.save(&self.head.clone());
        }
    }

    fn save(&mut self, bytes: &[u8]) {
        if let Some(Ok((path, file))) = &mut self.saved
            && let Err(error) = file.write_all(bytes)
        {
            let _ = fs::remove_file(path);
            self.saved = Some(Err(error.into()));
        }
    }
}

/// Deletes saved output that is too old, or that leaves no room for one more file.
pub fn expire(folder: &Path) {
    const MAX_FILES: usize = 500;
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries
        .filter_map(|entry| {
            let metadata = entry.metadata().ok()?;
            let age = metadata.modified().ok()?.elapsed().unwrap_or_default();
            Some((age, metadata.len(), entry.path()))
        })
        .collect();
    files.sort_unstable();
    let mut total = MAX_FILE_BYTES as u64;
    for (index, (age, bytes, path)) in files.into_iter().enumerate() {
        total += bytes;
        if age > MAX_AGE || total > MAX_FOLDER_BYTES || index + 1 >= MAX_FILES {
            let _ = fs::remove_file(path);
        }
    }
}
