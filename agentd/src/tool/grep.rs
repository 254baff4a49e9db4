//! Finds lines by a regular expression, with ripgrep's libraries.

use std::{fs::File, os::unix::fs::OpenOptionsExt, path::Path};

use anyhow::{Result, anyhow};
use async_trait::async_trait;
use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};
use ignore::DirEntry;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;

use super::{
    Call, Context, Output, Tool,
    capture::MAX_PAGE_BYTES,
    search::{self, Listing, Pattern},
};
use crate::{conversation::ToolSpec, files::Cancellable};

/// Of a longer line, this much around the match is shown.
const SHOWN_BYTES: usize = 400;
/// A line must fit in memory to be searched.
const MAX_LINE_BYTES: usize = 64 << 20;
/// Of a compiled pattern. A larger one takes seconds to build.
const MAX_REGEX_BYTES: usize = 16 << 20;

pub struct Grep;

#[derive(Deserialize)]
struct Input {
    pattern: String,
    glob: Option<String>,
    /// Not in the schema, but models send it out of habit, and ignoring it would hide matches.
    #[serde(default, alias = "-i")]
    ignore_case: bool,
}

#[async_trait]
impl Tool for Grep {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "grep".into(),
            description: "Search the files under `path` for a ripgrep regex, line by line; `(?i)` \
                          ignores case. Gives file:line:text. Honours .gitignore."
                .into(),
            input_schema: json!({
                "type": "object",
                "properties": {
                    "pattern": {"type": "string"},
                    "path": {"type": "string"},
                    "glob": {"type": "string", "description": "Only these files, as `*.rs`"},
                },
                "required": ["pattern"],
            }),
        }
    }

    fn runs_side_by_side(&self) -> bool {
        true
    }

    async fn run(&self, call: &Call<'_>) -> Result<Output> {
        let (root, input) = (call.path()?, call.parse::<Input>()?);
        call.context.look(move |context| grep(context, &root, &input).map(Output::text)).await
    }
}

fn grep(context: &Context, root: &Path, input: &Input) -> Result<String> {
    let matcher = RegexMatcherBuilder::new()
        .multi_line(true)
        .crlf(true)
        .case_insensitive(input.ignore_case)
        .size_limit(MAX_REGEX_BYTES)
        .build(&input.pattern);
    let matcher = matcher.map_err(|error| {
        anyhow!(
            "bad pattern: {error}\nPut \\ before a literal ( [ {{ . * + ?; match within one line."
        )
    })?;
    let glob = input.glob.as_deref().filter(|glob| !glob.is_empty());
    // Models write `*.c,*.h` for `*.{c,h}`.
    let is_list = |glob: &str| glob.contains(",*") && !glob.contains(['{', '/', '!']);
    let glob = glob.map(|glob| if is_list(glob) { format!("{{{glob}}}") } else { glob.to_owned() });
    let pattern = glob.map(|glob| Pattern::new(&glob, root)).transpose()?;
    // A file that the call names is searched to its end, even a log with a NUL in it.
    let binaries = if root.is_dir() { BinaryDetection::quit(0) } else { BinaryDetection::none() };
    let listing = Mutex::new(Listing::default());
    let skipped = search::walk(context, "grep", root, pattern.as_ref(), || {
        let searcher = SearcherBuilder::new()
            .line_terminator(LineTerminator::crlf())
            .binary_detection(binaries.clone())
            .heap_limit(Some(MAX_LINE_BYTES))
            .build();
        // Each thread gets its own matcher, since sharing one means sharing its cache.
        let mut worker = Worker { context, listing: &listing, matcher: matcher.clone(), searcher };
        move |entry: &DirEntry| worker.search(entry)
    })?;
    Ok(listing.into_inner().finish(&skipped))
}

struct Worker<'a> {
    context: &'a Context,
    listing: &'a Mutex<Listing>,
    matcher: RegexMatcher,
    searcher: Searcher,
}

impl Worker<'_> {
    fn search(&mut self, entry: &DirEntry) -> Result<()> {
        if !entry.file_type().is_some_and(|kind| kind.is_file()) {
            return Ok(());
        }
        let (mut path, mut lines) = (None, String::new());
        let sink = sinks::Bytes(|number, line| {
            let path = path.get_or_insert_with(|| self.context.shown(entry.path()));
            // A file that will not be shown needs only to be counted.
            if lines.is_empty() && !self.listing.lock().has_room_for(path) {
                return Ok(false);
            }
            lines += &format!("{path}:{number}:{}\n", excerpt(&self.matcher, line));
            Ok(lines.len() <= MAX_PAGE_BYTES)
        });
        // The entry may have become a link or a pipe since it was listed.
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let file = File::options().read(true).custom_flags(flags).open(entry.path())?;
        let file = Cancellable(file, &self.context.cancel);
        let searched = self.searcher.search_reader(&self.matcher, file, sink);
        if let Some(path) = path {
            self.listing.lock().add(path, lines);
        }
        Ok(searched?)
    }
}

fn excerpt(matcher: &RegexMatcher, line: &[u8]) -> String {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    if line.len() <= SHOWN_BYTES {
        return String::from_utf8_lossy(line).into_owned();
    }
    let next_character = |place: usize| {
        let is_inside = |byte: &&u8| **byte & 0xc0 == 0x80;
        place + line[place..].iter().take(3).take_while(is_inside).count()
    };
    let found = matcher.find(line).ok().flatten().map_or(0, |found| found.start());
    let start = next_character(found.saturating_sub(SHOWN_BYTES / 4));
    let end = next_character(line.len().min(start + SHOWN_BYTES));
    let mark = |is_cut| if is_cut { "[…]" } else { "" };
    let text = String::from_utf8_lossy(&line[start..end]);
    format!("{}{text}{}", mark(start > 0), mark(end < line.len()))
}
