//! One word of a shell command, with its quotes undone.

use tree_sitter::Node;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Word {
    /// What the program gets, with the parts that the shell computes left as written.
    pub text: String,
    pub written: String,
    /// False if it holds a variable, a substitution or a wildcard.
    pub is_literal: bool,
}

impl Word {
    pub fn literal(text: &str) -> Self {
        Self { text: text.into(), written: text.into(), is_literal: true }
    }

    pub fn computed(text: &str) -> Self {
        Self { is_literal: false, ..Self::literal(text) }
    }

    pub(super) fn of(node: Node, source: &str) -> Self {
        let mut word = Self::literal("");
        word.add(node, source);
        // `~/a` is under the home folder, but `"~"/a` and `~name` are not.
        let is_home = word.text == "~" || source[node.byte_range()].starts_with("~/");
        word.is_literal &= is_home || !word.text.starts_with('~');
        Self { written: source[node.byte_range()].into(), ..word }
    }

    pub(super) fn append(&mut self, rest: &Self) {
        self.text += &rest.text;
        self.written += &rest.written;
        self.is_literal &= rest.is_literal;
    }

    /// The program that this word names, without its folder.
    pub fn program(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }

    fn add(&mut self, node: Node, source: &str) {
        let written = &source[node.byte_range()];
        let quoted = || written.get(1..written.len().saturating_sub(1)).unwrap_or_default();
        match node.kind() {
            "command_name" | "concatenation" | "variable_assignment" => {
                node.children(&mut node.walk()).for_each(|child| self.add(child, source));
            }
            "raw_string" => self.text += quoted(),
            "string" => self.unescape(quoted(), "$`", |c| "$`\"\\".contains(c)),
            // `{}` stands for itself, but `{a,b}` is two words in some shells.
            _ if written == "{}" || written == "[" => self.text += written,
            _ => self.unescape(written, "$`*?[{(<'\"", |_| true),
        }
    }

    fn unescape(&mut self, written: &str, computing: &str, can_be_escaped: fn(char) -> bool) {
        let mut characters = written.chars().peekable();
        while let Some(character) = characters.next() {
            let is_escape = character == '\\';
            match characters.next_if(|next| is_escape && (*next == '\n' || can_be_escaped(*next))) {
                Some('\n') => {}
                Some(escaped) => self.text.push(escaped),
                None => {
                    self.is_literal &= !computing.contains(character);
                    self.text.push(character);
                }
            }
        }
    }
}
