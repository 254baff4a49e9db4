//! Where the grammar and `sh` may read a script differently. The grammar is that of bash, and
//! forgiving; `sh` may be dash. A script that holds any of these is not vouched for.

use tree_sitter::Node;

const NOT_PORTABLE: &str = "it uses syntax that shells read differently";
const HIDDEN_COMMAND: &str = "it has a substitution that cannot be followed";
const ODD_HEREDOC: &str = "its here-document has no clear end";

pub fn in_text(source: &str) -> Option<&'static str> {
    let is_odd = |c: char| (c.is_control() || c.is_whitespace()) && !" \t\n".contains(c);
    source.contains(is_odd).then_some("it holds control characters")
}

pub fn in_node(node: Node, children: &[Node], source: &str) -> Option<&'static str> {
    let text = &source[node.byte_range()];
    let doubt_if = |holds: bool, doubt| holds.then_some(doubt);
    let own = match node.kind() {
        "[[" | "((" | "$[" | "array" | "subscript" | "function" => Some(NOT_PORTABLE),
        "ansi_c_string" => doubt_if(text.contains("\\'"), NOT_PORTABLE),
        "test_command" => doubt_if(text.contains(['<', '>', '|', '&', ';', '\n']), NOT_PORTABLE),
        // It may assign a variable, and quotes in it do not keep a substitution from running.
        "expansion" => doubt_if(text.contains(['=', '\'', '\n', '@']), NOT_PORTABLE),
        "arithmetic_expansion" => doubt_if(text.contains(['=', '\'', '"', '#']), NOT_PORTABLE),
        "simple_expansion" => doubt_if(text.contains(char::is_whitespace), NOT_PORTABLE),
        // To dash, `a &>f b` runs `b`.
        "&>" | "&>>" => doubt_if(node.parent().is_some_and(has_more_words), NOT_PORTABLE),
        "command_substitution" => {
            let inside = text.strip_prefix('`').map(|text| text.strip_suffix('`').unwrap_or(text));
            doubt_if(inside.is_some_and(|inside| inside.contains(['\\', '`'])), HIDDEN_COMMAND)
        }
        "comment" => doubt_if(!starts_word(&source[..node.start_byte()]), NOT_PORTABLE),
        "heredoc_redirect" => in_heredoc(node, children, source),
        "word" | "regex" | "extglob_pattern" => doubt_if(
            has_unescaped(text, &["`", "$(", "\n", ";", "&", "|", "<", ">", " ", "'", "\""]),
            HIDDEN_COMMAND,
        ),
        "string_content" => doubt_if(has_substitution(text), HIDDEN_COMMAND),
        _ => None,
    };
    own.or_else(|| between_children(node, children, source))
}

/// The grammar skips some text as blank that ends a command or joins two words.
fn between_children(node: Node, children: &[Node], source: &str) -> Option<&'static str> {
    let is_one_line = matches!(
        node.kind(),
        "command"
            | "declaration_command"
            | "unset_command"
            | "redirected_statement"
            | "file_redirect"
            | "herestring_redirect"
            | "concatenation"
            | "variable_assignment"
            | "variable_assignments"
            | "negated_command"
    );
    let is_misread = |gap: &str| {
        let plain = gap.replace(" \\\n", " ");
        plain.contains('\\') || is_one_line && plain.contains('\n')
    };
    let is_text = matches!(node.kind(), "string" | "heredoc_body" | "heredoc_redirect");
    (!is_text && gaps(node, children, source).any(is_misread)).then_some(NOT_PORTABLE)
}

fn in_heredoc(node: Node, children: &[Node], source: &str) -> Option<&'static str> {
    let child = |kind| children.iter().find(|child| child.kind() == kind);
    let (Some(start), Some(end)) = (child("heredoc_start"), child("heredoc_end")) else {
        return Some(ODD_HEREDOC);
    };
    let written = &source[start.byte_range()];
    let unquoted = ['\'', '"'].iter().find_map(|q| written.strip_prefix(*q)?.strip_suffix(*q));
    let delimiter = unquoted.or(written.strip_prefix('\\')).unwrap_or(written);
    let is_plain = delimiter.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));

    // The shell ends it at the first line that is the delimiter and nothing else.
    let first_line = start.end_byte() + source[start.end_byte()..].find('\n').unwrap_or(0);
    let indent: &[char] = if child("<<-").is_some() { &['\t'] } else { &[] };
    let mut offset = first_line;
    let true_end = source[first_line..].split('\n').find_map(|line| {
        offset += line.len() + 1;
        (line.trim_start_matches(indent) == delimiter).then_some(offset - 1)
    });
    let is_on_first_line = |child: &Node| {
        matches!(child.kind(), "heredoc_body" | "heredoc_end") || child.end_byte() <= first_line
    };
    let is_skipped = |gap: &str| gap.contains('\\');
    if !is_plain
        || true_end != Some(end.end_byte())
        || !children.iter().all(is_on_first_line)
        || gaps(node, children, source).any(is_skipped)
    {
        return Some(ODD_HEREDOC);
    }

    let body = child("heredoc_body").filter(|_| delimiter == written)?;
    let mut found: Vec<Node> = body.children(&mut body.walk()).collect();
    found.retain(|part| part.kind() != "heredoc_content");
    let has_joined_lines = source[body.byte_range()].contains("\\\n");
    (has_joined_lines || gaps(*body, &found, source).any(has_substitution))
        .then_some(HIDDEN_COMMAND)
}

/// The text of `node` that none of `children` covers. A node without children has none.
fn gaps<'a>(node: Node, children: &'a [Node], source: &'a str) -> impl Iterator<Item = &'a str> {
    let whole = if node.kind() == "program" { 0..source.len() } else { node.byte_range() };
    let is_leaf = children.is_empty() && node.kind() != "heredoc_body";
    let starts = [whole.start].into_iter().chain(children.iter().map(Node::end_byte));
    let ends = children.iter().map(Node::start_byte).chain([whole.end]);
    starts.zip(ends).filter(move |_| !is_leaf).filter_map(|(start, end)| source.get(start..end))
}

fn has_more_words(redirect: Node) -> bool {
    redirect.named_child_count() > 1
        || redirect.next_named_sibling().is_some_and(|next| next.named_child_count() > 1)
        || redirect.parent().is_some_and(|parent| parent.kind() == "command")
}

fn starts_word(before: &str) -> bool {
    let rest = before.strip_suffix([' ', '\t', '\n', ';', '&', '|']);
    before.is_empty() || rest.is_some_and(|rest| !rest.ends_with('\\'))
}

fn has_substitution(text: &str) -> bool {
    has_unescaped(text, &["`", "$(", "$\\\n"])
}

fn has_unescaped(text: &str, marks: &[&str]) -> bool {
    let mut is_escaped = false;
    text.char_indices().any(|(index, character)| {
        let was_escaped = std::mem::replace(&mut is_escaped, false);
        is_escaped = character == '\\' && !was_escaped;
        !was_escaped && marks.iter().any(|mark| text[index..].starts_with(mark))
    })
}
