//! One live session, seen and steered from several terminals.

use std::sync::{Arc, Barrier};

use rustix::process::Signal;
use serde_json::json;
use testkit::{Reply, World, kill, last_text, world};

/// A command that runs until the test writes to `go`.
const WAIT: &str = "mkfifo go; echo $$ > waiting; cat go";

fn detach(world: &World, flags: &[&str]) -> String {
    world.run(&[flags, &["--detach", "-p", "the job"]].concat()).ok().trim().to_owned()
}

#[test]
fn a_detached_run_is_joined_and_steered() {
    let world = world!();
    world.model.script([Reply::bash(WAIT), Reply::text("finished")]);
    let session = detach(&world, &["--yes"]);
    world.pid_in("waiting");
    let mut watchers = [world.spawn(&["attach"]), world.spawn(&["attach", &session])];
    watchers.iter_mut().for_each(|watcher| drop(watcher.line_with("mkfifo")));
    assert!(world.run(&["sessions"]).ok().contains("running"));
    world.run(&["rm", &session]).fails(1, "running");

    world.run(&["send", &session, "-- use tabs"]).ok();
    world.write("go", "released");

    let [first, second] = watchers.map(|watcher| watcher.finish());
    assert!(first.ok().contains("finished") && first == second);
    assert_eq!(last_text(&world.model.last_request()), "-- use tabs");
}

#[test]
fn steering_during_the_last_call_gets_another() {
    let world = world!();
    let gate = Arc::new(Barrier::new(2));
    let model_gate = gate.clone();
    world.model.respond(move |request| {
        if last_text(request) == "the job" {
            model_gate.wait();
            model_gate.wait();
        }
        Reply::text(&format!("did {}", last_text(request)))
    });
    let client = world.spawn(&["-p", "the job"]);
    gate.wait();
    let session = world.last_session();

    world.run(&["send", &session, "one more thing"]).ok();
    gate.wait();

    assert_eq!(client.finish().ok(), "did one more thing\n");
    world.run(&["send", &session, "a new run"]).ok();
    assert!(world.run(&["attach", &session]).ok().contains("did a new run"));
}

