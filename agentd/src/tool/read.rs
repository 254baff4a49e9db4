//! Shows a page of a text file, in flat memory however large the file, or an image.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read as _, Seek},
    path::Path,
};

use anyhow::{Context as _, Result, bail, ensure};
use async_trait::async_trait;
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::memchr_iter;
use protocol::{FileState, digest_stream};
use serde::Deserialize;
use serde_json::json;

use super::{Call, Context, Output, Tool, capture::MAX_PAGE_BYTES, change::MAX_FILE_BYTES};
use crate::{
    conversation::ToolSpec,
    files::{self, Cancellable},
    images, text,
};

const DEFAULT_LINES: usize = 2000;
const MAX_LINE_BYTES: usize = 8000;
const BUFFER_BYTES: usize = 64 << 10;

pub struct Read;

#[derive(Deserialize)]
struct Input {
    offset: Option<usize>,
    limit: Option<usize>,
}

#[async_trait]
impl Tool for Read {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "read".into(),
            description: "Read a text file as numbered lines, a page at a time, or see an image."
                .into(),
            input_schema: json!({
                "type": "object",
                "properties": {
                    "file_path": {"type": "string"},
                    "offset": {"type": "integer", "description": "First line, from 1"},
                    "limit": {"type": "integer", "description": "Lines, default 2000"},
                },
                "required": ["file_path"],
            }),
        }
    }

    fn runs_side_by_side(&self) -> bool {
        true
    }

    async fn run(&self, call: &Call<'_>) -> Result<Output> {
        let (path, input) = (call.file()?, call.parse::<Input>()?);
        ensure!(input.limit != Some(0), "bad input: limit must be 1 or more");
        let work = move |context: &Context| {
            let failure = || format!("cannot read {}", context.shown(&path));
            let (file, version) = open(context, &path).with_context(failure)?;
            let output = show(context, &file, &input).with_context(failure);
            // Even a refusal counts as a look, or a file that has turned binary could never be
            // overwritten again.
            let output = output.unwrap_or_else(|error| Output::error(format!("{error:#}")));
            Ok(Output { file: Some(FileState { path, version, diff: None }), ..output })
        };
        call.context.look(work).await
    }
}

/// The version is taken first, so that a change made during the read counts as unseen.
fn open(context: &Context, path: &Path) -> Result<(File, String)> {
    let Some(mut file) = files::open_real(path)? else { bail!("no such file{}", suggestion(path)) };
    let version = match file.metadata()?.len() {
        // No tool changes such a file, so it is not worth reading whole.
        size if size > MAX_FILE_BYTES as u64 => format!("size {size}"),
        _ => {
            let reader = Cancellable((&file).take(MAX_FILE_BYTES as u64), &context.cancel);
            digest_stream(BufReader::with_capacity(BUFFER_BYTES, reader))?
        }
    };
    file.rewind()?;
    Ok((file, version))
}

fn suggestion(missing: &Path) -> String {
    const MAX_NEIGHBOURS: usize = 2000;
    let entries = fs::read_dir(missing.with_file_name("")).into_iter().flatten().flatten();
    let names =
        entries.take(MAX_NEIGHBOURS).filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<_> = names.collect();
    names.sort_unstable();
    let typo = missing.file_name().unwrap_or_default().to_string_lossy();
    let nearest = text::nearest(&typo, names.iter().map(String::as_str));
    nearest.map_or("; `glob` finds files".into(), |name| format!("; did you mean {name}?"))
}

fn show(context: &Context, file: &File, input: &Input) -> Result<Output> {
    let mut raw = BufReader::new(Cancellable(file, &context.cancel));
    if images::format_of(raw.fill_buf()?).is_some() {
        let image = images::admit(&files::read_all(raw.take(images::MAX_INPUT_BYTES as u64 + 1))?)?;
        return Ok(Output { images: vec![image.image], ..Output::text(image.description) });
    }
    let mut decoded =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(raw);
    let start = files::read_all((&mut decoded).take(files::TELLING_BYTES as u64))?;
    ensure!(
        !files::is_binary(&start),
        "it is a binary file of {} bytes; use a program that knows its format",
        file.metadata()?.len()
    );
    let (first, limit) = (input.offset.unwrap_or(1).max(1), input.limit.unwrap_or(DEFAULT_LINES));
    page(BufReader::with_capacity(BUFFER_BYTES, start.chain(decoded)), first, limit)
        .map(Output::text)
}

