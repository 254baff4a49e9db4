//! The daemon may die at any instant.

use std::{collections::BTreeSet, time::Duration};

use rustix::process::Signal;
use serde_json::{Value, json};
use testkit::{Reply, is_alive, kill, last_text, wait_until, world};

#[test]
fn the_next_daemon_ends_what_a_call_left_running() {
    for signal in [Signal::KILL, Signal::TERM] {
        let world = world!();
        let server = "sleep 300 & echo $! > server";
        let slow = "echo ran >> log; env -i sleep 301 & echo $! > child; wait";
        let calls =
            [server, slow, "touch never"].map(|command| ("bash", json!({"command": command})));
        world.model.script([Reply::calls(calls), Reply::text("resumed")]);
        let client = world.spawn(&["--yes", "-p", "go"]);
        let (child, session) = (world.pid_in("child"), world.last_session());
        let mut queued = world.spawn_shell(r#"exec "$AGENT" --continue -p queued 2>&1"#);
        queued.line_with("waiting for the run");

        world.signal_daemon(signal);

        client.finish().fails(1, &format!("--resume {session}"));
        assert_eq!(queued.finish().code, Some(1));
        assert_eq!(world.stored_events(&session).pop().unwrap()["status"], "interrupted");
        wait_until("the unfinished call's child has died", || !is_alive(child));
        assert!(is_alive(world.pid_in("server")), "a finished call's child lives on");
        assert_eq!(world.run(&["--yes", "--resume", &session, "-p", "go on"]).ok(), "resumed\n");
        let results = world.model.results();
        assert!(results[1]["content"].to_string().contains("may have had effects"));
        assert!(results[2]["content"].to_string().contains("never ran") && !world.exists("never"));
        assert_eq!(world.read("log"), "ran\n");
    }
}

/// `AGENT_TEST_KILLS` sets the number of kills.
#[test]
fn random_kills_lose_no_event_and_repeat_no_command() {
    let kills = std::env::var("AGENT_TEST_KILLS").map_or(36, |kills| kills.parse().unwrap());
    let world = world!();
    world.model.respond(|request| {
        let messages = request["messages"].as_array().unwrap();
        if last_text(request) == "resume" || messages.len() > 6 {
            return Reply::text("done");
        }
        let round = messages[0]["content"][0]["text"].as_str().unwrap();
        let call =
            |part| json!({"command": format!("echo {round}.{}.{part} >> log", messages.len())});
        Reply::calls([("bash", call(1)), ("bash", call(2))]).deltas(["thinking"])
    });
    let mut random = fastrand::Rng::with_seed(2027);
    for round in 0..kills {
        let (mut rpc, pid) = (world.rpc(), world.daemon_pid());
        let session = rpc.open_session(&world.project);
        rpc.call(
            "session.prompt",
            json!({"session_id": session, "text": round.to_string(), "mode": "yes"}),
        );
        let mut seen: Vec<Value> =
            (0..random.usize(..22)).filter_map(|_| rpc.next_event()).collect();
        // Not a wait for anything: it moves the kill to some point between two events.
        std::thread::sleep(Duration::from_micros(random.u64(..1_500)));

        kill(pid, Signal::KILL);

        seen.extend(std::iter::from_fn(|| rpc.next_event()));
        seen.retain(|event| event["seq"].is_u64());
        let stored = world.stored_events(&session);
        assert_eq!(stored[..seen.len()], seen, "round {round}");
        assert!(stored.iter().zip(1..).all(|(event, seq)| event["seq"] == seq));
        assert!(stored.last().is_none_or(|event| event["type"] == "run_finished"));
        // The strict model checks this request.
        assert_eq!(world.run(&["--yes", "--resume", &session, "-p", "resume"]).ok(), "done\n");
    }
    let log = world.read("log");
    assert_eq!(log.lines().count(), log.lines().collect::<BTreeSet<_>>().len());
}

#[test]
fn a_question_that_a_crash_left_open_is_withdrawn() {
    let world = world!();
    let (_rpc, session) = world.session_asking_to_run("touch made");

    world.signal_daemon(Signal::KILL);

    let stored = world.stored_events(&session);
    let [.., answer, result, end] = &stored[..] else { panic!("{stored:?}") };
    assert_eq!((&answer["decision"], &end["status"]), (&json!("deny"), &json!("interrupted")));
    assert!(result["content"].to_string().contains("never ran") && !world.exists("made"));
}
