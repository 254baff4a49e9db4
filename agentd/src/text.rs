//! Cutting text without splitting a character, and naming things.

/// The longest start of `text` that fits in `bytes`.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The longest end of `text` that fits in `bytes`.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// Adds `line` on a line of its own.
pub fn append_line(text: &mut String, line: &str) {
    if !text.is_empty() && !text.ends_with('\n') && !line.is_empty() {
        text.push('\n');
    }
    text.push_str(line);
}

/// The known name that `typo` most likely stands for.
pub fn nearest<'a>(typo: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = known.into_iter().map(|name| (strsim::jaro(head(typo, 200), name), name));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

/// Random from its first character, so that a short prefix is enough to name it.
pub fn new_id() -> String {
    format!("{:016x}", fastrand::u64(..))
}

/// `text` with its white space collapsed, cut after about `bytes`.
pub fn single_line(text: &str, bytes: usize) -> String {
    let mut line = String::with_capacity(text.len().min(bytes));
    for word in text.split_whitespace() {
        line.extend([if line.is_empty() { "" } else { " " }, word]);
        if line.len() > bytes {
            return format!("{}…", head(&line, bytes).trim_end());
        }
    }
    line
}

/// The end of an error about an unknown name: what could have been meant.
pub fn choices<'a>(typo: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const MAX_NAMES: usize = 10;
    let mut known: Vec<_> = known.into_iter().collect();
    let hint =
        nearest(typo, known.iter().copied()).map(|near| format!("did you mean \"{near}\"? "));
    known.sort_by_cached_key(|name| (strsim::levenshtein(head(typo, 200), name), *name));
    known.dedup();
    let more = if known.len() > MAX_NAMES { ", …" } else { "" };
    known.truncate(MAX_NAMES);
    match known.is_empty() {
        true => "there are none".into(),
        false => format!("{}known: {}{more}", hint.unwrap_or_default(), known.join(", ")),
    }
}

/// People put a key where the name of its variable belongs, and a key must not be quoted.
pub fn is_variable_name(text: &str) -> bool {
    text.chars().all(|character| matches!(character, 'A'..='Z' | '0'..='9' | '_'))
}
