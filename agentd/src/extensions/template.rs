//! Filling in the body of a command or a skill. It is read once, from left to right, so nothing
//! that is inserted is ever expanded again.

use protocol::Variables;

use super::markdown;

const ALL_ARGUMENTS: &str = "ARGUMENTS";

pub struct Template<'a> {
    body: &'a str,
    /// As they were typed. `None` leaves their placeholders alone.
    arguments: Option<&'a str>,
    words: Vec<String>,
    /// Names for the first of `words`.
    names: &'a [String],
    /// What `${NAME}` stands for.
    variables: &'a [(&'a str, &'a str)],
    /// The `$N` of the first word. Older files count from 1, and newer ones from 0.
    first_index: usize,
    /// Whether `$1` in code is an argument, rather than part of a shell, awk or SQL example.
    numbers_in_code: bool,
}

#[derive(Debug, PartialEq)]
pub enum Piece {
    Text(String),
    /// A command whose output goes here.
    Shell(Script),
}

#[derive(Debug, Default, PartialEq)]
pub struct Script {
    pub command: String,
    /// The inserted values that the shell must not parse. `command` refers to them.
    pub variables: Variables,
}

/// A placeholder and what it stands for.
struct Insertion<'a> {
    length: usize,
    value: &'a str,
    kind: Inserted,
}

#[derive(PartialEq)]
enum Inserted {
    AllArguments,
    Argument,
    Variable,
}

impl<'a> Template<'a> {
    pub fn new(body: &'a str, variables: &'a [(&'a str, &'a str)]) -> Self {
        let is_zero = |rest: &str| number(rest).is_some_and(|(index, _)| index == 0);
        let uses_zero = markdown::prose(body).any(|text| text.split('$').skip(1).any(is_zero));
        Self {
            body,
            arguments: None,
            words: Vec::new(),
            names: &[],
            variables,
            first_index: usize::from(!uses_zero),
            numbers_in_code: !body.contains("$ARGUMENTS"),
        }
    }

    pub fn with_arguments(self, arguments: &'a str, names: &'a [String]) -> Self {
        // To shlex a `#` starts a comment, but here it starts the number of an issue.
        let words = shlex::split(&arguments.replace('#', "\0"))
            .map(|words| words.iter().map(|word| word.replace('\0', "#")).collect())
            .unwrap_or_else(|| arguments.split_whitespace().map(str::to_owned).collect());
        Self { arguments: Some(arguments), words, names, ..self }
    }

    /// The body with its inline shell left as it is written.
    pub fn text(&self) -> String {
        self.fill(self.body, false, &mut false)
    }

    /// The body in order, followed by the arguments if it has no place for them.
    pub fn pieces(&self) -> Vec<Piece> {
        let mut is_placed = false;
        let mut pieces: Vec<_> = (segments(self.body).into_iter())
            .map(|segment| match segment {
                Segment::Prose(text) => Piece::Text(self.fill(text, false, &mut is_placed)),
                Segment::Code(text) => Piece::Text(self.fill(text, true, &mut is_placed)),
                Segment::Shell(text) => Piece::Shell(self.script(&text, &mut is_placed)),
            })
            .collect();
        if let Some(arguments) = self.arguments.filter(|text| !text.is_empty() && !is_placed) {
            let gap = if self.body.ends_with('\n') { "\n" } else { "\n\n" };
            pieces.push(Piece::Text(format!("{gap}{ALL_ARGUMENTS}: {arguments}")));
        }
        pieces
    }

    /// The paths after `@`, which may come from the arguments, as in `@$1`.
    pub fn mentions(&self) -> Vec<String> {
        markdown::mentions(self.body).map(|path| self.fill(path, false, &mut false)).collect()
    }

    fn fill(&self, text: &str, is_code: bool, is_placed: &mut bool) -> String {
        self.replace(text, is_code, is_placed, |filled, insertion| *filled += insertion.value)
    }

