//! One daemon under a burst, and over a long life.

use std::{
    fs,
    process::Stdio,
    sync::{Arc, Barrier},
    time::Duration,
};

use serde_json::json;
use testkit::{Plan, World, wait_until};

use crate::measure::{Bench, megabytes, report, size_mb, time_ms};

const SESSIONS: usize = 500;
const RUNS: usize = 20_000;

pub fn run(bench: &Bench) {
    burst(bench);
    burst_with_few_files(bench);
    soak(bench);
}

/// Starts every run through a client of its own, and checks every answer.
fn all_at_once(bench: &Bench, world: &World, plan: &Plan, meanwhile: impl FnOnce()) {
    let start = |_| {
        let prompt = bench.model.prompt(plan.clone());
        let answer = world.project.join(&prompt);
        let mut command = world.command(&["--yes", "-p", &prompt]);
        (command.stdout(fs::File::create(&answer).unwrap()).spawn().unwrap(), prompt)
    };
    let clients: Vec<_> = (0..SESSIONS).map(start).collect();
    meanwhile();
    for (mut client, prompt) in clients {
        assert!(client.wait().unwrap().success());
        assert_eq!(world.read(&prompt), format!("Done: {prompt}\n"));
    }
}

fn slow_plan() -> Plan {
    Plan { delay: Duration::from_secs(1), ..Plan::repeat(1, "bash", json!({"command": "echo hi"})) }
}

fn burst(bench: &Bench) {
    let world = bench.world();
    let pid = world.daemon_pid();
    let ms = time_ms(|| all_at_once(bench, &world, &slow_plan(), || {}));
    report("500 sessions at once, two replies of 1 s each", ms / 1e3, "s");
    let hold = Arc::new(Barrier::new(SESSIONS + 1));
    all_at_once(bench, &world, &Plan { hold: Some(hold.clone()), ..slow_plan() }, || {
        hold.wait();
        report(
            "the daemon's memory for each",
            megabytes(pid, "status", "VmHWM") / SESSIONS as f64,
            "MB",
        );
        hold.wait();
    });
}

fn burst_with_few_files(bench: &Bench) {
    let world = testkit::world!();
    world.use_http(&bench.model);
    world.shell(r#"ulimit -n 1024; "$AGENT" daemon start"#).ok();
    let ms = time_ms(|| all_at_once(bench, &world, &slow_plan(), || {}));
    report("the same under a hard limit of 1,024 open files", ms / 1e3, "s");
}

fn soak(bench: &Bench) {
    let world = bench.world();
    let pid = world.daemon_pid();
    let hooks = [json!({"command": "cat >/dev/null"}), json!({"command": "exit 1"})];
    world.write("hooked/.agent/settings.json", json!({"hooks": {"PreToolUse": hooks}}).to_string());
    let mut random = fastrand::Rng::with_seed(8);
    for run in 1..=RUNS {
        mixed_run(bench, &world, random.usize(..40));
        if run % (RUNS / 4) == 0 {
            wait_until("only the daemon is left", || world.processes() == [pid]);
            let count = |folder| fs::read_dir(format!("/proc/{pid}/{folder}")).unwrap().count();
            let rest = format!("MB, {} descriptors, {} threads", count("fd"), count("task"));
            report(
                &format!("the daemon after {run} mixed runs"),
                megabytes(pid, "status", "VmRSS"),
                &rest,
            );
        }
    }
    let logs = ["agentd.log", "agentd.log.1"].map(|name| size_mb(&world.agent_home.join(name)));
    report("its logs", logs.iter().sum(), "MB");
    report("its saved tool output", size_mb(&world.agent_home.join("output")), "MB");
}

fn mixed_run(bench: &Bench, world: &World, kind: usize) {
    let shell = |command| Plan::repeat(1, "bash", json!({"command": command}));
    match kind {
        0 | 1 => {
            let mut client = world.stream(&bench.model.prompt(shell("sleep 60")));
            let session = client.event("run_started")["session_id"].take();
            client.event("tool_started");
            // Otherwise dropping it kills the client.
            if kind == 1 {
                world.run(&["cancel", session.as_str().unwrap()]).ok();
                assert_eq!(client.finish().code, Some(130));
            }
        }
        2 => {
            let mut command = world.command(&["--model", "broken/m", "-p", "go"]);
            let provider =
                json!({"type": "openai", "base_url": format!("{}/absent", bench.model.url())});
            world.settings(json!({"providers": {"broken": provider}}));
            assert_eq!(command.stderr(Stdio::null()).status().unwrap().code(), Some(1));
        }
        3 => drop(bench.play(world, &["--yes"], shell("yes | head -c 1000000"))),
        4..8 => drop(bench.play(world, &["--yes", "-C", "hooked"], shell("true"))),
        8..20 => drop(bench.play(world, &["--yes"], shell("echo hi"))),
        _ => drop(bench.play(world, &[], Plan::default())),
    }
}
