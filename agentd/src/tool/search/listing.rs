//! A search's result: as much as fits, in the order of the paths, in whatever order it is found.

use std::collections::BTreeMap;

use super::walk::Skipped;
use crate::{text, tool::capture::MAX_PAGE_BYTES};

#[derive(Default)]
pub struct Listing {
    /// Whole lines for each path, no more than it takes to fill a page.
    first: BTreeMap<String, String>,
    bytes: usize,
    files: usize,
}

impl Listing {
    /// Whether lines for `path` may yet be shown.
    pub fn has_room_for(&self, path: &str) -> bool {
        self.bytes <= MAX_PAGE_BYTES
            || self.first.last_key_value().is_some_and(|last| path < last.0.as_str())
    }

    pub fn add(&mut self, path: String, lines: String) {
        self.files += 1;
        if self.has_room_for(&path) {
            self.bytes += lines.len();
            // Two names that are not UTF-8 can look the same.
            self.first.entry(path).or_default().push_str(&lines);
        }
        while let Some(last) = self.first.last_entry()
            && self.bytes - last.get().len() > MAX_PAGE_BYTES
        {
            self.bytes -= last.remove().len();
        }
    }

    pub fn finish(self, skipped: &Skipped) -> String {
        let mut result: String = self.first.into_values().collect();
        if result.is_empty() {
            result += "No matches. What git ignores is searched only when `path` names it.";
        } else if result.len() > MAX_PAGE_BYTES {
            result.truncate(text::head(&result, MAX_PAGE_BYTES).rfind('\n').unwrap_or(0));
            let files = self.files;
            result +=
                &format!("\n[Cut. Matching files in all: {files}. Narrow the pattern or `path`]");
        }
        skipped.notes().for_each(|note| text::append_line(&mut result, &note));
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_of_discovery_makes_no_difference() {
        let mut paths: Vec<_> = (0..500).map(|number| format!("{number:0>200}\n")).collect();
        let expected = paths[..MAX_PAGE_BYTES / 201].concat()
            + "[Cut. Matching files in all: 500. Narrow the pattern or `path`]";
        for seed in 0..10 {
            let mut listing = Listing::default();
            paths.iter().for_each(|path| listing.add(path.clone(), path.clone()));
            assert!(listing.bytes < MAX_PAGE_BYTES + 202);
            assert_eq!(listing.finish(&Skipped::default()), expected);
            fastrand::Rng::with_seed(seed).shuffle(&mut paths);
        }
    }
}
