//! What holds for any rules and any input. The seeds are fixed.

use std::{fs, process::Command};

use fastrand::Rng;
use protocol::{Mode, api::Effect};

use super::{policy, rule, verdict};

const SHELL: &[&str] = &[
    "ok", "ok ", " ok", "ok a", "bad", " bad ", " ", " ", "\t", "\n", "\n", ";", "&", "&&", "|",
    "||", "'", "\"", "`", "\\", "\\\n", "$", "$(", "(", ")", "${a", "${a:-", "${a#", "{", "}",
    "$((", "))", "$'", "#", " #", "!", "=", "a=", "-", "*", "[", "]", "<", ">", "2>&1", ">&",
    "<<E", "<<'E'", "<<-E", "\nE", "\nE\n", "$(bad)", "`bad`", "$a", "é",
];
const RULES: &[&str] = &[
    "bash",
    "bash(ok *)",
    "bash(bad *)",
    "bash(*a*)",
    "bash(a=* ok)",
    "read",
    "read(a)",
    "read(.env)",
    "edit",
    "edit(a/**)",
    "write(*)",
    "edit(//**)",
    "unsandboxed",
    "mcp__a",
];
const PATHS: &[&str] = &["a", "/", "/", "..", ".env", ".git", "~", "*", "[", "{", "\\", "é"];

fn soup(random: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..random.usize(..=most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

#[test]
fn adding_a_restriction_never_allows_more() {
    let mut random = Rng::with_seed(1);
    for _ in 0..1500 {
        let mode = random.choice([Mode::Plan, Mode::Ask, Mode::Edits, Mode::Auto]).unwrap();
        let [allow, ask, deny] = [4, 1, 1].map(|most| {
            let count = random.usize(..=most);
            random.choose_multiple(RULES.iter().copied(), count)
        });
        let mut policy = policy(mode, &allow, &ask, &deny);
        let tools = ["bash", "bash", "unsandboxed", "read", "grep", "write", "mcp__a__b"];
        let tool = random.choice(tools).unwrap();
        let argument = soup(&mut random, if tool.contains('s') { SHELL } else { PATHS }, 5);
        let before = verdict(&policy, tool, &argument).effect;

        let effect = random.choice([Effect::Ask, Effect::Deny]).unwrap();
        policy.rules.insert(0, rule(random.choice(RULES).unwrap(), effect).unwrap());

        let after = verdict(&policy, tool, &argument).effect;
        assert!(after >= before, "{tool} {argument:?}: {before}, then {after}, with {policy:?}");
    }
}

/// The real shell is the judge: what `ok *` lets through must run nothing else and write no file.
#[test]
fn an_allowed_script_does_only_what_was_allowed() {
    let folder = tempfile::tempdir().unwrap();
    let policy = policy(Mode::Ask, &["bash(ok *)"], &[], &[]);
    let mut random = Rng::with_seed(2);
    let (mut allowed, mut escaped) = (0, Vec::new());
    for _ in 0..6000 {
        let script = format!("ok {}", soup(&mut random, SHELL, 9));
        // A function could call itself for ever.
        let defines_function = script.replace([' ', '\t', '\n', '\\'], "").contains("()");
        let is_risky = script.contains("bad") || script.contains('>');
        if verdict(&policy, "bash", &script).effect != Effect::Allow
            || defines_function
            || !is_risky
        {
            continue;
        }
        allowed += 1;
        let whole = format!("ok() {{ :; }}; bad() {{ : > ran; }}\n{script}");
        let mut shell = Command::new("/bin/sh");
        shell.env_clear().env("PATH", folder.path()).current_dir(&folder);
        shell.args(["-c", &whole]).output().unwrap();
        for made in fs::read_dir(&folder).unwrap() {
            fs::remove_file(made.unwrap().path()).unwrap();
            escaped.push(script.clone());
        }
    }
    assert_eq!(escaped, [""; 0]);
    assert!(allowed > 50, "only {allowed} scripts were tried");
}

#[test]
fn any_text_is_a_rule_or_an_error() {
    let mut random = Rng::with_seed(3);
    for _ in 0..500 {
        let (tool, pieces) = random.choice([("bash", SHELL), ("read", PATHS)]).unwrap();
        let text = format!("{tool}({})", soup(&mut random, pieces, 6));
        let mut policy = policy(Mode::Ask, &[], &[], &[]);
        policy.rules.extend(rule(&text, Effect::Deny));
        let effect = verdict(&policy, tool, &soup(&mut random, pieces, 6)).effect;
        assert!(tool == "read" || effect != Effect::Allow, "{text}");
    }
}

#[test]
fn deep_and_wide_scripts_end_without_being_allowed() {
    let policy = policy(Mode::Ask, &["bash(ok *)"], &[], &["bash(*a*a*a*b)"]);
    for piece in ["(", "$(", "a|", "sudo ", "eval ", "cd a;", "\"$(", "a=", "cat a ", "<<E "] {
        let script = piece.repeat(9_000 / piece.len());
        assert_ne!(verdict(&policy, "bash", &script).effect, Effect::Allow, "{piece}");
    }
}
