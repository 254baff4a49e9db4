//! The block between `---` lines at the top of a Markdown file. It is meant to be YAML, but one
//! real file in ten is not, so what YAML rejects is read key by key.

use serde_json::{Map, Value};

/// Keys that end a description wherever they stand, as [`normalise`] spells them.
const KNOWN_KEYS: &[&str] = &[
    "allowedtools",
    "argumenthint",
    "arguments",
    "color",
    "description",
    "disablemodelinvocation",
    "disallowedtools",
    "hooks",
    "model",
    "name",
    "permissionmode",
    "tools",
    "userinvocable",
    "whentouse",
];

/// Keys whose value is prose, in which `[a]` is no list and ` #` starts no comment.
const PROSE_KEYS: &[&str] = &["argumenthint", "description", "whentouse"];

/// What looks like a key in the example dialogues of a description.
const SPEAKERS: &[&str] = &["assistant", "user"];

#[derive(Debug, Clone, PartialEq)]
pub struct Problem {
    pub line: usize,
    pub text: String,
}

#[derive(Debug, Default)]
pub struct Document<'a> {
    fields: Map<String, Value>,
    pub body: &'a str,
    pub has_front_matter: bool,
    /// What had to be guessed.
    pub doubts: Vec<Problem>,
}

impl<'a> Document<'a> {
    /// `text` has LF line ends.
    pub fn parse(text: &'a str) -> Result<Self, Problem> {
        let opened = text.trim_start();
        let Some((_, rest)) = opened.split_once('\n').filter(|(first, _)| is_fence(first)) else {
            return Ok(Self { body: text, ..Self::default() });
        };
        let opening_line = text[..text.len() - opened.len()].matches('\n').count() + 1;
        let inside = rest.split_inclusive('\n').take_while(|line| !is_fence(line));
        let (block, closed) = rest.split_at(inside.map(str::len).sum());
        if closed.is_empty() {
            let text = "the front matter is never closed; end it with a line of ---".into();
            return Err(Problem { line: opening_line, text });
        }
        let body = closed.split_once('\n').map_or("", |(_, body)| body.trim_start_matches('\n'));
        let mut document = Self { body, has_front_matter: true, ..Self::default() };
        document.read_fields(block, opening_line + 1);
        if document.fields.is_empty() && !document.doubts.is_empty() {
            // The lines were horizontal rules, and what they enclose belongs to the body.
            return Ok(Self { body: text, doubts: document.doubts, ..Self::default() });
        }
        Ok(document)
    }

    fn read_fields(&mut self, block: &str, first_line: usize) {
        let strict = yaml(block);
        let is_strict = strict.is_some();
        self.fields = strict.into_iter().flatten().map(|(k, v)| (normalise(&k), v)).collect();
        for Entry { key, raw, line } in entries(block, is_strict) {
            let mut doubt = |text| self.doubts.push(Problem { line: first_line + line, text });
            let Some(key) = key else {
                if !is_strict {
                    doubt("this line is in the front matter but is not `key: value`".into());
                }
                continue;
            };
            let value = raw.trim();
            if !is_strict && is_left_open(value) {
                doubt("a quote or bracket on this line is never closed".into());
            }
            let is_prose = PROSE_KEYS.contains(&&*key);
            let is_plain = !value.starts_with(['"', '\'', '|', '>', '&', '#']);
            if is_prose && is_plain {
                self.fields.insert(key, value.into());
            } else if !is_strict {
                let alone = yaml(&format!("key: {raw}")).filter(|fields| fields.len() == 1);
                let parsed = alone.and_then(|mut fields| fields.remove("key"));
                self.fields.insert(key, parsed.unwrap_or_else(|| unwrapped(value).into()));
            }
        }
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.fields.get(&normalise(key)).filter(|value| !value.is_null())
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// A value as text that is not blank.
    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key).map(as_text).filter(|text| !text.is_empty())
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        match &*self.text(key)?.to_lowercase() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        }
    }

    /// A YAML list, a map of switches, or text such as `Bash(git add *), Read`.
    pub fn list(&self, key: &str) -> Option<Vec<String>> {
        let items = match self.get(key)? {
            Value::Array(items) => items.iter().map(as_text).collect(),
            Value::Object(switches) => {
                switches.iter().filter(|(_, on)| **on != false).map(|(k, _)| k.clone()).collect()
            }
            other => vec![as_text(other)],
        };
        Some(items.iter().flat_map(|item| split_list(item)).map(str::to_owned).collect())
    }
}

