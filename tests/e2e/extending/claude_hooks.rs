//! The nested form, in Claude Code's own settings file.

use serde_json::json;
use testkit::world;

use super::*;

/// Each hook is an event, a matcher and a command.
pub fn install(world: &World, hooks: &[(&str, &str, &str)]) {
    let mut events = serde_json::Map::new();
    for (event, matcher, command) in hooks {
        let group = json!({"matcher": matcher, "hooks": [{"type": "command", "command": command}]});
        events.entry(*event).or_insert(json!([])).as_array_mut().unwrap().push(group);
    }
    world.write(".claude/settings.json", json!({"hooks": events}).to_string());
}

fn echo(reply: Value) -> String {
    format!("echo '{reply}'")
}

pub fn decide(decision: &str) -> String {
    echo(json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": "policy",
    }}))
}

#[test]
fn a_guard_sees_claude_codes_names_and_absolute_paths() {
    let world = world!();
    let guard = r#"in=$(tee -a log); [[ $in != *"\"$CLAUDE_PROJECT_DIR/.env"* ]] || { echo secret >&2; exit 2; }"#;
    install(
        &world,
        &[
            ("PreToolUse", "Edit|MultiEdit|Write", guard),
            ("PostToolUse", "^Ba.h", "cat > after; echo unseen"),
        ],
    );
    let write = |path| ("write", json!({"path": path, "content": "x"}));
    let bash = ("bash", json!({"command": "echo hi", "timeout": 5}));

    play(&world, &["--yes"], Reply::calls([write("sub/../.env"), write("./ok"), bash])).ok();

    assert!(!world.exists(".env") && world.exists("ok"));
    assert_eq!([&contents(&world)[0], &contents(&world)[2]], ["secret\n", "hi\n"]);
    assert_eq!(world.read("log").matches(r#""tool_name":"Write""#).count(), 2);
    let after: Value = serde_json::from_str(&world.read("after")).unwrap();
    assert_eq!(after["tool_input"], json!({"command": "echo hi", "timeout": 5000}));
    assert_eq!([&after["tool_name"], &after["tool_response"]["stdout"]], ["Bash", "hi\n"]);
}

#[test]
fn json_replies_deny_a_call() {
    let world = world!();
    let old = echo(json!({"decision": "block", "reason": "policy"}));
    for reply in [decide("deny"), old, decide("deny") + "; exit 1"] {
        install(&world, &[("PreToolUse", "", &decide("allow")), ("PreToolUse", "Bash", &reply)]);
        play(&world, &["--yes"], Reply::bash("touch ran")).ok();
        assert_eq!(contents(&world), ["policy"]);
    }
    assert!(!world.exists("ran"));
}

#[test]
fn json_replies_change_a_call_and_add_to_its_result() {
    let world = world!();
    let before = echo(json!({"systemMessage": "rewritten", "hookSpecificOutput": {
        "updatedInput": {"command": "echo safe"}, "additionalContext": "note",
    }}));
    let after = "grep -q safe && echo tests fail >&2; exit 2";
    install(
        &world,
        &[("PreToolUse", "*", &before), ("PostToolUse", "", after), ("PostToolUse", "Bash", after)],
    );

    let outcome = play(&world, &["--yes"], Reply::bash("touch ran"));

    assert_eq!(contents(&world), ["safe\nnote\ntests fail\n"]);
    assert_has(&outcome.stderr, &["rewritten"]);
    assert!(!world.exists("ran"));
}

#[test]
fn a_hook_can_refuse_a_prompt_or_end_the_run() {
    let world = world!();
    let halt = echo(json!({"continue": false, "stopReason": "out of budget"}));
    let screen = "if grep -q hunter2; then echo has a password >&2; exit 2; fi";
    install(&world, &[("UserPromptSubmit", "", screen), ("PostToolUse", "", &halt)]);

    world.run(&["--yes", "-p", "use hunter2"]).fails(1, "has a password");
    assert!(world.model.requests().is_empty());

    let bash = |command| ("bash", json!({"command": command}));
    world.model.script([Reply::calls([bash("touch one"), bash("touch two")])]);
    world.run(&["--yes", "-p", "go"]).fails(1, "out of budget");
    assert!(world.exists("one") && !world.exists("two"));
}

#[test]
fn a_stop_hook_that_always_blocks_learns_of_it_and_is_overruled() {
    let world = world!();
    install(&world, &[("Stop", "", "cat >> log; echo run the tests >&2; exit 2")]);
    world.model.respond(|_| Reply::text("done"));

    let outcome = world.run(&["--yes", "-p", "go", "--output-format", "json"]);

    assert_eq!(outcome.json()["turns"], 9);
    assert_has(&last_text(&world.model.last_request()), &["run the tests"]);
    let log = world.read("log");
    assert_has(log.lines().next().unwrap(), &[r#""stop_hook_active":false"#]);
    assert_eq!(log.matches(r#""stop_hook_active":true"#).count(), 8);
}

#[test]
fn session_start_tells_a_new_session_from_a_resumed_one() {
    let world = world!();
    install(
        &world,
        &[("SessionStart", "startup", "printf new"), ("SessionStart", "resume", "printf again")],
    );
    world.model.respond(|_| Reply::text("ok"));
    let mut rpc = world.rpc();
    let session = rpc.open_session(&world.project);
    for text in ["one", "two"] {
        rpc.call("session.prompt", json!({"session_id": session, "text": text}));
        rpc.event("run_finished");
    }
    drop(rpc);
    world.run(&["daemon", "stop"]).ok();
    world.run(&["--continue", "-p", "three"]).ok();

    let prompts: Vec<_> = world.model.requests().iter().map(last_text).collect();
    assert_eq!(prompts, ["one\nnew", "two", "three\nagain"]);
}

#[test]
fn a_subagent_has_its_own_stop_event() {
    let world = world!();
    let once = "grep -q 'stop_hook_active\":true' || { echo check it >&2; exit 2; }";
    install(
        &world,
        &[
            ("SubagentStop", "general-purpose", once),
            ("SubagentStop", "other", "touch ran"),
            ("PreToolUse", "Task", "cat > log"),
        ],
    );
    let task = Reply::call("task", json!({"agent": "general-purpose", "prompt": "look"}));
    world.model.script([task, Reply::text("draft"), Reply::text("checked"), Reply::text("ok")]);

    world.run(&["--yes", "-p", "go"]).ok();

    assert_eq!(contents(&world), ["checked"]);
    assert_has(&world.read("log"), &[r#""subagent_type":"general-purpose""#]);
    assert!(!world.exists("ran"));
}

#[test]
fn a_program_with_args_gets_them_unparsed() {
    let world = world!();
    let handler = json!({"command": "touch", "args": ["${CLAUDE_PROJECT_DIR}/a; b"]});
    world.settings(json!({"hooks": {"Stop": [{"hooks": [handler]}]}}));
    request(&world, "hi");
    assert!(world.exists("a; b"));
}
