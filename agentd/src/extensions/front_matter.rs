//! The block between `---` lines at the top of a Markdown file. It is meant to be YAML, but one
//! real file in ten is not, so what YAML rejects is read key by key.

use serde_json::{Map, Value};

use super::entries::{Entry, entries, normalise};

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
        for entry in entries(block, is_strict) {
            let (is_prose, is_plain) = (entry.is_prose(), entry.is_plain());
            let Entry { key, raw, line } = entry;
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
            if is_prose && is_plain {
                self.fields.insert(key, folded(value).into());
            } else if key == "name" && is_plain {
                // To YAML, `007` is a number and `no` is false.
                let name = value.split(" #").next().and_then(|name| name.lines().next());
                self.fields.insert(key, name.into());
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
            Value::Array(items) => rejoined(items.iter().map(as_text).collect()),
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

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned())
}

/// Bare text. Indented lines are joined as YAML joins them; lines at the margin stay lines.
fn folded(value: &str) -> String {
    if value.lines().skip(1).any(|line| line.starts_with(|c: char| !c.is_whitespace())) {
        return value.into();
    }
    let lines: Vec<_> = value.lines().map(str::trim).collect();
    let paragraphs = lines.split(|line| line.is_empty()).map(|lines| lines.join(" "));
    paragraphs.collect::<Vec<_>>().join("\n")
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

/// YAML cuts `[Agent(a, b)]` at the comma.
fn rejoined(items: Vec<String>) -> Vec<String> {
    let whole = items.join(", ");
    let is_balanced = whole.matches('(').count() == whole.matches(')').count();
    if is_balanced { vec![whole] } else { items }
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
            ("description: One\n  two\n\n  three", "One two\nthree"),
            ("description:\n  One\n  two\nargument-hint: [a] [b]", "One two"),
            ("description: A: b\n\n## Use\n\nOften\n# note\nmodel: x", "A: b\n\n## Use\n\nOften"),
            ("description: A: b\n\neffort: high", "A: b"),
            ("description: A: b\n\nBackground: c", "A: b\n\nBackground: c"),
            ("description: Writes <example> tags: a\nlevel: 1", "Writes <example> tags: a"),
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
            "tools: [Bash(git add *, x), Read]",
            "description: Indented by mistake\n  tools: Bash(git add *, x), Read",
            "tools: Bash(git add *, x), Read\ndescription: A: b\nTools: *",
            "tools: Bash(git add *, x), Read\ndescription: A: <example>\ntools: *\n</example>",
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
    fn a_name_is_text_and_no_example_changes_it() {
        for name in ["007", "no", "1.10"] {
            assert_eq!(with(&format!("name: {name} # note"), |it| it.text("name")).unwrap(), name);
        }
        let block = "description: A: b\n<example>\nName: Bob\n</example>";
        assert_eq!(with(block, |it| it.text("name")), None);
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
