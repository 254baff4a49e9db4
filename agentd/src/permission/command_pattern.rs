//! The part in parentheses of a `bash` rule.

use super::shell::{Command, Word};

/// Variables that change how a program reports, not what it runs.
const HARMLESS_VARIABLES: &[&str] = &[
    "CARGO_TERM_COLOR",
    "CGO_ENABLED",
    "CI",
    "COLUMNS",
    "DEBUG",
    "FORCE_COLOR",
    "GOARCH",
    "GOOS",
    "LANG",
    "LC_ALL",
    "NODE_ENV",
    "NO_COLOR",
    "PYTHONDONTWRITEBYTECODE",
    "PYTHONUNBUFFERED",
    "RUST_BACKTRACE",
    "RUST_LOG",
    "TERM",
    "TZ",
];

#[derive(Debug)]
pub struct CommandPattern {
    /// Leading `NAME=value` words. Each stands for one assignment, so its `*` spans no command.
    assignments: Vec<String>,
    rest: String,
}

impl CommandPattern {
    pub fn new(pattern: &str) -> Self {
        let pattern = match pattern.strip_suffix(":*") {
            Some(prefix) => format!("{} *", prefix.trim_end()),
            None => pattern.to_owned(),
        };
        let (mut assignments, mut rest) = (Vec::new(), pattern.trim());
        loop {
            let (word, after) = rest.split_once(' ').unwrap_or((rest, ""));
            let name = word.split_once('=').map_or("", |(name, _)| name);
            if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                return Self { assignments, rest: rest.to_owned() };
            }
            assignments.push(word.to_owned());
            rest = after.trim_start();
        }
    }

    /// For `allow`: whether the command is surely one that the pattern means.
    pub fn covers(&self, command: &Command) -> bool {
        let is_covered = |assignment: &Word| {
            is_harmless(assignment) || self.assignments.iter().any(|own| matches(own, assignment))
        };
        // Finding files is no licence to delete them, unless the pattern says so.
        let is_exceeded = command.is_escalated()
            && !["-exec", "-ok", "-delete", "-fprint"].iter().any(|a| self.rest.contains(a));
        // Quotes that keep a word together stay, so `"git push"` is not `git push`.
        let unquoted: fn(&Word) -> &str =
            |word| if word.text.contains(char::is_whitespace) { &word.written } else { &word.text };
        let is_match = |words: &[Word]| {
            self.fits(&join(words, unquoted)) || self.fits(&join(words, |word| &word.written))
        };
        command.assignments.iter().all(is_covered)
            && self.has_its_assignments(command)
            && !is_exceeded
            && (is_match(command.own_words()) || is_match(&command.words))
    }

    /// For `deny` and `ask`: whether the command is one that the pattern means, however it is
    /// quoted and wherever its program lies.
    pub fn catches(&self, command: &Command) -> bool {
        let text = join(&command.words, |word| &word.text);
        let folder = command.words.first().map_or(0, |word| word.text.len() - word.program().len());
        let forms = [&text, &text[folder..], &join(&command.words, |word| &word.written)];
        self.has_its_assignments(command) && forms.iter().any(|form| self.fits(form))
    }

    /// For a pattern that spans commands or holds a redirect, which no single command can match.
    pub fn catches_script(&self, source: &str) -> bool {
        let unspaced = |text: &str| text.split_whitespace().collect::<String>();
        self.rest.contains(['|', '&', ';', '>'])
            && wildcard(&unspaced(&self.rest), &unspaced(source))
    }

    /// Whether what the shell computes could turn the command into one that the pattern means.
    pub fn may_catch(&self, command: &Command) -> bool {
        let known = command.words.iter().take_while(|word| word.is_literal).count();
        let Some(([program, arguments @ ..], [unknown, ..])) =
            command.words.split_at_checked(known)
        else {
            return false;
        };
        let stem = unknown.text.split(['$', '`', '*', '?', '[', '{', '~']).next();
        let words = arguments.iter().map(|word| &*word.text).chain(stem);
        let start = [program.program()].into_iter().chain(words).collect::<Vec<_>>().join(" ");
        self.has_its_assignments(command) && self.rest.starts_with(&start)
    }

    fn has_its_assignments(&self, command: &Command) -> bool {
        self.assignments.iter().all(|own| command.assignments.iter().any(|word| matches(own, word)))
    }

    /// A final ` *` also stands for no argument at all.
    fn fits(&self, text: &str) -> bool {
        let bare = self.rest.strip_suffix(" *");
        wildcard(&self.rest, text) || bare.is_some_and(|bare| wildcard(bare, text))
    }
}

pub fn is_harmless(assignment: &Word) -> bool {
    assignment.text.split_once('=').is_some_and(|(name, _)| HARMLESS_VARIABLES.contains(&name))
}

fn matches(pattern: &str, word: &Word) -> bool {
    wildcard(pattern, &word.text) || wildcard(pattern, &word.written)
}

fn join(words: &[Word], form: fn(&Word) -> &str) -> String {
    words.iter().map(form).collect::<Vec<_>>().join(" ")
}

/// `*` stands for any text, and every other character for itself.
pub fn wildcard(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    let consume = |text| {
        middle.split('*').try_fold(text, |text: &str, piece| Some(text.split_once(piece)?.1))
    };
    inner.and_then(consume).is_some()
}
