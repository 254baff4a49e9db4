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

/// A little of everything, which is what makes a grammar compile the patterns that it will need.
const SAMPLE: &str = "a = b.c(1, \"d\", 'e'); { f: [g] } <h i=\"j\"> // k # l";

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

/// The default one leaves code plain.
#[derive(Default)]
pub struct Highlighter(Option<(ParseState, ScopeStack)>);

impl Highlighter {
    /// Compiles the grammar on another thread, while the first line of code is still on its way.
    pub fn new(language: &str) -> Self {
        let highlighter = Self::uncompiled(language);
        if highlighter.0.is_some() {
            let language = language.to_owned();
            std::thread::spawn(move || Self::uncompiled(&language).line(SAMPLE));
        }
        highlighter
    }

    fn uncompiled(language: &str) -> Self {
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
