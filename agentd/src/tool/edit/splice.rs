//! Literal replacement that takes CRLF and LF for the same, since a model sees no difference.

use std::{borrow::Cow, iter};

use memchr::{memchr_iter, memmem, memmem::Finder};

pub struct Splice<'a> {
    file: &'a [u8],
    /// What is searched: the file, less the CR of each CRLF.
    plain: Cow<'a, [u8]>,
    /// Where each of those line ends is in `plain`.
    crlfs: Vec<usize>,
    old: Cow<'a, str>,
    new: Cow<'a, str>,
}

impl<'a> Splice<'a> {
    /// `old` must not be empty.
    pub fn new(file: &'a [u8], old: &'a str, new: &'a str) -> Self {
        let mut splice =
            Self { file, plain: file.into(), crlfs: Vec::new(), old: old.into(), new: new.into() };
        if old.contains('\r') {
            // Whoever spells out the file's line ends may mean to change them.
            if memmem::find(file, old.as_bytes()).is_some() {
                return splice;
            }
            [splice.old, splice.new] = [old, new].map(|text| text.replace("\r\n", "\n").into());
        }
        let (mut plain, mut copied) = (Vec::new(), 0);
        for cr in memmem::find_iter(file, b"\r\n") {
            plain.extend_from_slice(&file[copied..cr]);
            splice.crlfs.push(plain.len());
            copied = cr + 1;
        }
        if copied > 0 {
            plain.extend_from_slice(&file[copied..]);
            splice.plain = plain.into();
        }
        splice
    }

    /// The line of each match, even of those that overlap: `aa` is not unique in `aaa`.
    pub fn lines(&self) -> impl Iterator<Item = usize> {
        let finder = Finder::new(self.old.as_bytes());
        let (mut from, mut counted, mut line) = (0, 0, 1);
        iter::from_fn(move || {
            let start = from + finder.find(&self.plain[from..])?;
            line += memchr_iter(b'\n', &self.plain[counted..start]).count();
            (from, counted) = (start + 1, start);
            Some(line)
        })
    }

    /// How many matches [`Self::result`] replaces.
    pub fn count(&self) -> usize {
        self.starts().count()
    }

    pub fn result(&self) -> Vec<u8> {
        let (mut result, mut copied) = (Vec::with_capacity(self.file.len()), 0);
        let replacement = (!self.crlfs.is_empty()).then(|| Replacement::new(self));
        for start in self.starts() {
            result.extend_from_slice(&self.file[copied..self.place_in_file(start)]);
            match &replacement {
                Some(replacement) => replacement.write(start, &mut result),
                None => result.extend_from_slice(self.new.as_bytes()),
            }
            copied = self.place_in_file(start + self.old.len());
        }
        result.extend_from_slice(&self.file[copied..]);
        result
    }

    fn starts(&self) -> impl Iterator<Item = usize> {
        memmem::find_iter(&self.plain, self.old.as_bytes())
    }

    fn place_in_file(&self, place: usize) -> usize {
        place + self.crlfs.partition_point(|crlf| *crlf < place)
    }
}

/// The new text for a file that has CRLF. Each of its lines ends as the line that it stands for,
/// so even where the endings are mixed, a line that was only quoted keeps its own.
struct Replacement<'a> {
    splice: &'a Splice<'a>,
    /// Where each line of the file ends in `plain`.
    ends: Vec<usize>,
    /// The new lines, each with the number of the old line that it stands for.
    lines: Vec<(&'a str, usize)>,
}

impl<'a> Replacement<'a> {
    fn new(splice: &'a Splice<'a>) -> Self {
        let [old, new] =
            [&splice.old, &splice.new].map(|text| text.split('\n').collect::<Vec<_>>());
        let same_at_start = iter::zip(&old, &new).take_while(|(a, b)| a == b).count();
        let rests = [&old, &new].map(|lines| lines[same_at_start..].iter().rev());
        let [old_rest, new_rest] = rests;
        let same_at_end = iter::zip(old_rest, new_rest).take_while(|(a, b)| a == b).count();
        let stands_for = |index: usize| match new.len() - index {
            from_end if from_end <= same_at_end => old.len() - from_end,
            _ => index.min(old.len() - 1),
        };
        let lines =
            new.iter().enumerate().map(|(index, line)| (*line, stands_for(index))).collect();
        Self { splice, ends: memchr_iter(b'\n', &splice.plain).collect(), lines }
    }

    fn write(&self, start: usize, result: &mut Vec<u8>) {
        let first_line = self.ends.partition_point(|end| *end < start);
        for (index, (line, old_line)) in self.lines.iter().enumerate() {
            result.extend_from_slice(line.as_bytes());
            if index + 1 < self.lines.len() {
                // A last line without an ending follows the one before it.
                let end = self.ends[(first_line + old_line).min(self.ends.len() - 1)];
                let needs_cr =
                    self.splice.crlfs.binary_search(&end).is_ok() && !line.ends_with('\r');
                result.extend_from_slice(if needs_cr { b"\r\n" } else { b"\n" });
            }
        }
    }
}
