//! What a shell script would run and which files it names, as far as its text tells.

mod doubts;
mod programs;
mod word;

use std::cell::RefCell;

use tree_sitter::{Node, Parser};

pub use word::Word;

/// The kinds of node that are a program and its words.
const COMMANDS: &[&str] = &["command", "declaration_command", "unset_command"];
const MAX_CHARACTERS: usize = 10_000;
/// The grammar takes quadratic time over a pipeline that it cannot finish.
const MAX_BARS: usize = 500;
/// Of scripts inside scripts, as with `sh -c`.
const MAX_NESTING: usize = 3;

#[derive(Debug, Default)]
pub struct Script {
    pub commands: Vec<Command>,
    pub files: Vec<(FileUse, Word)>,
    /// Why the lists may be incomplete.
    pub doubt: Option<&'static str>,
}

#[derive(Debug, Clone, Default)]
pub struct Command {
    /// `NAME=value`, before the program or on their own.
    pub assignments: Vec<Word>,
    pub words: Vec<Word>,
    /// Another command may run this one, as `sudo` or `sh -c` do. A rule can forbid it, but it
    /// needs none to allow it.
    pub is_implied: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileUse {
    /// The target of `>` or its kin.
    Redirected,
    /// The source of `<`, or an argument of a program such as `cat`.
    Read,
    /// An argument of a program such as `rm`.
    Changed,
    /// The argument of `cd`.
    Entered,
}

impl Script {
    pub fn parse(source: &str) -> Self {
        let mut script = Self::default();
        script.add_source(source, 0);
        script
    }

    fn add_source(&mut self, source: &str, nesting: usize) {
        let is_long =
            source.chars().nth(MAX_CHARACTERS).is_some() || source.matches('|').count() > MAX_BARS;
        if is_long || nesting > MAX_NESTING {
            return self.doubt("it is too long or nests too deep");
        }
        let tree = syntax_tree(source);
        if tree.root_node().has_error() {
            self.doubt("it cannot be parsed");
        }
        self.doubt = self.doubt.or_else(|| doubts::in_text(source));
        // Each node comes with the words that the grammar hung on the redirects after it.
        let mut pending = vec![(tree.root_node(), Vec::new())];
        while let Some((node, mut stray)) = pending.pop() {
            let children: Vec<Node> = node.children(&mut node.walk()).collect();
            self.doubt = self.doubt.or_else(|| doubts::in_node(node, &children, source));
            let mut heir = None;
            match node.kind() {
                "redirected_statement" => {
                    stray.splice(..0, children.iter().flat_map(|child| stray_words(*child)));
                    heir = node.child_by_field_name("body");
                }
                "list" | "pipeline" | "negated_command" => heir = children.last().copied(),
                kind if COMMANDS.contains(&kind) => {
                    let parts = [&children[..], &std::mem::take(&mut stray)].concat();
                    self.add_command(command_of(node, &parts, source), nesting);
                }
                "test_command" => self.add_command(test_of(node, source), nesting),
                "variable_assignment" | "for_statement" => self.add_assignment(node, source),
                "file_redirect" => self.add_redirect(node, &children, source),
                _ => {}
            }
            if heir.is_none() && !stray.is_empty() {
                self.doubt("words follow a redirect");
            }
            let inherit = |child| (Some(child) == heir).then(|| std::mem::take(&mut stray));
            let inherited: Vec<_> = children.iter().copied().map(inherit).collect();
            let inherited = inherited.into_iter().map(Option::unwrap_or_default);
            pending.extend(children.into_iter().zip(inherited).rev());
        }
    }

    fn add_command(&mut self, mut command: Command, nesting: usize) {
        command.is_implied = nesting > 0;
        let own = programs::without_plain_wrappers(&command.words);
        if own.first().is_some_and(|program| !program.is_literal) {
            self.doubt("the program's name is computed");
        }
        let implied = programs::implied(&command.words).unwrap_or_else(|doubt| {
            self.doubt(doubt);
            Vec::new()
        });
        let mut nested = Vec::new();
        for words in implied.iter().map(Vec::as_slice).chain([&command.words[..]]) {
            self.files.extend(programs::files(words));
            nested.extend(programs::nested_script(words));
        }
        let implied =
            implied.into_iter().map(|words| Command { words, is_implied: true, ..<_>::default() });
        self.commands.push(command);
        self.commands.extend(implied);
        // Where there is one of several readings, only the shortest is a whole script.
        match nested.into_iter().min_by_key(|script| script.text.len()) {
            Some(script) if script.is_literal => self.add_source(&script.text, nesting + 1),
            Some(_) => self.doubt("it runs a computed script"),
            None => {}
        }
    }

