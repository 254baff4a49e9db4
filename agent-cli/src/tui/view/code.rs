//! Syntax highlighting, a line at a time. The grammars are loaded when code is first shown.

use std::sync::LazyLock;

use ratatui::style::Style;
use syntect::{
    easy::ScopeRegionIterator,
    parsing::{ParseState, Scope, ScopeStack, SyntaxSet},
};

use super::{
    style::*,
    text::{Row, row, span},
};

/// Grammars backtrack, and minified code would take them seconds.
const MAX_LINE_BYTES: usize = 500;

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

/// The first that matches the innermost scope wins.
static STYLES: LazyLock<Vec<(Scope, Style)>> = LazyLock::new(|| {
    let styles = [
        ("comment", REASONING),
        ("string", GOOD),
        ("constant", ACCENT),
        ("keyword.operator", PLAIN),
        ("keyword", ALERT),
        ("storage", ALERT),
        ("entity.name", BOLD),
        ("support", ACCENT),
        ("markup.inserted", GOOD),
        ("markup.deleted", BAD),
    ];
    let scoped = styles.map(|(name, style)| (Scope::new(name).expect("a valid scope"), style));
    scoped.into()
});

pub struct Highlighter(Option<(ParseState, ScopeStack)>);

impl Highlighter {
    pub fn new(language: &str) -> Self {
        let language = match language {
            "" | "text" | "txt" => return Self(None),
            // The nearest grammars to those that are not bundled.
            "ts" | "tsx" | "jsx" | "typescript" | "jsonc" => "js",
            "shell" | "console" => "sh",
            "kotlin" | "kt" => "scala",
            "csharp" => "cs",
            other => other,
        };
        let grammar = GRAMMARS.find_syntax_by_token(language);
        Self(grammar.map(|grammar| (ParseState::new(grammar), ScopeStack::new())))
    }

    pub fn line(&mut self, line: &str) -> Row {
        self.styled(line).unwrap_or_else(|| row(line, PLAIN))
    }

    fn styled(&mut self, line: &str) -> Option<Row> {
        let (parser, scopes) = self.0.as_mut().filter(|_| line.len() <= MAX_LINE_BYTES)?;
        let line = format!("{line}\n");
        let changes = parser.parse_line(&line, &GRAMMARS).ok()?;
        let regions = ScopeRegionIterator::new(&changes, &line).map(|(text, change)| {
            scopes.apply(change).ok()?;
            Some(span(text.trim_end_matches('\n'), style_of(scopes)))
        });
        regions.collect()
    }
}

fn style_of(scopes: &ScopeStack) -> Style {
    let of_scope = |scope: &Scope| STYLES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
    scopes.as_slice().iter().rev().find_map(of_scope).map_or(PLAIN, |(_, style)| *style)
}
