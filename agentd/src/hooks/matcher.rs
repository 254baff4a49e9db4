//! Which tools, agents or kinds of start a hook is for.

use anyhow::Result;
use fancy_regex::Regex;
use globset::{GlobBuilder, GlobMatcher};

#[derive(Clone)]
pub struct Matcher {
    /// As it was written.
    pub text: Option<String>,
    /// Any of them will do. With none, everything matches.
    patterns: Vec<Pattern>,
}

/// A plain name is never compiled: that would cost a good part of a spawn.
#[derive(Clone)]
enum Pattern {
    Name(String),
    NameInAnyCase(String),
    Glob(GlobMatcher),
    Regex(Regex),
}

impl Matcher {
    /// Globs separated by `|`. Case is ignored, or a guard for `Bash` would guard nothing.
    pub fn flat(text: Option<String>) -> Result<Self> {
        let pattern = |glob: &str| match glob.contains(['*', '?', '[', '{', '\\']) {
            true => {
                let glob = GlobBuilder::new(glob).case_insensitive(true).build()?;
                Ok(Pattern::Glob(glob.compile_matcher()))
            }
            false => Ok(Pattern::NameInAnyCase(glob.to_owned())),
        };
        let globs = restriction(&text).into_iter().flat_map(|text| text.split('|')).map(str::trim);
        Ok(Self { patterns: globs.map(pattern).collect::<Result<_>>()?, text })
    }

    /// A list of exact names, or else an unanchored regular expression.
    pub fn nested(text: Option<String>) -> Result<Self> {
        let is_listed = |c: char| c.is_ascii_alphanumeric() || "_-,| ".contains(c);
        let patterns = match restriction(&text) {
            None => Vec::new(),
            Some(list) if list.chars().all(is_listed) => {
                list.split([',', '|']).map(|name| Pattern::Name(name.trim().into())).collect()
            }
            Some(regex) => vec![Pattern::Regex(Regex::new(regex)?)],
        };
        Ok(Self { patterns, text })
    }

    pub fn matches(&self, subject: &str) -> bool {
        let matches = |pattern: &Pattern| match pattern {
            Pattern::Name(name) => name == subject,
            Pattern::NameInAnyCase(name) => name.eq_ignore_ascii_case(subject),
            Pattern::Glob(glob) => glob.is_match(subject),
            // When in doubt a guard runs.
            Pattern::Regex(regex) => regex.is_match(subject).unwrap_or(true),
        };
        self.patterns.is_empty() || self.patterns.iter().any(matches)
    }
}

fn restriction(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !matches!(*text, "" | "*" | ".*"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_has_its_own_patterns() {
        let cases = [
            // matcher, subject, flat, nested
            ("", "bash", true, true),
            ("b*", "read", false, true),
            ("{read,write}", "write", true, false),
            ("Edit|Write", "Write", true, true),
            ("Edit, Write", "Write", false, true),
            ("Edit", "NotebookEdit", false, false),
            ("Bash", "bash", true, false),
            ("mcp__db__.*", "mcp__db__query", false, true),
            ("^(?!Read)", "Bash", false, true),
            ("^(?!Read)", "Read", false, false),
        ];
        for (text, subject, flat, nested) in cases {
            let matches = |matcher: Result<Matcher>| matcher.is_ok_and(|it| it.matches(subject));
            let text = || Some(text.to_owned());
            let found = (matches(Matcher::flat(text())), matches(Matcher::nested(text())));
            assert_eq!(found, (flat, nested), "{:?} on {subject}", text());
        }
    }
}
