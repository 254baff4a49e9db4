//! Why an `old_string` was not found, told so that the next try can be right. All of it takes
//! time in proportion to the file.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use crate::text;

const MAX_SHOWN_LINES: usize = 30;
const MAX_LINE_BYTES: usize = 300;
/// Text shorter than this may be in a file by chance.
const TELLING_BYTES: usize = 12;

pub fn why(file: &[u8], old: &str, new: &str) -> String {
    if old.contains(char::REPLACEMENT_CHARACTER) && str::from_utf8(file).is_err() {
        return "The file is not UTF-8, and \u{fffd} only stands in for its other bytes. Edit the \
                text beside them, or use bash."
            .into();
    }
    let file = encoding_rs::UTF_8.decode(file).0.replace("\r\n", "\n");
    if without_numbers(old).is_some_and(|old| file.contains(&old)) {
        return "Leave out the line numbers that `read` puts before each line.".into();
    }
    let (lines, wanted): (Vec<_>, Vec<_>) = (file.lines().collect(), old.trim().lines().collect());
    if let Some(start) = same_but_for_whitespace(&lines, old) {
        return format!("It differs only in whitespace. {}", compare(&lines, start, old));
    }
    let mut hint = match most_lines_shared(&lines, &wanted).or_else(|| likest(&lines, &wanted)) {
        Some(start) => compare(&lines, start, old),
        None => "Nothing in it comes close; read it again.".into(),
    };
    if new.trim().len() >= TELLING_BYTES && file.contains(new) {
        text::append_line(&mut hint, "The file has new_string already: is the edit done?");
    }
    hint
}

fn without_numbers(old: &str) -> Option<String> {
    let lines = old.lines().map(|line| {
        let (number, text) = line.split_once('\t')?;
        number.trim().parse::<u64>().is_ok().then_some(text)
    });
    Some(lines.collect::<Option<Vec<_>>>()?.join("\n"))
}

fn same_but_for_whitespace(lines: &[&str], old: &str) -> Option<usize> {
    let wanted: String = old.split_whitespace().collect();
    let (mut squeezed, mut ends) = (String::new(), Vec::new());
    for line in lines {
        squeezed.extend(line.split_whitespace());
        ends.push(squeezed.len());
    }
    let start = squeezed.find(&wanted).filter(|_| !wanted.is_empty())?;
    Some(ends.partition_point(|end| *end <= start))
}

/// Each line that both have votes, by its length, for the start that would line the two up.
fn most_lines_shared(lines: &[&str], wanted: &[&str]) -> Option<usize> {
    let places: HashMap<_, _> =
        wanted.iter().enumerate().rev().map(|(i, l)| (l.trim(), i)).collect();
    let mut votes = vec![0; lines.len()];
    for (index, line) in lines.iter().map(|line| line.trim()).enumerate() {
        if let Some(place) = places.get(line) {
            votes[index.saturating_sub(*place)] += line.len();
        }
    }
    best(votes.into_iter(), TELLING_BYTES)
}

/// Lines up the longest wanted line with the line that shares most pairs of bytes with it.
fn likest(lines: &[&str], wanted: &[&str]) -> Option<usize> {
    const MIN_PERCENT: usize = 50;
    let place = best(wanted.iter().map(|line| line.trim().len()), 2)?;
    let longest = wanted[place].trim();
    let pairs: HashSet<_> = longest.as_bytes().windows(2).collect();
    let percents = lines.iter().map(|line| {
        let line = line.trim().as_bytes();
        let shared = line.windows(2).filter(|pair| pairs.contains(pair)).count();
        200 * shared.min(longest.len()) / (line.len() + longest.len())
    });
    Some(best(percents, MIN_PERCENT)?.saturating_sub(place))
}

/// The index of the first of the highest scores, if that is `enough`.
fn best(scores: impl Iterator<Item = usize>, enough: usize) -> Option<usize> {
    let (index, score) = scores.enumerate().min_by_key(|(_, score)| Reverse(*score))?;
    (score >= enough).then_some(index)
}

/// Shows the file from the line `start` on, and the first line in which `old` departs from it.
fn compare(lines: &[&str], start: usize, old: &str) -> String {
    let wanted: Vec<_> = old.lines().skip_while(|line| line.trim().is_empty()).collect();
    let found = &lines[start..lines.len().min(start + wanted.len())];
    let differs = (0..found.len()).find(|&index| match index {
        // `old` may start and end in the middle of a line.
        0 if wanted.len() == 1 => !found[0].contains(wanted[0]),
        0 => !found[0].ends_with(wanted[0]),
        _ if index + 1 == wanted.len() && !old.ends_with('\n') => {
            !found[index].starts_with(wanted[index])
        }
        _ => found[index] != wanted[index],
    });
    let cut = |line| text::head(line, MAX_LINE_BYTES);
    let mut hint = String::from("The nearest text is:\n");
    let first_shown = differs.unwrap_or(0).saturating_sub(MAX_SHOWN_LINES / 2);
    for (line, number) in found.iter().zip(start + 1..).skip(first_shown).take(MAX_SHOWN_LINES) {
        hint += &format!("{number}\t{}\n", cut(line));
    }
    let Some(index) = differs else {
        return hint + "Look at the line breaks before and after it.";
    };
    let (has, given) = (found[index], wanted[index]);
    let number = start + index + 1;
    hint += &format!("Line {number} is {:?} where old_string has {:?}.", cut(has), cut(given));
    let starts_mid_line = index == 0 && !given.starts_with(char::is_whitespace);
    let (has, given) = (indentation(has), indentation(given));
    if has != given && !starts_mid_line {
        hint += &format!(" The file indents it with {has}, old_string with {given}.");
    }
    hint
}

fn indentation(line: &str) -> String {
    let blank = &line[..line.len() - line.trim_start().len()];
    let kinds = [('\t', "tab"), (' ', "space")].into_iter().filter_map(|(kind, name)| {
        let count = blank.matches(kind).count();
        (count > 0).then(|| format!("{count} {name}{}", if count == 1 { "" } else { "s" }))
    });
    kinds.reduce(|tabs, spaces| format!("{tabs} and {spaces}")).unwrap_or("nothing".into())
}