    /// Setting `PATH` or the like changes what later commands do, so it counts as a command.
    fn add_assignment(&mut self, node: Node, source: &str) {
        let is_part_of_command =
            node.parent().is_some_and(|parent| COMMANDS.contains(&parent.kind()));
        let name = node.child_by_field_name("name").or(node.child_by_field_name("variable"));
        let name = name.map_or("", |name| &source[name.byte_range()]);
        if !is_part_of_command && name.contains(|c: char| c.is_ascii_uppercase() || c == '[') {
            let assignment = match node.kind() {
                "for_statement" => Word::computed(&format!("{name}=…")),
                _ => Word::of(node, source),
            };
            self.commands.push(Command { assignments: vec![assignment], ..Command::default() });
        }
    }

    fn add_redirect(&mut self, node: Node, children: &[Node], source: &str) {
        let operator = children.iter().find(|child| !child.is_named()).map_or("", Node::kind);
        let Some(target) = node.child_by_field_name("destination") else { return };
        let target = Word::of(target, source);
        let is_descriptor = operator.ends_with('&')
            && target.text.chars().all(|character| character.is_ascii_digit() || character == '-');
        let is_stream = matches!(&*target.text, "/dev/null" | "/dev/stdout" | "/dev/stderr");
        if !is_descriptor && !is_stream {
            let usage = if operator.contains('>') { FileUse::Redirected } else { FileUse::Read };
            self.files.push((usage, target));
        }
    }

    fn doubt(&mut self, why: &'static str) {
        self.doubt.get_or_insert(why);
    }
}

impl Command {
    /// The words that an `allow` rule must match: `timeout 5 cargo test` is `cargo test`.
    pub fn own_words(&self) -> &[Word] {
        programs::without_plain_wrappers(&self.words)
    }

    pub fn as_written(&self) -> String {
        let words = self.assignments.iter().chain(&self.words).map(|word| &*word.written);
        words.collect::<Vec<_>>().join(" ")
    }
}

fn syntax_tree(source: &str) -> tree_sitter::Tree {
    thread_local! {
        static PARSER: RefCell<Parser> = RefCell::new({
            let mut parser = Parser::new();
            parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the versions agree");
            parser
        });
    }
    PARSER.with_borrow_mut(|parser| parser.parse(source, None)).expect("nothing cancels a parse")
}

/// In `git >log push`, the grammar takes `push` for a part of the redirect.
fn stray_words(redirect: Node) -> Vec<Node> {
    let field = |name| redirect.children_by_field_name(name, &mut redirect.walk()).collect();
    let (mut destinations, arguments, inner): (Vec<Node>, Vec<Node>, Vec<Node>) =
        (field("destination"), field("argument"), field("redirect"));
    match redirect.kind() {
        "file_redirect" => {
            let closes = (0..2).filter_map(|i| redirect.child(i)).any(|c| c.kind().ends_with("&-"));
            destinations.split_off(usize::from(!closes).min(destinations.len()))
        }
        "heredoc_redirect" => {
            arguments.into_iter().chain(inner.into_iter().flat_map(stray_words)).collect()
        }
        _ => Vec::new(),
    }
}

fn command_of(node: Node, parts: &[Node], source: &str) -> Command {
    let mut command = Command::default();
    let mut end = None;
    for part in parts.iter().filter(|part| !part.kind().ends_with("_redirect")) {
        let word = Word::of(*part, source);
        let list = match part.kind() {
            "comment" => continue,
            "variable_assignment" if node.kind() == "command" => &mut command.assignments,
            _ => &mut command.words,
        };
        match list.last_mut() {
            // The grammar splits some words that the shell does not.
            Some(last) if end == Some(part.start_byte()) => last.append(&word),
            _ => list.push(word),
        }
        end = Some(part.end_byte());
    }
    command
}

/// `[ … ]`, whose operands the grammar arranges as an expression.
fn test_of(node: Node, source: &str) -> Command {
    let word = |text| if text == "[" { Word::literal(text) } else { Word::computed(text) };
    let words = source[node.byte_range()].split_whitespace().map(word).collect();
    Command { words, ..Command::default() }
}