    /// A value that means nothing to the shell is written in, where permission rules can see it.
    /// Any other travels in a variable, and so stays text even if its quotes are misjudged.
    fn script(&self, text: &str, is_placed: &mut bool) -> Script {
        let mut variables = Variables::new();
        let command = self.replace(text.trim(), true, is_placed, |command, insertion| {
            let splits = insertion.kind == Inserted::AllArguments;
            let is_inert =
                |c: char| c.is_alphanumeric() || "_-./:@%+,".contains(c) || splits && c == ' ';
            if insertion.value.chars().all(is_inert) {
                return *command += insertion.value;
            }
            let name = format!("AGENT_ARGUMENT_{}", variables.len() + 1);
            *command += &match open_quote(command) {
                Some('\'') => format!("'\"${{{name}}}\"'"),
                None if !splits => format!("\"${{{name}}}\""),
                _ => format!("${{{name}}}"),
            };
            variables.insert(name, insertion.value.to_owned());
        });
        Script { command, variables }
    }

    fn replace(
        &self,
        mut text: &str,
        is_code: bool,
        is_placed: &mut bool,
        mut insert: impl FnMut(&mut String, &Insertion),
    ) -> String {
        let mut filled = String::with_capacity(text.len());
        while let Some((before, after)) = text.split_once('$') {
            text = after;
            match (self.insertion(after, is_code), before.strip_suffix('\\')) {
                (None, _) => filled.extend([before, "$"]),
                (Some(found), Some(before)) if found.kind == Inserted::Argument => {
                    filled.extend([before, "$"]);
                }
                (Some(found), _) => {
                    filled += before;
                    insert(&mut filled, &found);
                    *is_placed |= found.kind != Inserted::Variable;
                    text = &after[found.length..];
                }
            }
        }
        filled + text
    }

    /// What the text after a `$` stands for.
    fn insertion(&self, text: &str, is_code: bool) -> Option<Insertion<'_>> {
        let variable = |(name, value): &(&str, &'a str)| {
            text.strip_prefix('{')?.strip_prefix(name)?.strip_prefix('}')?;
            Some(Insertion { length: name.len() + 2, value, kind: Inserted::Variable })
        };
        if let Some(found) = self.variables.iter().find_map(variable) {
            return Some(found);
        }
        let all = self.arguments?;
        let argument = |length, value| Insertion { length, value, kind: Inserted::Argument };
        let word = |index: usize| self.words.get(index).map(String::as_str);
        if let Some(rest) = text.strip_prefix(ALL_ARGUMENTS) {
            let indexed = rest.strip_prefix('[').and_then(number);
            return match indexed.filter(|(_, digits)| rest[1 + digits..].starts_with(']')) {
                Some((index, digits)) => {
                    Some(argument(ALL_ARGUMENTS.len() + digits + 2, word(index)?))
                }
                None => Some(Insertion {
                    length: ALL_ARGUMENTS.len(),
                    value: all,
                    kind: Inserted::AllArguments,
                }),
            };
        }
        if let Some((index, digits)) = number(text).filter(|_| !is_code || self.numbers_in_code) {
            return Some(argument(digits, word(index.checked_sub(self.first_index)?)?));
        }
        let name = text.split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
        let index = self.names.iter().position(|known| known == name)?;
        Some(argument(name.len(), word(index).unwrap_or_default()))
    }
}

/// The whole number that `text` starts with, and its length. `1.50` and `1,000` are prices.
fn number(text: &str) -> Option<(usize, usize)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = text.len() - rest.len();
    let is_price = matches!(rest.as_bytes(), [b'.' | b',', b'0'..=b'9', ..]);
    Some((text[..digits].parse().ok().filter(|_| !is_price)?, digits))
}

/// The quote that is open at the end of a shell command.
fn open_quote(command: &str) -> Option<char> {
    let mut characters = command.chars();
    let mut open = None;
    while let Some(character) = characters.next() {
        match (open, character) {
            (None | Some('"'), '\\') => drop(characters.next()),
            (None, '"' | '\'') => open = Some(character),
            _ if open == Some(character) => open = None,
            _ => {}
        }
    }
    open
}

