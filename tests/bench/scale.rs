//! Each input at one size and at ten times that size.

use std::fs::File;

use serde_json::json;
use testkit::{Plan, Reply};

use crate::measure::{Bench, median_ms, report, report_against, succeed, time_ms};

pub fn run(bench: &Bench) {
    let world = bench.world();
    for format in ["text", "stream-json"] {
        tenfold(&format!("deltas, as {format}"), 10_000, |deltas| {
            let prompt = bench.model.prompt(Plan { deltas, ..Plan::default() });
            succeed(&mut world.command(&["--output-format", format, "-p", &prompt]));
            bench.model.visits(&prompt)[0].replied.elapsed().as_secs_f64() * 1e3
        });
    }
    tenfold("MB of prompt", 1, |size| {
        let text = "lorem \"ipsum\"\n".repeat(size * 1_000_000 / 14)
            + &bench.model.prompt(Plan::default());
        let file = File::open(world.write("prompt", text)).unwrap();
        time_ms(|| succeed(world.command(&["-p", "-"]).stdin(file)))
    });
    tenfold("MB of tool output", 50, |size| {
        let command = format!("yes | head -c {size}000000");
        time_ms(|| {
            bench.play(&world, &["--yes"], Plan::repeat(1, "bash", json!({"command": command})))
        })
    });

    let mut sessions = Vec::new();
    tenfold("turns in one run", 500, |turns| {
        let plan = Plan::repeat(turns, "bash", json!({"command": "echo hi"}));
        let ms = time_ms(|| bench.play(&world, &["--yes"], plan));
        sessions.push((turns, world.last_session()));
        ms
    });
    let session = |turns| &*sessions.iter().find(|(size, _)| *size == turns).unwrap().1;
    tenfold("turns: resume", 500, |turns| {
        median_ms(5, || bench.play(&world, &["--resume", session(turns)], Plan::default()))
    });
    for command in ["show", "fork", "rewind"] {
        tenfold(&format!("turns: {command}"), 500, |turns| {
            median_ms(3, || succeed(&mut world.command(&[command, session(turns)])))
        });
    }

    let commanded = testkit::world!();
    commanded.write("reply", format!("{}\n", Reply::text("hi").message));
    let one_shot = || succeed(commanded.command(&["-p", "go"]).env("AGENT_MODEL_CMD", "cat reply"));
    one_shot();
    report_against(
        "one-shot on a command provider",
        median_ms(100, one_shot),
        "sh -c",
        bench.shell_ms,
    );

    let mut rpc = world.rpc();
    let calls = [
        ("daemon.hello", json!({})),
        ("session.create", json!({"cwd": world.project})),
        ("session.get", json!({"session_id": session(500)})),
        ("session.cancel", json!({"session_id": session(500)})),
        ("rpc.discover", json!({})),
    ];
    for (method, params) in calls {
        report(method, median_ms(200, || rpc.call(method, params.clone())), "ms");
    }
}

fn tenfold(what: &str, size: usize, mut measure_ms: impl FnMut(usize) -> f64) {
    let (small, large) = (measure_ms(size), measure_ms(size * 10));
    report(&format!("{size} {what}"), small, "ms");
    report_against(&format!("{} {what}", size * 10), large, "that", small);
}
