//! The little that must be known of Markdown: where the code is, and which files are mentioned.

/// Each line with its line end, and whether it is part of a fenced code block.
pub fn lines(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let mut open: Option<&str> = None;
    text.split_inclusive('\n').map(move |line| {
        let was_fenced = open.is_some();
        open = match (open, fence(line)) {
            (Some(opening), Some((closing, ""))) if closing.starts_with(opening) => None,
            (None, Some((opening, _))) => Some(opening),
            (unchanged, _) => unchanged,
        };
        (line, was_fenced || open.is_some())
    })
}

/// The run of backticks or tildes that makes `line` a fence, and what follows it.
pub fn fence(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let info = line.trim_start_matches(mark);
    let run = &line[..line.len() - info.len()];
    (run.len() >= 3 && !info.contains('`')).then_some((run, info))
}

/// The stretches of `text` outside code blocks and code spans.
pub fn prose(text: &str) -> impl Iterator<Item = &str> {
    let unfenced = lines(text).filter(|(_, is_fenced)| !is_fenced);
    unfenced.flat_map(|(line, _)| line.split('`').step_by(2))
}

/// What follows each `@` that starts a word of prose. Handles and decorators look just like paths,
/// so only the file system can tell them apart.
pub fn mentions(text: &str) -> impl Iterator<Item = &str> {
    let words = prose(text).flat_map(str::split_whitespace);
    let marked = words.filter_map(|word| word.trim_start_matches(['(', '*']).strip_prefix('@'));
    let bare = marked.map(|path| path.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '*']));
    bare.filter(|path| !path.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mentions_are_found_in_prose_only() {
        let text = "@a.md, me@b.md `@c.md` (@d.md).\n````\n```\n@e.md\n````\n~~~\n@f\n~~~\n@g";
        assert_eq!(mentions(text).collect::<Vec<_>>(), ["a.md", "d.md", "g"]);
    }
}
