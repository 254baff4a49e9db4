//! A unified diff, with line numbers.

use super::{
    style::*,
    text::{Row, hang, row, span},
};

/// The lines of `diff` from its first hunk on. A diff with no hunk is a remark, and stays whole.
fn body(diff: &str) -> impl Iterator<Item = &str> {
    diff.lines().skip(diff.lines().position(|line| line.starts_with("@@")).unwrap_or(0))
}

/// How many lines were added and removed.
pub fn size(diff: &str) -> [usize; 2] {
    ['+', '-'].map(|sign| body(diff).filter(|line| line.starts_with(sign)).count())
}

/// The rows of each line, made only as they are taken.
pub fn render(diff: &str, width: usize) -> impl Iterator<Item = Vec<Row>> {
    let last_start = body(diff).filter_map(hunk_starts).last().unwrap_or_default();
    let digits =
        (last_start.0.max(last_start.1).saturating_add(body(diff).count())).to_string().len();
    let (mut old, mut new) = (0usize, 0usize);
    body(diff).enumerate().filter_map(move |(index, line)| {
        if let Some(starts) = hunk_starts(line) {
            (old, new) = starts;
            return (index > 0).then(|| vec![row(format!("{:>digits$}", "⋮"), DIM)]);
        }
        let (sign, text) = line.split_at_checked(1).unwrap_or_default();
        let (number, style) = match sign {
            "+" => (new, GOOD),
            "-" => (old, BAD),
            " " => (new, DIM),
            _ => return Some(hang(span("", DIM), [row(line, DIM)], width)),
        };
        old = old.saturating_add(usize::from(sign != "+"));
        new = new.saturating_add(usize::from(sign != "-"));
        Some(hang(span(format!("{number:>digits$} {sign} "), style), [row(text, style)], width))
    })
}

fn hunk_starts(line: &str) -> Option<(usize, usize)> {
    let (old, new) = line.strip_prefix("@@ -")?.split_once(" +")?;
    let start = |range: &str| range.split([',', ' ']).next()?.parse().ok();
    Some((start(old)?, start(new)?))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn numbers_lines_and_tells_a_removed_comment_from_a_header() {
        let diff = "--- a\n+++ b\n@@ -8,2 +8,2 @@\n x\n--- old\n+new\n@@ -20 +20,2 @@\n y\n+z\n";
        let rows: Vec<_> = render(diff, 40).flatten().map(|row| row.to_string()).collect();
        assert_eq!(rows, [" 8   x", " 9 - -- old", " 9 + new", " ⋮", "20   y", "21 + z"]);
        assert_eq!(size(diff), [2, 1]);
    }

    proptest! {
        #![proptest_config(crate::tui::seeded())]

        #[test]
        fn never_panics(diff in r"(@@ -|[-+ 日,\n]| \+|18446744073709551615|1){0,30}", width in 1..30usize) {
            render(&diff, width).for_each(drop);
        }
    }
}
