//! Cutting front matter into keys and values by its lines alone. The hard part is the end of an
//! unquoted description, whose own lines may look like keys.

use std::collections::HashSet;

/// Keys that end a description in any spelling, as [`normalise`] gives them.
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

/// Keys that end a description only in this spelling: `Background:` is prose.
const COMMON_KEYS: &[&str] = &[
    "author",
    "background",
    "category",
    "effort",
    "isolation",
    "license",
    "maxTurns",
    "mcpServers",
    "memory",
    "metadata",
    "skills",
    "tags",
    "version",
];

/// Keys whose value is prose, in which `[a]` is no list and ` #` starts no comment.
const PROSE_KEYS: &[&str] = &["argumenthint", "description", "whentouse"];

/// What looks like a key in the example dialogues of a description.
const SPEAKERS: &[&str] = &["assistant", "commentary", "user"];

/// `allowed-tools`, `allowed_tools` and `allowedTools` are one key.
pub fn normalise(key: &str) -> String {
    key.to_lowercase().replace(['-', '_'], "")
}

/// A key with the text up to the next one. Text before the first key has none.
pub struct Entry {
    pub key: Option<String>,
    pub raw: String,
    /// Counted from 0 in the block.
    pub line: usize,
}

impl Entry {
    pub fn is_prose(&self) -> bool {
        self.key.as_deref().is_some_and(|key| PROSE_KEYS.contains(&key))
    }

    /// Whether the value is bare text, with no quotes and no `|` to say where it ends.
    pub fn is_plain(&self) -> bool {
        !self.raw.trim_start().starts_with(['"', '\'', '|', '>', '&', '#'])
    }

    /// Whether indented lines below the key are its own, whatever they look like.
    fn opens_block(&self) -> bool {
        self.raw.trim_start_matches([' ', '\t']).chars().next().is_none_or(|c| "\n|>#".contains(c))
    }
}

/// `is_strict` if YAML accepts the block, so that its keys are the true ones.
pub fn entries(block: &str, is_strict: bool) -> Vec<Entry> {
    let lines = lines(block);
    let pairs = lines.iter().filter(|line| !line.is_in_example).filter_map(|line| pair(line.text));
    let certain: HashSet<_> =
        pairs.filter(|(key, _)| is_lower(key)).map(|(key, _)| normalise(key)).collect();
    let mut entries: Vec<Entry> = Vec::new();
    // A `#` line is a heading if the description goes on after it, and else a comment.
    let mut held = String::new();
    for (number, line) in lines.iter().enumerate() {
        let open = entries.last().filter(|_| !is_strict);
        let is_in_prose = open.is_some_and(Entry::is_prose);
        let found = pair(line.text).filter(|(key, value)| match is_in_prose {
            true => line.ends_prose(key, value, &certain),
            false => is_known(key) || is_spaced(value),
        });
        // A `tools:` that is indented by mistake must still restrict.
        let stray = pair(line.text.trim_start()).filter(|(key, _)| {
            let is_missing = is_known(key) && is_lower(key) && !certain.contains(&normalise(key));
            is_missing && !line.is_in_example && open.is_some_and(|entry| !entry.opens_block())
        });
        match (found.or(stray), entries.last_mut()) {
            (Some((key, raw)), _) => {
                entries.push(Entry { key: Some(normalise(key)), raw: raw.into(), line: number });
                held.clear();
            }
            (None, _) if line.text.starts_with('#') && !is_in_prose => {}
            (None, Some(entry)) => {
                held.extend(["\n", line.text]);
                if !line.text.starts_with('#') && !line.text.trim().is_empty() {
                    entry.raw += &std::mem::take(&mut held);
                }
            }
            (None, None) if is_content(line.text) => {
                entries.push(Entry { key: None, raw: String::new(), line: number });
            }
            (None, None) => {}
        }
    }
    entries
}

struct Line<'a> {
    /// Less the margin that the whole block has.
    text: &'a str,
    /// After an `<example>` that is closed here or later.
    is_in_example: bool,
    follows_blank: bool,
}

impl Line<'_> {
    /// `certain` has the keys that stand in lower case outside any example.
    fn ends_prose(&self, key: &str, value: &str, certain: &HashSet<String>) -> bool {
        if is_known(key) {
            let is_doubtful = self.is_in_example || !is_lower(key);
            let is_quoted = self.is_in_example && !is_lower(key);
            return !(is_quoted || is_doubtful && certain.contains(&normalise(key)));
        }
        let looks_like_key = is_lower(key) && !self.follows_blank && !SPEAKERS.contains(&key);
        is_spaced(value) && !self.is_in_example && (looks_like_key || COMMON_KEYS.contains(&key))
    }
}

fn lines(block: &str) -> Vec<Line<'_>> {
    let first = block.lines().find(|line| is_content(line)).unwrap_or_default();
    let margin = &first[..first.len() - first.trim_start().len()];
    let last_close = block.rfind("</example>").map_or(0, |at| block[..=at].lines().count());
    let (mut is_open, mut follows_blank) = (false, false);
    let describe = |(number, text)| {
        let text = str::strip_prefix(text, margin).unwrap_or(text);
        let line = Line { text, is_in_example: is_open && number < last_close, follows_blank };
        let (opens, closes) = (text.rfind("<example>"), text.rfind("</example>"));
        is_open = opens > closes || is_open && closes.is_none();
        follows_blank = text.trim().is_empty();
        line
    };
    block.lines().enumerate().map(describe).collect()
}

/// The word that starts `line` and what follows its colon.
fn pair(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':')?;
    let key = key.trim_end();
    let is_word = key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    (is_word && key.starts_with(char::is_alphabetic)).then_some((key, value))
}

fn is_known(key: &str) -> bool {
    KNOWN_KEYS.contains(&&*normalise(key))
}

fn is_lower(key: &str) -> bool {
    key.starts_with(char::is_lowercase)
}

/// The colon of `https://` ends no key.
fn is_spaced(value: &str) -> bool {
    value.chars().next().is_none_or(char::is_whitespace)
}

fn is_content(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with('#')
}