enum Segment<'a> {
    Prose(&'a str),
    Code(&'a str),
    Shell(String),
}

/// Inline shell is `` !`command` `` at the start of a word, or a block whose fence ends in `!`.
fn segments(body: &str) -> Vec<Segment<'_>> {
    let mut segments = Vec::new();
    let mut lines = markdown::lines(body);
    let mut is_in_block = false;
    while let Some((mut line, is_fenced)) = lines.next() {
        let fence = markdown::fence(line);
        if !is_in_block && fence.is_some_and(|(_, info)| info == "!") {
            let inside = lines.by_ref().map(|(line, _)| line);
            let script = inside.take_while(|line| markdown::fence(line).is_none()).collect();
            segments.extend([Segment::Shell(script), Segment::Prose("\n")]);
            continue;
        }
        is_in_block = is_fenced && (fence.is_none() || !is_in_block);
        let text = if is_fenced { Segment::Code } else { Segment::Prose };
        let mut searched = 0;
        while let Some(start) = line[searched..].find("!`").map(|found| searched + found) {
            let (before, after) = (&line[..start], &line[start + 2..]);
            let starts_word = before.chars().next_back().is_none_or(char::is_whitespace);
            match after.split_once('`').filter(|(script, _)| starts_word && !script.is_empty()) {
                Some((script, rest)) => {
                    segments.extend([text(before), Segment::Shell(script.to_owned())]);
                    (line, searched) = (rest, 0);
                }
                None => searched = start + 2,
            }
        }
        segments.push(text(line));
    }
    segments
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Shell commands are shown in angle brackets.
    fn filled(body: &str, arguments: &str) -> String {
        let names = ["from".to_owned(), "to".to_owned()];
        let template = Template::new(body, &[("DIR", "/my dir")]).with_arguments(arguments, &names);
        let show = |piece| match piece {
            Piece::Text(text) => text,
            Piece::Shell(script) => format!("<{}>", script.command),
        };
        template.pieces().into_iter().map(show).collect()
    }

    #[test]
    fn placeholders_are_filled_and_look_alikes_are_not() {
        let cases = [
            ("Fix $ARGUMENTS.", "$1 $ARGUMENTS \\0 !`x`", "Fix $1 $ARGUMENTS \\0 !`x`."),
            ("$2, $1, $3", "\"a b\" #12", "#12, a b, $3"),
            ("$0 then $1", "a b", "a then b"),
            ("$ARGUMENTS[1] $ARGUMENTS[5]", "a b", "b $ARGUMENTS[5]"),
            ("$1 costs $0.02, $1.50 or \\$1", "it's", "it's costs $0.02, $1.50 or $1"),
            ("$from>$to $tomorrow", "a", "a> $tomorrow"),
            ("Pay $1", "", "Pay $1"),
            ("Review.\n", "a.rs", "Review.\n\nARGUMENTS: a.rs"),
            ("In ${DIR}, not ${HOME}", "", "In /my dir, not ${HOME}"),
            ("$ARGUMENTS\n```\nawk '{print $1}'\n```", "a", "a\n```\nawk '{print $1}'\n```"),
            ("```\ngh pr view $1 # $0\n```", "7", "```\ngh pr view 7 # $0\n```"),
        ];
        for (body, arguments, expected) in cases {
            assert_eq!(filled(body, arguments), expected, "{body}");
        }
    }

    #[test]
    fn inline_shell_gets_arguments_as_text() {
        let cases = [
            ("A !`git log $ARGUMENTS` B!`no` C", "-3 main", "A <git log -3 main> B!`no` C"),
            ("```!\nls\npwd\n```\nEnd", "", "<ls\npwd>\nEnd"),
            ("!`cat $1`", "'a;b'", "<cat \"${AGENT_ARGUMENT_1}\">"),
            ("!`echo \"$1\"`", "$(x)", "<echo \"${AGENT_ARGUMENT_1}\">"),
            ("!`echo '$ARGUMENTS'`", "it's", "<echo ''\"${AGENT_ARGUMENT_1}\"''>"),
        ];
        for (body, arguments, expected) in cases {
            assert_eq!(filled(body, arguments), expected, "{body}");
        }
    }

    proptest! {
        #[test]
        fn any_body_passes_on_its_arguments(
            body in r"(\$|ARGUMENTS|```|[0-2\[\]{}!`\\\n @é.']){0,30}",
        ) {
            prop_assert!(filled(&body, "word").contains("word"));
        }
    }
}
