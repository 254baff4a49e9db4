//! Markdown as it streams: each line is rendered once, when it is whole, and never again. Only a
//! table is held back, since its last row can widen its first.

mod inline;
mod table;

use super::{
    code::Highlighter,
    style::*,
    text::{Row, beside, hang, lines, live_end, row, span, wrap},
};

/// A longer table is laid out in parts, so that a frame stays cheap.
const MAX_TABLE_ROWS: usize = 100;

#[derive(Default)]
pub struct Markdown {
    /// Spares the time that a grammar takes to load.
    pub leaves_code_plain: bool,
    fence: Option<Fence>,
    table: Vec<String>,
}

struct Fence {
    /// The backticks or tildes that opened it.
    mark: String,
    highlighter: Highlighter,
}

impl Markdown {
    /// Code is not wrapped or indented: the terminal wraps it, so that it copies as it was written.
    pub fn line(&mut self, line: &str, width: usize) -> Vec<Row> {
        let trimmed = line.trim();
        if let Some(Fence { mark, highlighter }) = &mut self.fence {
            if !trimmed.starts_with(&**mark) || !trimmed.chars().all(|c| mark.contains(c)) {
                return vec![highlighter.line(line)];
            }
            self.fence = None;
            return vec![row(line, DIM)];
        }
        if trimmed.starts_with('|') {
            let is_full = self.table.len() >= MAX_TABLE_ROWS;
            let rows = if is_full { self.finish(width) } else { Vec::new() };
            self.table.push(trimmed.into());
            return rows;
        }
        let mut rows = self.finish(width);
        self.fence = Fence::opened_by(trimmed, self.leaves_code_plain);
        rows.extend(if self.fence.is_some() { vec![row(line, DIM)] } else { prose(line, width) });
        rows
    }

    /// What was held back.
    pub fn finish(&mut self, width: usize) -> Vec<Row> {
        self.fence = None;
        table::render(&std::mem::take(&mut self.table), width)
    }

    /// What is held back, and then `open`, as they would look if nothing more came.
    pub fn preview(&self, open: &str, width: usize) -> Vec<Row> {
        let open = live_end(open);
        let mut rows = table::render(&self.table, width);
        match self.fence {
            Some(_) => rows.extend(lines(open, PLAIN).flat_map(|line| wrap(line, width))),
            None => rows.extend(open.lines().flat_map(|line| prose(line, width))),
        }
        rows
    }
}

impl Fence {
    fn opened_by(line: &str, is_plain: bool) -> Option<Self> {
        let tick = line.chars().next().filter(|first| matches!(first, '`' | '~'))?;
        let info = line.trim_start_matches(tick);
        let mark = &line[..line.len() - info.len()];
        let language = info.trim().split([' ', ',', ':']).next().unwrap_or_default();
        (mark.len() >= 3 && !info.contains('`')).then(|| Self {
            mark: mark.into(),
            highlighter: if is_plain { Highlighter::default() } else { Highlighter::new(language) },
        })
    }
}

fn prose(line: &str, width: usize) -> Vec<Row> {
    let text = line.trim();
    let indent = &line[..line.len() - line.trim_start_matches(' ').len()];
    let (first_word, rest) = text.split_once(' ').unwrap_or((text, ""));
    let is_number = |digits: &str| digits.parse::<u32>().is_ok();
    let is_rule = |mark| text.len() >= 3 && text.chars().all(|character| character == mark);
    match first_word {
        "" => vec![Row::default()],
        _ if ['-', '*', '_'].into_iter().any(is_rule) => vec![row("─".repeat(width.min(40)), DIM)],
        "#" | "##" => wrap(inline::render(rest, ACCENT.bold()), width),
        "###" | "####" | "#####" | "######" => wrap(inline::render(rest, BOLD), width),
        ">" => {
            beside(span(format!("{indent}│ "), DIM), [inline::render(rest, PLAIN.italic())], width)
        }
        "-" | "*" | "+" => {
            hang(span(format!("{indent}• "), DIM), [inline::render(rest, PLAIN)], width)
        }
        _ if first_word.strip_suffix(['.', ')']).is_some_and(is_number) => {
            hang(span(format!("{indent}{first_word} "), DIM), [inline::render(rest, PLAIN)], width)
        }
        _ => beside(span(indent, PLAIN), [inline::render(text, PLAIN)], width),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn rows(source: &str, width: usize) -> Vec<Row> {
        let mut markdown = Markdown::default();
        let mut rows: Vec<_> = source.lines().flat_map(|line| markdown.line(line, width)).collect();
        rows.extend(markdown.finish(width));
        rows
    }

    #[test]
    fn renders_each_kind_of_line() {
        let cases = [
            ("## A **bold** `plan`", "A bold plan"),
            ("- one two three four five\n  10. x", "• one two three four\n  five\n  10. x"),
            ("> said\n#1 and 2 * 3", "│ said\n#1 and 2 * 3"),
            ("[a](http://b) <c>", "a (http://b) <c>"),
            ("<div> Vec<T>\n[x]: y\n- 1. z", "<div> Vec<T>\n[x]: y\n• 1. z"),
            ("see __init__.py", "see __init__.py"),
            ("````\n```\n# *raw*\n````\n*a*", "````\n```\n# *raw*\n````\na"),
            ("|a|b|\n|-|-:|\n|`x\\|y`|10|", "a     b\n───  ──\nx|y  10"),
            (
                "|k|v|\n|-|-|\n|a|one two three four five|",
                "k  v\n─  ─────────────────\na  one two three\n   four five",
            ),
            ("| no table", "| no table"),
        ];
        for (source, expected) in cases {
            let shown: Vec<_> =
                rows(source, 20).iter().map(|row| row.to_string().trim_end().to_owned()).collect();
            assert_eq!(shown.join("\n"), expected);
        }
    }

    #[test]
    fn highlights_code_across_lines() {
        let rows = rows("```json\n{\"a\":\n 1}\n```", 80);
        let style = |row: &Row, text| row.iter().find(|span| span.content == text).unwrap().style;
        assert_eq!([style(&rows[1], "a"), style(&rows[2], "1")], [GOOD, ACCENT]);
    }

    proptest! {
        #![proptest_config(crate::tui::seeded())]

        #[test]
        fn never_panics(source in r"([-|*_`#>\[\]()\\:~1. 日\t\n]|\n\||```){0,60}", width in 1..30usize) {
            rows(&source, width);
            Markdown::default().preview(&source, width);
        }
    }
}
