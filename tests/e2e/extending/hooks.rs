//! The flat form.

use serde_json::json;
use testkit::{is_alive, wait_until, world};

use super::*;

fn logged(world: &World) -> Vec<Value> {
    world.read("log").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_event_gets_its_input_and_has_its_effect() {
    let world = world!();
    let hook = |then: &str| json!([{"command": format!("cat >> log; {then}")}]);
    world.settings(json!({"hooks": {
        "SessionStart": hook("echo greeting"),
        "UserPromptSubmit": hook("echo context"),
        "PreToolUse": hook("echo ignored"),
        "PostToolUse": hook("echo lint"),
        "Stop": hook("echo ignored"),
    }}));

    let outcome = play(&world, &["--yes"], Reply::bash("echo hi"));

    assert_eq!((outcome.ok(), &*outcome.stderr), ("ok\n", ""));
    assert_eq!(last_text(&world.model.requests()[0]), "go\ngreeting\ncontext\n");
    assert_eq!(contents(&world), ["hi\nlint\n"]);
    let log = logged(&world);
    let events: Vec<_> = log.iter().map(|input| &input["hook_event_name"]).collect();
    assert_eq!(events, ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"]);
    assert_eq!(log[1]["prompt"], "go");
    assert_eq!(log[2]["tool_input"], json!({"command": "echo hi"}));
    assert_eq!([&log[3]["tool_name"], &log[3]["tool_response"]], ["bash", "hi\n"]);
}

#[test]
fn exit_2_blocks_the_matching_call_and_nothing_follows_it() {
    let world = world!();
    world.settings(json!({"hooks": {
        "PreToolUse": [
            {"matcher": "b*", "command": "echo no shell >&2; exit 2"},
            {"command": "echo second >> order"},
        ],
        "PostToolUse": [{"command": "echo after >> order"}],
    }}));
    let write = json!({"file_path": "a", "content": "x"});

    play(
        &world,
        &["--yes"],
        Reply::calls([("bash", json!({"command": "touch ran"})), ("write", write)]),
    )
    .ok();

    let blocked = &world.model.results()[0];
    assert_eq!((&blocked["content"], &blocked["is_error"]), (&json!("no shell\n"), &json!(true)));
    assert!(!world.exists("ran") && world.exists("a"));
    assert_eq!(world.read("order"), "second\nafter\n");
}

#[test]
fn other_exit_codes_only_give_a_notice() {
    let world = world!();
    world.settings(json!({"hooks": {
        "PreToolUse": [{"command": "echo crashed >&2; exit 1"}],
        "PostToolUse": [{"command": "echo 3 warnings; exit 1"}],
        "Stop": [{"command": "exit 2"}],
    }}));

    let outcome = play(&world, &["--yes"], Reply::bash("echo hi"));

    assert_eq!(outcome.ok(), "ok\n");
    assert_eq!(contents(&world), ["hi\n3 warnings\n"]);
    assert_has(&outcome.stderr, &["exited with code 1: crashed", "Stop hook `exit 2`"]);
}

#[test]
fn a_guard_that_times_out_is_killed_and_blocks() {
    let world = world!();
    world.settings(json!({"hooks": {"PreToolUse": [{"command": "sleep 300", "timeout": 0.1}]}}));

    play(&world, &["--yes"], Reply::bash("touch ran")).ok();

    assert_has(&contents(&world)[0], &["timed out after 0.1 s"]);
    assert!(!world.exists("ran"));
}

#[test]
fn a_cancel_ends_a_hook_and_its_call_never_runs() {
    let world = world!();
    world.settings(
        json!({"hooks": {"PreToolUse": [{"command": "sleep 300 & echo $! > pid; wait"}]}}),
    );
    world.model.script([Reply::bash("touch ran")]);
    let run = world.stream("go");
    let pid = world.pid_in("pid");

    world.run(&["cancel", &world.last_session()]).ok();

    assert_eq!(run.finish().code, Some(130));
    wait_until("the hook has died", || !is_alive(pid));
    assert!(!world.exists("ran"));
}

#[test]
fn a_hook_runs_in_the_project_whatever_the_working_directory() {
    let world = world!();
    world.write(".git/HEAD", "");
    world.write("sub/deep/file", "");
    world.write("hooks/check.sh", "pwd");
    world.settings(json!({"hooks": {"PostToolUse": [{"command": "sh ./hooks/check.sh"}]}}));

    play(&world, &["--yes", "-C", "sub"], Reply::bash("cd deep")).ok();

    assert_eq!(contents(&world), [format!("{}\n", world.project.display())]);
}

#[test]
fn a_noisy_hook_is_capped() {
    let world = world!();
    world.settings(json!({"hooks": {"PostToolUse": [{"command": "yes | head -c 20000000"}]}}));
    play(&world, &["--yes"], Reply::bash("echo hi")).ok();
    let content = &contents(&world)[0];
    assert!(content.starts_with("hi\ny\n") && content.len() <= 30_000);
}
