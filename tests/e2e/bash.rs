//! The `bash` tool.

use serde_json::json;
use testkit::{Reply, World, is_alive, wait_until, world};

/// Runs each command as a call of one reply, and returns the contents.
fn contents<const N: usize>(world: &World, prelude: &str, commands: [&str; N]) -> [String; N] {
    let calls = commands.map(|command| ("bash", json!({"command": command})));
    world.model.script([Reply::calls(calls), Reply::text("done")]);
    world.shell(&format!(r#"{prelude} "$AGENT" --yes -p go"#)).ok();
    let results = world.model.results();
    std::array::from_fn(|index| results[index]["content"].as_str().unwrap().to_owned())
}

#[test]
fn the_content_is_both_streams_in_order_and_then_the_exit_code() {
    let world = world!();
    let commands =
        ["echo a; echo b >&2; echo c", "printf x; exit 3", "echo x; false", "kill -9 $$", "true"];

    let expected = ["a\nb\nc\n", "x\nexit code: 3", "x\nexit code: 1", "exit code: 137", ""];
    assert_eq!(contents(&world, "", commands), expected);
    let errors: Vec<_> = world.model.results().iter().map(|r| r["is_error"] == true).collect();
    assert_eq!(errors, [false, true, true, true, false]);
}

#[test]
fn a_background_child_lives_on_and_holds_nothing_up() {
    let world = world!();
    let start = "mkfifo go; (read x < go; echo late; echo $x > done) & echo hi";

    assert_eq!(contents(&world, "", [start]), ["hi\n"]);

    world.write("go", "alive\n");
    wait_until("the child has written", || world.exists("done"));
}

#[test]
fn nothing_waits_for_a_keyboard() {
    let world = world!();
    let git = "git init -q; git -c user.name=n -c user.email=n@example.com commit --allow-empty";

    let [cat, tty, pager, commit] =
        contents(&world, "EDITOR=vi PAGER=less", ["cat", "read x </dev/tty", "echo $PAGER", git]);

    assert_eq!((&*cat, &*pager), ("", "cat\n"));
    assert!(tty.contains("exit code") && commit.contains("empty commit message"), "{tty}{commit}");
}

#[test]
fn long_output_keeps_its_ends_and_is_saved_whole() {
    let world = world!();
    let ideographs = "printf a; yes 日 | head -n 100000 | tr -d '\\n'";
    let flood = "echo FIRST; yes | head -c 100000000; echo LAST; exit 2";

    let [cut, flood, bad] = contents(&world, "", [ideographs, flood, r"printf 'a\377\0b'"]);

    assert!(cut.len() <= 30_000 && cut.starts_with("a日") && !cut.contains('\u{FFFD}'));
    let saved = cut.split_whitespace().find(|word| word.ends_with(".txt")).unwrap();
    assert_eq!(world.read(saved), format!("a{}", "日".repeat(100_000)));
    assert!(
        flood.len() <= 30_000
            && flood.starts_with("FIRST")
            && flood.ends_with("LAST\nexit code: 2")
    );
    assert_eq!(bad, "a\u{FFFD}\0b\n[bytes that are not UTF-8 were replaced]");
    if let Ok(status) = std::fs::read_to_string(format!("/proc/{}/status", world.daemon_pid())) {
        let peak = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap();
        assert!(peak.parse::<u64>().unwrap() < 70_000, "{peak} kB");
    }
}

#[test]
fn a_timeout_kills_the_whole_group_and_keeps_the_output() {
    let world = world!();
    let command = "sleep 301 & echo $!; sleep 302";
    world.model.script([
        Reply::call("bash", json!({"command": command, "timeout": 2})),
        Reply::text("ok"),
    ]);

    world.run(&["--yes", "-p", "go"]).ok();

    let result = &world.model.results()[0];
    let (child, note) = result["content"].as_str().unwrap().split_once('\n').unwrap();
    assert!(result["is_error"] == true && note.contains("timed out"));
    wait_until("the child has died", || !is_alive(child.parse().unwrap()));
}

#[test]
fn each_call_starts_in_the_working_directory() {
    let world = world!();

    let [_, second] = contents(&world, "", ["mkdir d && cd d", "pwd"]);

    assert_eq!(second, format!("{}\n", world.project.display()));
    let calls = [r#"rm -r "$PWD""#, "pwd"].map(|command| ("bash", json!({"command": command})));
    world.model.script([Reply::calls(calls)]);
    world.run(&["-C", "d", "--yes", "-p", "go"]).fails(1, "no longer exists");
    assert!(
        world.run(&["show", &world.last_session()]).ok().contains("```\nthe working directory")
    );
}

#[test]
fn a_call_has_its_own_clients_environment_less_the_key() {
    let world = world!();
    world.settings(json!({"providers": {"mock": {"api_key_env": "KEY"}}}));
    let show = ["echo $A/$B/$KEY; umask"];

    assert_eq!(contents(&world, "umask 077; A=hush-1 KEY=hush-key", show), ["hush-1//\n0077\n"]);
    assert_eq!(contents(&world, "umask 002; B=2", show), ["/2/\n0002\n"]);

    world.run(&["daemon", "stop"]).ok();
    assert_eq!(world.shell(r#"grep -rl hush-key "$AGENT_HOME""#).stdout, "");
}

#[test]
fn a_cancel_kills_a_command_that_ignores_sigterm() {
    let world = world!();
    world.model.script([Reply::bash("trap '' TERM; sleep 303 & echo $! > child; wait")]);
    let _client = world.spawn(&["--yes", "-p", "go"]);
    let child = world.pid_in("child");

    world.run(&["cancel", &world.last_session()]).ok();

    wait_until("the child has died", || !is_alive(child));
}

#[test]
fn replaced_bytes_are_noted_in_long_output_too() {
    let [cut] = contents(&world!(), "", [r"printf '\377'; yes | head -c 40000"]);

    assert!(cut.starts_with('\u{FFFD}') && cut.ends_with("not UTF-8 were replaced]"));
}