fn page(mut reader: impl BufRead, first: usize, limit: usize) -> Result<String> {
    let skipped = skip_lines(&mut reader, first - 1)?;
    let (mut page, mut has_bad_bytes) = (String::new(), false);
    for number in first..=usize::MAX {
        if reader.fill_buf()?.is_empty() {
            break;
        }
        let line = (number - first < limit).then(|| Line::read(&mut reader)).transpose()?;
        let Some(line) = line.filter(|line| page.len() + line.text.len() <= MAX_PAGE_BYTES) else {
            page += &format!("[More lines follow: go on with offset={number}]\n");
            break;
        };
        page += &format!("{number}\t{}\n", line.text);
        has_bad_bytes |= line.has_bad_bytes;
    }
    if page.is_empty() {
        ensure!(skipped == 0, "offset {first} is past its last line, which is {skipped}");
        page += "[The file is empty]";
    }
    if has_bad_bytes {
        page += "[Bytes that are not UTF-8 are shown as \u{fffd}]\n";
    }
    Ok(page)
}

/// Returns how many lines there were to skip.
fn skip_lines(reader: &mut impl BufRead, count: usize) -> io::Result<usize> {
    let (mut skipped, mut is_inside_line) = (0, false);
    while skipped < count {
        let chunk = reader.fill_buf()?;
        let Some(last) = chunk.last() else { return Ok(skipped + usize::from(is_inside_line)) };
        is_inside_line = *last != b'\n';
        // Counting is many times faster than visiting each line.
        let ends = memchr_iter(b'\n', chunk).count().min(count - skipped);
        skipped += ends;
        let stop = (skipped == count).then(|| memchr_iter(b'\n', chunk).nth(ends - 1)).flatten();
        let length = stop.map_or(chunk.len(), |end| end + 1);
        reader.consume(length);
    }
    Ok(skipped)
}

struct Line {
    /// Without its ending.
    text: String,
    has_bad_bytes: bool,
}

impl Line {
    fn read(reader: &mut impl BufRead) -> io::Result<Self> {
        // The spare bytes complete the last character, or hold the line's ending.
        let most = MAX_LINE_BYTES + 4;
        let mut bytes = Vec::new();
        let mut length = reader.take(most as u64).read_until(b'\n', &mut bytes)?;
        if bytes.pop_if(|last| *last == b'\n').is_some() {
            bytes.pop_if(|last| *last == b'\r');
        } else if length == most {
            length += reader.skip_until(b'\n')?;
        }
        let whole = String::from_utf8_lossy(&bytes);
        let mut text = text::head(&whole, MAX_LINE_BYTES).to_owned();
        let has_bad_bytes = !bytes.starts_with(text.as_bytes());
        if text.len() < whole.len() {
            text += &format!(" [… cut: the line has {length} bytes; `grep` shows other parts]");
        }
        Ok(Self { text, has_bad_bytes })
    }
}

#[cfg(test)]
mod tests {
    use super::{super::capture::MAX_RESULT_BYTES, *};

    #[test]
    fn following_the_hints_gives_each_line_once_within_the_cap() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let lines: Vec<_> = (0..random.usize(1..40))
                .map(|_| "\u{65e5}".repeat(random.choice([1, 5, 2600]).unwrap()))
                .collect();
            let ending = random.choice(["\n", "\r\n"]).unwrap();
            let file = lines.join(ending) + if random.bool() { ending } else { "" };
            let (limit, buffer) = (random.usize(1..50), random.usize(1..9000));
            let reader = || BufReader::with_capacity(buffer, file.as_bytes());
            let (mut seen, mut offset) = (Vec::new(), Some(1));
            while let Some(first) = offset {
                let page = page(reader(), first, limit).unwrap();
                assert!(page.len() <= MAX_RESULT_BYTES);
                seen.extend(page.lines().filter_map(|l| Some(l.split_once('\t')?.1.to_owned())));
                offset = page.split_once("offset=").map(|(_, n)| n[..n.len() - 2].parse().unwrap());
            }
            assert_eq!(seen, lines);
            let error = page(reader(), usize::MAX, limit).unwrap_err().to_string();
            assert!(error.ends_with(&format!("which is {}", lines.len())), "{error}");
        }
    }

    #[test]
    fn a_long_line_is_cut_between_characters_and_the_next_still_shows() {
        let file = format!("a{}\nnext", "\u{65e5}".repeat(100_000));
        let page = page(file.as_bytes(), 1, 9).unwrap();
        assert!(page.contains("\u{65e5} [… cut: the line has 300002 bytes"), "{page}");
        assert!(page.ends_with("]\n2\tnext\n"));
    }
}