fn is_fence(line: &str) -> bool {
    line.trim_end() == "---"
}

fn yaml(text: &str) -> Option<Map<String, Value>> {
    serde_saphyr::from_str(text).ok()
}

/// `allowed-tools`, `allowed_tools` and `allowedTools` are one key.
fn normalise(key: &str) -> String {
    key.to_lowercase().replace(['-', '_'], "")
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned())
}

/// A key with the text up to the next one. Text before the first key has none.
struct Entry {
    key: Option<String>,
    raw: String,
    /// Counted from 0 in the block.
    line: usize,
}

fn entries(block: &str, is_strict: bool) -> Vec<Entry> {
    let is_content = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let first = block.lines().find(is_content).unwrap_or_default();
    let margin = &first[..first.len() - first.trim_start().len()];
    let mut entries: Vec<Entry> = Vec::new();
    let (mut is_in_example, mut follows_blank) = (false, false);
    for (number, line) in block.lines().enumerate() {
        let line = line.strip_prefix(margin).unwrap_or(line);
        let key = entries.last().and_then(|entry| entry.key.as_deref());
        let may_be_prose = !is_strict && key.is_some_and(|key| PROSE_KEYS.contains(&key));
        let is_key = |(key, value): &(&str, &str)| {
            let is_word = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
            let reads_as_prose = is_in_example
                || follows_blank
                || key.starts_with(char::is_uppercase)
                || SPEAKERS.contains(key);
            key.starts_with(char::is_alphabetic)
                && key.chars().all(is_word)
                && (KNOWN_KEYS.contains(&&*normalise(key))
                    || value.chars().next().is_none_or(char::is_whitespace)
                        && !(may_be_prose && reads_as_prose))
        };
        let pair = line.split_once(':').map(|(key, value)| (key.trim_end(), value)).filter(is_key);
        let is_comment = line.starts_with('#') && !is_in_example;
        match (pair, entries.last_mut()) {
            (Some((key, raw)), _) => {
                entries.push(Entry { key: Some(normalise(key)), raw: raw.into(), line: number });
                is_in_example = false;
            }
            (None, Some(entry)) if !is_comment => entry.raw.extend(["\n", line]),
            (None, None) if is_content(&line) => {
                entries.push(Entry { key: None, raw: String::new(), line: number });
            }
            _ => {}
        }
        let (opens, closes) = (line.rfind("<example>"), line.rfind("</example>"));
        is_in_example = opens > closes || is_in_example && closes.is_none();
        follows_blank = line.trim().is_empty();
    }
    entries
}

fn is_left_open(value: &str) -> bool {
    [('"', '"'), ('[', ']'), ('{', '}')]
        .iter()
        .any(|(open, close)| value.strip_prefix(*open).is_some_and(|rest| !rest.contains(*close)))
}

/// A value that YAML rejects, less the quotes or the `|` line that were meant to wrap it.
fn unwrapped(value: &str) -> &str {
    let unquoted = ['"', '\''].iter().find_map(|q| value.strip_prefix(*q)?.strip_suffix(*q));
    let block = value.split_once('\n').filter(|(header, _)| {
        header.starts_with(['|', '>']) && header.trim_end().len() <= "|2-".len()
    });
    unquoted.or(block.map(|(_, text)| text)).unwrap_or(value)
}

