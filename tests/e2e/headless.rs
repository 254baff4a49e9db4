//! `agent -p` as a script sees it.

use std::{io::Write, process::Stdio};

use rustix::process::Signal;
use serde_json::json;
use testkit::{Reply, Running, is_alive, kill, last_text, wait_until, world};

#[test]
fn prints_only_the_answer_after_running_the_calls() {
    let world = world!();
    world
        .model
        .script([Reply::bash("echo hi"), Reply::text("It said hi.").deltas(["It ", "said"])]);

    let outcome = world.run(&["--yes", "-p", "say hi"]);

    assert_eq!((outcome.ok(), &*outcome.stderr), ("It said hi.\n", ""));
    let first = json!([{"role": "user", "content": [{"type": "text", "text": "say hi"}]}]);
    assert_eq!(world.model.requests()[0]["messages"], first);
    assert_eq!(world.model.results()[0]["content"], "hi\n");
}

#[test]
fn json_has_the_answer_and_the_sums() {
    let world = world!();
    world.model.script([Reply::bash("true").usage(9, 2), Reply::text("done").usage(20, 5)]);

    let printed = world.run(&["--yes", "-p", "go", "--output-format", "json"]).json();

    let usage = json!({"input_tokens": 29, "output_tokens": 7});
    let id = world.last_session();
    assert_eq!(printed, json!({"result": "done", "session_id": id, "turns": 2, "usage": usage}));
}

#[test]
fn stream_json_is_the_events_of_the_run() {
    let world = world!();
    world.model.script([Reply::bash("echo hi"), Reply::text("done").deltas(["do", "ne"])]);

    let events = world.stream("go").finish().events();

    let kinds: Vec<_> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    let expected = "run_started prefix_changed user_message assistant_message tool_started \
                    tool_output tool_result text_delta text_delta assistant_message run_finished";
    assert_eq!(kinds.join(" "), expected);
    let stored: Vec<_> = events.into_iter().filter(|event| event["seq"].is_u64()).collect();
    assert_eq!(stored, world.stored_events(&world.last_session()));
}

#[test]
fn stream_json_ends_with_run_finished_when_the_run_is_refused() {
    let world = world!();

    let outcome = world.run(&["--model", "nope/m", "--output-format", "stream-json", "-p", "go"]);

    let last = outcome.events().pop().unwrap();
    assert_eq!((&last["type"], &last["status"]), (&json!("run_finished"), &json!("error")));
    assert!(outcome.code == Some(1) && outcome.stderr.starts_with("ERROR:"));
    assert_eq!(world.run(&["sessions"]).ok(), "", "a refused prompt leaves no session");
}

#[test]
fn everything_is_relative_to_the_named_folder() {
    let world = world!();
    world.write("sub/note", "found");
    world.model.script([Reply::bash("cat note"), Reply::text("done")]);

    world.run(&["-C", "sub", "--yes", "-p", "go"]).ok();

    assert_eq!(world.model.results()[0]["content"], "found");
    world.run(&["-C", "missing", "-p", "go"]).fails(1, "missing");
    world.run(&["-C", "sub/note", "-p", "go"]).fails(1, "sub/note");
}

#[test]
fn bad_usage_exits_with_2() {
    let world = world!();
    world.run(&[]).fails(2, "-p");
    world.run(&["-p", " "]).fails(2, "empty");
    world.run(&["--nope"]).fails(2, "--nope");
    world.run(&["-p", "go", "--output-format", "xml"]).fails(2, "stream-json");
    world.run(&["-p", "go", "--max-turns", "many"]).fails(2, "--max-turns");
    world.run(&["-p", "go", "--max-cost", "NaN"]).fails(2, "dollars");
    world.run(&["fix the tests"]).fails(2, "a prompt goes right after -p");
    world.run(&["-p", "fix", "the", "tests"]).fails(2, "in quotes");
    world.run(&["--dangerously-skip-permissions", "-p", "go"]).fails(2, "use --yes");
    world.run(&["daemon"]).fails(2, "name a command");
    world.run(&["check", "bash"]).fails(2, "ARG");
}

#[test]
fn needing_a_turn_more_than_the_cap_is_a_failure() {
    let world = world!();
    world.model.script([Reply::bash("true"), Reply::text("just in time")]);
    assert_eq!(world.run(&["--yes", "--max-turns", "2", "-p", "go"]).ok(), "just in time\n");

    world.model.respond(|_| Reply::call("unknown", json!({})));
    world.run(&["--yes", "--max-turns", "2", "-p", "go"]).fails(1, "--max-turns");
    assert_eq!(world.model.requests().len(), 2 + 2);
    world.run(&["--yes", "-p", "go"]).fails(1, "limit of 50;");
    assert_eq!(world.model.requests().len(), 2 + 2 + 50);
}

