//! Servers that hang, crash or babble cost only their own tools.

use rustix::process::Signal;
use serde_json::json;
use testkit::{Reply, is_alive, kill, wait_until, world};

use super::*;

#[test]
fn slow_servers_are_named_and_join_the_first_run_after_they_are_up() {
    let world = world!();
    declare(&world, &["good", "late", "mute"]);
    world.write("late.sh", "mkfifo gate; read -r _ < gate");
    world.write("mute.sh", "ignored=tools/list");

    for _ in 0..2 {
        let (tools, outcome) = offered(&world);
        assert!(tools.len() == 7 && tools.iter().all(|tool| tool.starts_with("mcp__good__")));
        assert_has(&outcome.stderr, &["\"late\"", "\"mute\"", "did not start within 10 s"]);
    }
    world.write("gate", "\n");

    wait_until("the late server is in", || offered(&world).0.contains(&"mcp__late__pid".into()));
    assert_eq!((pids(&world, "late").len(), pids(&world, "mute").len()), (1, 1));
}

#[test]
fn a_server_that_cannot_start_is_named_with_its_last_words_and_no_secret() {
    let world = world!();
    let mut noisy = server(&world, "noisy");
    noisy["env"] = json!({"TOKEN": "hunter2hunter2"});
    let missing = json!({"command": "no-such-program"});
    world.settings(
        json!({"mcpServers": {"noisy": noisy, "missing": missing, "good": server(&world, "good")}}),
    );
    world.write("noisy.sh", "yes | head -c 1000000 >&2; echo \"bad token $TOKEN\" >&2; exit 7");

    let (tools, outcome) = offered(&world);

    assert_eq!(tools.len(), 7);
    assert_has(&outcome.stderr, &["\"noisy\"", "code 7", "bad token ***"]);
    assert_has(&outcome.stderr, &["\"missing\"", "no-such-program", "not found"]);
    assert!(outcome.stderr.len() < 4_000 && !outcome.stderr.contains("hunter2"));
}

#[test]
fn chatter_on_stderr_and_stdout_does_no_harm() {
    let world = world!();
    declare(&world, &["a"]);
    world.write("a.sh", "yes | head -c 1000000 >&2; echo 'Listening on stdio'; echo");

    assert_eq!(call(&world, "mcp__a__pid"), pids(&world, "a")[0].to_string());
}

#[test]
fn a_call_that_kills_its_server_fails_once_and_the_next_one_restarts_it() {
    let world = world!();
    declare(&world, &["a"]);
    // A child keeps the pipes open, so only the exit tells.
    world.write("a.sh", "sleep 300 &");

    let results = results(&world, &[("mcp__a__die", json!({})), ("mcp__a__pid", json!({}))]);

    assert_eq!(results[0]["is_error"], true);
    assert_has(text(&results[0]), &["\"a\"", "not repeated", "code 3", "out of cheese"]);
    assert_eq!(text(&results[1]), pids(&world, "a")[1].to_string());
    assert_eq!(world.read("a.log").matches("\"die\"").count(), 1);
}

#[test]
fn the_answer_of_a_server_that_then_exits_arrives() {
    let world = world!();
    declare(&world, &["a"]);

    for life in 0..3 {
        assert_eq!(call(&world, "mcp__a__last"), "bye");
        wait_until("it has exited", || !is_alive(pids(&world, "a")[life]));
    }
}

#[test]
fn a_server_that_keeps_failing_is_not_started_for_every_run() {
    let world = world!();
    declare(&world, &["a"]);
    world.write("a.sh", "exit 1");

    for _ in 0..12 {
        assert_has(&offered(&world).1.stderr, &["\"a\"", "code 1"]);
    }

    assert!((2..9).contains(&pids(&world, "a").len()), "{:?}", pids(&world, "a"));
    world.write("a.sh", "");
    assert_has(world.run(&["mcp", "list"]).ok(), &["a: ready"]);
}

#[test]
fn a_call_ends_at_its_timeout_or_a_cancel_and_the_server_is_told() {
    let world = world!();
    let mut hasty = server(&world, "hasty");
    hasty["timeout"] = 50.into();
    world.settings(json!({"mcpServers": {"hasty": hasty, "a": server(&world, "a")}}));
    let was_told = |name| world.read(format!("{name}.log")).contains("notifications/cancelled");

    assert_has(&call(&world, "mcp__hasty__hang"), &["no answer within 50 ms"]);
    wait_until("the server is told", || was_told("hasty"));

    world.model.script([Reply::call("mcp__a__hang", json!({}))]);
    let run = world.stream("go");
    wait_until("the call has arrived", || world.read("a.log").contains("tools/call"));
    kill(run.pid(), Signal::INT);
    assert_eq!(run.finish().code, Some(130));
    wait_until("the server is told", || was_told("a"));
    assert_eq!(call(&world, "mcp__a__pid"), pids(&world, "a")[0].to_string());
}
