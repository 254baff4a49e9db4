//! What well-known programs do with their arguments: run them, read them or change them.

use super::{FileUse, Word};

/// They run a command that is somewhere among their arguments.
const WRAPPERS: &[&str] = &[
    "builtin", "busybox", "chroot", "command", "coproc", "doas", "env", "exec", "flock", "ionice",
    "nice", "nohup", "parallel", "setsid", "stdbuf", "strace", "sudo", "taskset", "time",
    "timeout", "unshare", "watch", "xargs",
];
const SHELLS: &[&str] = &["ash", "bash", "dash", "ksh", "sh", "zsh"];
const READERS: &[&str] = &[
    ".", "awk", "base64", "bat", "cat", "cmp", "cp", "cut", "diff", "egrep", "fgrep", "grep",
    "head", "hexdump", "jq", "less", "more", "mv", "nl", "od", "paste", "rev", "rg", "sed", "sort",
    "source", "strings", "tac", "tail", "uniq", "xxd",
];
const CHANGERS: &[&str] = &["chmod", "mv", "rm", "shred", "tee", "touch", "truncate", "unlink"];
const FIND_RUNS: &[&str] = &["-exec", "-execdir", "-ok", "-okdir"];
/// A wrapper's command starts within this many words.
const MAX_WRAPPER_WORDS: usize = 24;

/// `words` without the leading programs that change only how a command runs, not what it does.
pub fn without_plain_wrappers(mut words: &[Word]) -> &[Word] {
    let is_amount = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
    loop {
        let texts: Vec<&str> =
            words.iter().take(4).take_while(|word| word.is_literal).map(|w| &*w.text).collect();
        let own = match texts[..] {
            ["timeout", seconds, ..] if is_amount(seconds) => 2,
            ["nice", "-n", amount, ..] if is_amount(amount) => 3,
            ["stdbuf", "-oL" | "-o0", "-eL" | "-e0", ..] => 3,
            ["stdbuf", "-oL" | "-o0", ..] | ["time", "-p", ..] => 2,
            ["builtin" | "command" | "nice" | "nohup" | "time" | "xargs", ..] => 1,
            _ => return words,
        };
        match words.get(own) {
            Some(program) if !program.text.starts_with('-') => words = &words[own..],
            _ => return words,
        }
    }
}

/// The commands that `words` may amount to. The options of a wrapper are not known, so its command
/// may start at any word.
pub fn implied(words: &[Word]) -> Result<Vec<Vec<Word>>, &'static str> {
    let Some((program, arguments)) = words.split_first() else { return Ok(Vec::new()) };
    let starts: Vec<usize> = match program.program() {
        "command" if arguments.first().is_some_and(|word| word.text == "-v") => Vec::new(),
        name if WRAPPERS.contains(&name) => (1..words.len().min(MAX_WRAPPER_WORDS)).collect(),
        "find" => (1..words.len()).filter(|at| FIND_RUNS.contains(&&*words[at - 1].text)).collect(),
        _ => Vec::new(),
    };
    if starts.len() > MAX_WRAPPER_WORDS {
        return Err("it runs too many other commands");
    }
    // `xargs` adds arguments that nobody has seen.
    let has_more =
        words[..words.len().min(MAX_WRAPPER_WORDS)].iter().any(|word| word.program() == "xargs");
    let words = &[words, has_more.then(|| Word::computed("$@")).as_slice()].concat()[..];
    let tails = starts.into_iter().map(|start| &words[start..]).filter(|tail| tail[0].is_literal);
    let plain_git = tails.clone().chain([words]).filter_map(without_git_options);
    Ok(tails.map(<[Word]>::to_vec).chain(plain_git).collect())
}

/// `git -C sub push` as `git push`.
fn without_git_options(words: &[Word]) -> Option<Vec<Word>> {
    let (git, mut rest) = words.split_first().filter(|(first, _)| first.program() == "git")?;
    while let Some(option) = rest.first().filter(|word| word.text.starts_with('-')) {
        let has_value = matches!(&*option.text, "-C" | "-c" | "--git-dir" | "--work-tree");
        rest = rest.get(1 + usize::from(has_value)..)?;
    }
    (rest.len() + 1 < words.len()).then(|| [std::slice::from_ref(git), rest].concat())
}

/// The script that `sh -c`, `eval` or the like is given.
pub fn nested_script(words: &[Word]) -> Option<Word> {
    let (program, arguments) = words.split_first()?;
    let is_c = |word: &Word| {
        word.text.starts_with('-') && !word.text.starts_with("--") && word.text.contains('c')
    };
    match program.program() {
        "eval" => Some(Word {
            text: arguments.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" "),
            is_literal: arguments.iter().all(|word| word.is_literal),
            ..Word::default()
        }),
        "trap" => arguments.first().cloned(),
        "alias" => Some(Word::computed("")),
        name if SHELLS.contains(&name) => {
            let mut rest = arguments.iter().skip_while(|word| !is_c(word));
            rest.find(|word| !word.text.starts_with('-')).cloned()
        }
        _ => None,
    }
}

/// The arguments that may be files, with what is done to them.
pub fn files(words: &[Word]) -> Vec<(FileUse, Word)> {
    let Some((program, arguments)) = words.split_first() else { return Vec::new() };
    let name = program.program();
    let operands = || arguments.iter().filter(|word| !word.text.starts_with('-')).cloned();
    let each = |usage| operands().map(move |word| (usage, word));
    let edits_in_place = name == "sed" && arguments.iter().any(|word| word.text.starts_with("-i"));
    let mut files = Vec::new();
    if READERS.contains(&name) {
        // The first operand of these is a pattern.
        let is_search = name.ends_with("grep") || name == "rg";
        let has_pattern = is_search
            && !arguments.iter().any(|w| w.text.starts_with("-e") || w.text.starts_with("-f"));
        files.extend(each(FileUse::Read).skip(usize::from(has_pattern)));
    }
    if CHANGERS.contains(&name) || edits_in_place {
        files.extend(each(FileUse::Changed));
    }
    match name {
        "cp" | "install" | "ln" => files.extend(each(FileUse::Changed).next_back()),
        "cd" | "pushd" => files.push((FileUse::Entered, operands().next().unwrap_or_default())),
        _ => {}
    }
    files
}

impl super::Command {
    /// Whether its arguments make a harmless program delete files or run others.
    pub fn is_escalated(&self) -> bool {
        let is_action = |word: &Word| {
            FIND_RUNS.contains(&&*word.text)
                || word.text == "-delete"
                || word.text.starts_with("-fprint")
        };
        let words = self.own_words();
        words.first().is_some_and(|first| first.program() == "find") && words.iter().any(is_action)
    }

    /// Whether its arguments are a command or a script, so that its name says nothing.
    pub fn runs_its_arguments(&self) -> bool {
        let words = self.own_words();
        words.first().is_some_and(|first| WRAPPERS.contains(&first.program()))
            || nested_script(words).is_some()
            || self.is_escalated()
    }
}