#[test]
fn the_cost_limit_stops_the_next_call() {
    let world = world!();
    world.run(&["--max-cost", "1", "-p", "go"]).fails(1, "price");
    world.settings(json!({"providers": {"mock": {"prices": {"input": 2, "output": 10}}}}));
    world.model.respond(|_| Reply::bash("true").usage(200_000, 10_000));

    world.run(&["--yes", "--max-cost", "1", "-p", "go"]).fails(1, "--max-cost");

    assert_eq!(world.model.requests().len(), 2);
    world.model.script([Reply::text("done").usage(200_000, 10_000)]);
    assert_eq!(world.run(&["-p", "go", "--output-format", "json"]).json()["cost_usd"], 0.5);
}

#[test]
fn the_prompt_comes_from_the_flag_and_from_stdin() {
    let world = world!();
    world.write("data", b"\xEF\xBB\xBFcaf\xE9\n");
    world.model.respond(|request| Reply::text(&last_text(request)));

    assert_eq!(world.run(&["-p", "--help me"]).ok(), "--help me\n");
    assert_eq!(world.shell(r#"printf piped | "$AGENT" -p -"#).ok(), "piped\n");
    assert_eq!(world.shell(r#"printf piped | "$AGENT" -p review"#).ok(), "review\n\npiped\n");
    assert_eq!(world.shell(r#""$AGENT" -p review < data"#).ok(), "review\n\ncaf\u{FFFD}\n\n");
    assert_eq!(world.shell(r#""$AGENT" -p closed <&-"#).ok(), "closed\n");
    world.shell(r#""$AGENT" -p review < /dev/zero"#).fails(1, "limit of 64 MB");
}

#[test]
fn a_silent_pipe_is_skipped_unless_it_is_waited_for() {
    let world = world!();
    world.model.respond(|request| Reply::text(&last_text(request)));
    let start = |flags| Running::start(world.command(flags).stdin(Stdio::piped()));
    let (mut patient, hasty) = (start(&["--stdin", "-p", "slow"]), start(&["-p", "silent"]));

    let skipped = hasty.finish();
    patient.stdin().write_all(b"at last").unwrap();

    assert!(skipped.ok() == "silent\n" && skipped.stderr.contains("--stdin"));
    assert_eq!(patient.finish().ok(), "slow\n\nat last\n");
}

#[test]
fn a_long_answer_reaches_a_slow_reader_whole() {
    let world = world!();
    let answer = "日本語 \"x\"\n".repeat(80_000);
    world.model.script([Reply::text(&answer)]);

    let script = r#"RUST_LOG=trace "$AGENT" -p go --output-format json | dd bs=64 2>/dev/null"#;

    assert_eq!(world.shell(script).json()["result"], answer);
}

#[test]
fn the_end_of_the_client_kills_the_tool_and_its_children() {
    for (signal, code) in [(Signal::INT, Some(130)), (Signal::TERM, None), (Signal::KILL, None)] {
        let world = world!();
        let command = "echo so far; trap '' TERM; sleep 301 & echo $! > child; sleep 302";
        world.model.script([Reply::bash(command)]);
        let client = world.spawn(&["--yes", "-p", "go"]);
        let child = world.pid_in("child");

        kill(client.pid(), signal);

        let outcome = client.finish();
        assert_eq!((outcome.code, &*outcome.stdout), (code, ""));
        wait_until("the child has died", || !is_alive(child));
        let transcript = world.run(&["attach"]);
        assert!(
            transcript.ok().contains("so far\ninterrupted")
                && transcript.ok().contains("cancelled")
        );
    }
}

#[test]
fn without_yes_a_call_is_refused_and_the_loop_goes_on() {
    let world = world!();
    world.model.script([Reply::bash("touch made"), Reply::text("could not")]);

    let outcome = world.run(&["-p", "go"]);

    assert!(outcome.ok() == "could not\n" && outcome.stderr.contains("bash"));
    assert!(world.model.results()[0]["is_error"] == true && !world.exists("made"));
}

#[test]
fn the_demo_model_runs_a_command() {
    let world = world!();
    let root = env!("CARGO_MANIFEST_DIR");

    let outcome = world.run(&["-C", root, "--yes", "--model", "demo/scripted", "-p", "How many?"]);

    assert!(outcome.ok().contains("Scripted demo") && outcome.ok().ends_with(" Rust files\n"));
}

#[test]
fn a_run_that_ends_because_nobody_reads_its_events_has_failed() {
    let world = world!();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    world.model.respond(|_| Reply::text("unheard"));

    for model in ["mock/m", "nope/m"] {
        let flags = ["--output-format", "stream-json", "--model", model, "-p", "go"];
        let ended = world.command(&flags).stdout(writer.try_clone().unwrap()).output().unwrap();
        assert!(ended.status.code() == Some(1) && ended.stderr.starts_with(b"ERROR:"), "{ended:?}");
    }
}
