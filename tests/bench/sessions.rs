//! A large store, and a crowd of subscribers.

use std::thread;

use serde_json::json;
use testkit::{Plan, World};

use crate::measure::{
    Bench, median, median_ms, megabytes, report, report_against, succeed, time_ms,
};

pub fn run(bench: &Bench) {
    large_store(bench);
    subscribers(bench);
}

fn large_store(bench: &Bench) {
    let (empty, full) = (bench.world(), bench.world());
    let daemon_mb = || megabytes(full.daemon_pid(), "status", "RssAnon");
    report("the daemon's heap after one session", daemon_mb(), "MB");
    fill(bench, &full, 10_000);
    report("the daemon's heap after 10,000", daemon_mb(), "MB");
    succeed(&mut full.command(&["sessions", "--search", "job"]));
    let base = bench.one_shot_ms(&empty, &[]);
    report_against(
        "one-shot with 10,000 sessions",
        bench.one_shot_ms(&full, &[]),
        "an empty store",
        base,
    );
    let commands: [&[&str]; 4] = [
        &["sessions"],
        &["sessions", "--all", "--output-format", "json"],
        &["sessions", "--search", "job 4711"],
        &["sessions", "--search", "job"],
    ];
    for command in commands {
        let ms = median_ms(15, || succeed(&mut full.command(command)));
        report_against(&format!("agent {}", command.join(" ")), ms, "/bin/true", bench.true_ms);
    }
    report_against("--continue", bench.one_shot_ms(&full, &["--continue"]), "a one-shot", base);
    report(
        "rm --older-than 0s",
        time_ms(|| succeed(&mut full.command(&["rm", "--older-than", "0s"]))),
        "ms",
    );
}

fn fill(bench: &Bench, world: &World, count: usize) {
    let mut rpc = world.rpc();
    for _ in 0..count {
        let session =
            rpc.call("session.create", json!({"cwd": world.project}))["session_id"].take();
        let subscription =
            rpc.call("session.subscribe", json!({"session_id": session, "quiet": true}));
        let text = bench.model.prompt(Plan { deltas: 50, ..Plan::default() });
        rpc.call("session.prompt", json!({"session_id": session, "text": text}));
        assert_eq!(rpc.event("run_finished")["status"], "done");
        rpc.call("session.unsubscribe", json!({"subscription": subscription}));
    }
}

fn subscribers(bench: &Bench) {
    let world = bench.world();
    let run_ms = |watchers: usize| {
        let session = world.rpc().open_session(&world.project);
        let mut crowd: Vec<_> = (0..watchers).map(|_| world.rpc()).collect();
        crowd.iter_mut().for_each(|rpc| drop(rpc.subscribe(&session)));
        let _stuck = crowd.pop();
        let readers = crowd.into_iter().map(|rpc| thread::spawn(|| rpc.skip_until("run_finished")));
        let readers: Vec<_> = readers.collect();
        let plan = Plan::repeat(200, "bash", json!({"command": "echo hi"}));
        let ms = time_ms(|| bench.play(&world, &["--yes", "--resume", &session], plan));
        readers.into_iter().for_each(|reader| reader.join().unwrap());
        ms
    };
    let (alone, watched): (Vec<_>, Vec<_>) = (0..5).map(|_| (run_ms(0), run_ms(100))).unzip();
    report_against(
        "200 turns with 100 subscribers, one stuck",
        median(watched),
        "none",
        median(alone),
    );
}
