//! The rule that `always` saves: wide enough to cover the next call of its kind, and free of
//! anything that may be a secret.

use super::{
    command_pattern::is_harmless,
    places::Places,
    request::{Access, Target},
    shell::{Command, Word},
};

/// Their first argument says what they do.
const WITH_SUBCOMMANDS: &[&str] = &[
    "agent",
    "apt",
    "apt-get",
    "aws",
    "az",
    "brew",
    "bun",
    "bundle",
    "cargo",
    "composer",
    "conda",
    "deno",
    "docker",
    "dotnet",
    "gcloud",
    "gem",
    "gh",
    "git",
    "go",
    "gradle",
    "gradlew",
    "helm",
    "just",
    "kubectl",
    "make",
    "mix",
    "mvn",
    "npm",
    "npx",
    "pip",
    "pip3",
    "pnpm",
    "podman",
    "poetry",
    "rake",
    "rustup",
    "swift",
    "systemctl",
    "terraform",
    "uv",
    "uvx",
    "yarn",
];
/// After these subcommands, it is the next word that says what is done.
const RUNNERS: &[&str] = &["compose", "dlx", "exec", "issue", "pr", "repo", "run", "x"];
const INTERPRETERS: &[&str] =
    &["bash", "dash", "lua", "node", "perl", "php", "python", "ruby", "sh", "source", "zsh", ""];
/// Too much harm hangs on their arguments to allow any but the ones that the user saw.
const DESTRUCTIVE: &[&str] = &[
    "chmod", "chown", "dd", "kill", "killall", "mkfs", "pkill", "rm", "rsync", "scp", "shred",
    "ssh",
];
const SECRET_WORDS: &[&str] = &["auth", "bearer", "key", "passw", "secret", "token", "@", "="];
const MAX_EXACT_BYTES: usize = 120;
/// Letters and digits in a row, beyond which a word looks generated.
const MAX_PLAIN_RUN: usize = 19;

pub fn for_command(tool: &str, command: &Command) -> Option<String> {
    let assignments = command.assignments.iter().filter(|word| !is_harmless(word));
    let mut parts: Vec<String> = assignments
        .map(|word| Some(format!("{}=*", word.text.split_once('=')?.0)))
        .collect::<Option<_>>()?;
    let words = command.own_words();
    match stem(command) {
        _ if words.is_empty() => {}
        Some(length) => parts.extend([plain(&words[..length])?, "*".into()]),
        None => parts.push(plain(words)?),
    }
    (!parts.is_empty()).then(|| format!("{tool}({})", parts.join(" ")))
}

/// How many words tell the kind of command, or `None` if only all of them do.
fn stem(command: &Command) -> Option<usize> {
    let words = command.own_words();
    let program = words.first()?.program();
    let argument = |at: usize| words.get(at).filter(|word| word.is_literal).map(|word| &*word.text);
    let operand = |at| argument(at).filter(|text| !text.starts_with('-'));
    if command.runs_its_arguments() || DESTRUCTIVE.contains(&program) {
        None
    } else if is_interpreter(program) {
        let is_module = argument(1) == Some("-m") && operand(2).is_some();
        let is_script = operand(1).is_some() || argument(1) == Some("--test");
        is_module.then_some(3).or(is_script.then_some(2))
    } else if WITH_SUBCOMMANDS.contains(&program) {
        let is_runner = RUNNERS.contains(&operand(1)?) && program != "cargo";
        if is_runner { operand(2).map(|_| 3) } else { Some(2) }
    } else {
        Some(1)
    }
}

/// `python3.12` is one too, and so is `.`.
fn is_interpreter(program: &str) -> bool {
    INTERPRETERS.contains(&program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}

/// The words as written, if they can stand in a settings file and mean no more than themselves.
fn plain(words: &[Word]) -> Option<String> {
    let text = words.iter().map(|word| &*word.written).collect::<Vec<_>>().join(" ");
    let arguments = text[words.first()?.written.len()..].to_lowercase();
    let is_secret = SECRET_WORDS.iter().any(|word| arguments.contains(word))
        || arguments.split(|c: char| !c.is_alphanumeric()).any(|run| run.len() > MAX_PLAIN_RUN);
    // An interpreter with no script runs whatever it is fed.
    let reads_script = is_interpreter(words[0].program())
        && words[1..].iter().all(|word| matches!(&*word.text, "-" | "-s"));
    let is_plain = words.iter().all(|word| word.is_literal)
        && text.len() <= MAX_EXACT_BYTES
        && !text.contains(['*', '\n']);
    (is_plain && !is_secret && !reads_script).then_some(text)
}

/// An ordinary file of the project stands for its folder, and any other only for itself.
pub fn for_file(access: Access, target: &Target, places: &Places) -> Option<String> {
    let tool = if access == Access::Read { "read" } else { "edit" };
    let escaped =
        |path: &std::path::Path| Some(globset::escape(path.to_str()?).replace('\\', "\\\\"));
    let guard = places.guard(access, target);
    let pattern = match target.real.strip_prefix(&places.project) {
        Err(_) => format!("/{}", escaped(&target.real)?),
        Ok(inner) if guard.is_some() => format!("./{}", escaped(inner)?),
        Ok(inner) => match escaped(inner.parent()?)? {
            folder if folder.is_empty() => "./*".into(),
            folder if folder.starts_with(['~', ' ']) => format!("./{folder}/**"),
            folder => format!("{folder}/**"),
        },
    };
    guard
        .is_none_or(|guard| pattern.to_lowercase().contains(&guard.name.to_lowercase()))
        .then(|| format!("{tool}({pattern})"))
}