#[test]
fn a_question_waits_for_whoever_comes_and_the_first_answer_wins() {
    let world = world!();
    world.model.script([Reply::bash("touch yes"), Reply::bash("touch no"), Reply::text("done")]);
    let session = detach(&world, &[]);
    let mut watcher = world.spawn(&["attach", &session, "--output-format", "stream-json"]);
    let question = watcher.event("approval_requested");
    let listed = world.run(&["sessions"]);
    assert!(listed.ok().contains("waiting") && listed.ok().contains("touch yes"));

    world.shell(&format!(r#"AGENT_CALL=x "$AGENT" approve {session}"#)).fails(1, "a tool may not");
    world.run(&["approve", &session]).ok();
    let late =
        json!({"session_id": session, "approval_id": question["approval_id"], "decision": "deny"});
    assert!(world.rpc().try_call("approval.answer", late).is_err());
    watcher.event("approval_requested");
    world.run(&["approve", &session, "--deny"]).ok();

    watcher.finish().ok();
    assert!(world.exists("yes") && !world.exists("no"));
    world.run(&["approve", &session]).fails(1, "asks nothing");
}

#[test]
fn cancelling_withdraws_a_question() {
    let world = world!();
    let (mut rpc, session) = world.session_asking_to_run("touch made");

    world.run(&["cancel", &session]).ok();

    assert_eq!(rpc.event("approval_resolved")["decision"], "deny");
    assert_eq!(rpc.event("run_finished")["status"], "cancelled");
    assert!(world.run(&["sessions"]).ok().contains("idle") && !world.exists("made"));
}

#[test]
fn after_a_cancel_each_call_says_whether_it_ran() {
    let world = world!();
    let calls = [WAIT, "touch made"].map(|command| ("bash", json!({"command": command})));
    world.model.script([Reply::calls(calls), Reply::text("resumed")]);
    let client = world.spawn(&["--yes", "-p", "go"]);
    world.pid_in("waiting");

    world.run(&["cancel", &world.last_session()]).ok();

    client.finish().fails(130, "cancelled");
    world.run(&["--continue", "-p", "go on"]).ok();
    let results = world.model.results();
    assert!(results[0]["content"].to_string().contains("may have had effects"));
    assert!(results[1]["content"].to_string().contains("never ran") && !world.exists("made"));
}

#[test]
fn queued_clients_wait_their_turn_and_cancel_only_their_own_run() {
    let world = world!();
    world.model.script([Reply::bash(WAIT)]);
    world.model.respond(|request| Reply::text(&format!("did {}", last_text(request))));
    let first = world.spawn(&["--yes", "-p", "first"]);
    world.pid_in("waiting");
    let queue = |prompt: &str| {
        let mut client =
            world.spawn_shell(&format!(r#"exec "$AGENT" --continue -p {prompt} 2>&1"#));
        client.line_with("waiting for the run");
        client
    };
    let (impatient, patient) = (queue("second"), queue("third"));

    kill(impatient.pid(), Signal::INT);
    assert_eq!(impatient.finish().code, Some(130));
    world.write("go", "released");

    assert_eq!(first.finish().ok(), "did \n");
    assert!(patient.finish().ok().ends_with("did third\n"));
    assert!(!world.model.last_request().to_string().contains("\"second\""));
}

#[test]
fn a_fork_of_a_running_session_is_whole_and_leaves_it_alone() {
    let world = world!();
    world.model.script([Reply::bash(WAIT), Reply::text("fork"), Reply::text("source")]);
    let client = world.spawn(&["--yes", "-p", "go"]);
    world.pid_in("waiting");

    let fork = world.run(&["fork", &world.last_session()]);

    assert_eq!(world.run(&["--resume", fork.ok().trim(), "-p", "and?"]).ok(), "fork\n");
    world.write("go", "released");
    assert_eq!(client.finish().ok(), "source\n");
    assert_eq!(world.model.results()[0]["content"], "released");
}

#[test]
fn steering_that_a_run_never_read_reaches_the_next() {
    for end in ["cancel ID", "daemon stop"] {
        let world = world!();
        world.model.script([Reply::bash(WAIT), Reply::text("done")]);
        let session = detach(&world, &["--yes"]);
        world.pid_in("waiting");
        world.run(&["send", &session, "use tabs"]).ok();

        world.shell(&format!(r#""$AGENT" {}"#, end.replace("ID", &session))).ok();

        world.run(&["--continue", "-p", "go on"]).ok();
        assert_eq!(world.model.last_request()["messages"][3]["content"][0]["text"], "use tabs");
    }
}

#[test]
fn steering_during_the_stop_hook_gets_another_call() {
    let world = world!();
    let hook = format!("test -e go || {{ {WAIT}; }}");
    world.settings(json!({"hooks": {"Stop": [{"command": hook}]}}));
    world.model.respond(|request| Reply::text(&format!("did {}", last_text(request))));
    let client = world.spawn(&["--yes", "-p", "the job"]);
    world.pid_in("waiting");

    world.run(&["send", &world.last_session(), "one more thing"]).ok();
    world.write("go", "\n");

    assert_eq!(client.finish().ok(), "did one more thing\n");
}

#[test]
fn a_queued_run_gets_the_settings_that_hold_when_it_starts() {
    let world = world!();
    world.model.script([Reply::bash(WAIT)]);
    world.model.respond(|request| Reply::text(request["model"].as_str().unwrap()));
    let session = detach(&world, &["--yes"]);
    world.pid_in("waiting");
    detach(&world, &["--resume", &session]);

    world.settings(json!({"model": "mock/later"}));
    world.write("go", "released");

    world.run(&["attach", &session]).ok();
    assert_eq!(world.model.last_request()["model"], "later");
}

#[test]
fn age_is_no_reason_to_remove_a_running_session() {
    let world = world!();
    world.model.script([Reply::bash(WAIT)]);
    let session = detach(&world, &["--yes"]);
    world.pid_in("waiting");

    assert_eq!(world.run(&["rm", "--older-than", "0s"]).ok(), "sessions removed: 0\n");
    assert_eq!(world.last_session(), session);
}