/// Splits at commas and spaces outside parentheses.
fn split_list(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    let items = text.split(move |character: char| {
        match character {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && (character == ',' || character.is_whitespace())
    });
    let bare = items.map(|item| item.trim_matches(['[', ']', '"', '\'']));
    bare.filter(|item| !matches!(*item, "" | "-"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn with<T>(block: &str, read: impl FnOnce(Document) -> T) -> T {
        read(Document::parse(&format!("---\n{block}\n---\nBody\n")).unwrap())
    }

    #[test]
    fn descriptions_are_read_as_their_authors_meant() {
        let dialogue = "Use it. <example>\nContext: a bug\nuser: \"fix\"\nnote: x\n</example>";
        let cases = [
            ("description: Reviews SQL. Example: joins", "Reviews SQL. Example: joins"),
            ("description: Fixes issue #12 and C# code", "Fixes issue #12 and C# code"),
            ("description: \"Say \\\"hi\\\"\" # greeting", "Say \"hi\""),
            ("description: \"Say \"hi\" twice\"", "Say \"hi\" twice"),
            ("description: 'It''s'\nargument-hint: [a] [b]", "It's"),
            ("description: >-\n  one\n  two\ntools: *", "one two"),
            ("description: |\n  one\nTwo: three\nfour", "one\nTwo: three\nfour"),
            ("description: A: b\ncategory: db\n# note", "A: b"),
            ("description: yes", "yes"),
            ("Description:Tight", "Tight"),
            ("  name: x\n  description: A: b\n  model: opus", "A: b"),
            ("{name: x, description: Flow}", "Flow"),
            ("description: [WIP] Draft", "[WIP] Draft"),
            (&format!("description: {dialogue}\ntools: Read"), dialogue),
        ];
        for (block, expected) in cases {
            assert_eq!(with(block, |it| it.text("description")).unwrap(), expected, "{block}");
        }
    }

    #[test]
    fn lists_come_in_every_spelling() {
        let blocks = [
            "tools: Bash(git add *, x), Read",
            "tools: Bash(git add *, x) Read # both",
            "tools: [\"Bash(git add *, x)\", Read]",
            "tools:\n  - Bash(git add *, x)\n  - Read",
            "tools:\n\t- Bash(git add *, x)\n\t- Read",
            "description: A: b <example>\nuser: hi\nTools: [Bash(git add *, x), Read",
        ];
        for block in blocks {
            let list = with(block, |it| it.list("tools")).unwrap();
            assert_eq!(list, ["Bash(git add *, x)", "Read"], "{block}");
        }
        assert_eq!(with("tools: *", |it| it.list("tools")).unwrap(), ["*"]);
        assert_eq!(with("tools: []", |it| it.list("tools")), Some(vec![]));
        assert_eq!(with("tools:", |it| it.list("tools")), None);
    }

    #[test]
    fn only_the_first_block_is_front_matter() {
        let document = Document::parse("\n--- \nname: x\n---\n\nOne\n---\nTwo").unwrap();
        assert_eq!(document.body, "One\n---\nTwo");
        assert_eq!(Document::parse("One\n---\na: b\n---\n").unwrap().body, "One\n---\na: b\n---\n");
        assert_eq!(Document::parse("---\nOne\n---\n").unwrap().body, "---\nOne\n---\n");
        assert_eq!(Document::parse("\n---\nname: x\n").unwrap_err().line, 2);
        assert_eq!(with("name: x\ndescription: \"open", |it| it.doubts[0].line), 3);
    }

    proptest! {
        #[test]
        fn any_block_keeps_its_body_and_its_last_tools_line(
            block in r#"(description|user|tools|<example>|: |[\n\t "'\[\]{}|>#&*(,:é-]){0,30}"#,
        ) {
            let text = format!("---\ndescription: x{block}\ntools: Read\n---\nBody");
            prop_assume!(text.lines().filter(|line| is_fence(line)).count() == 2);
            let document = Document::parse(&text).unwrap();
            prop_assert_eq!(document.body, "Body");
            prop_assert_eq!(document.list("tools"), Some(vec!["Read".to_owned()]));
        }
    }
}
