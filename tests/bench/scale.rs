//! Each input at one size and at ten times that size.

use std::fs::File;

use serde_json::json;
use testkit::{Plan, Reply};

use crate::measure::{Bench, median, median_ms, report, report_against, succeed, time_ms};

pub fn run(bench: &Bench) {
    let world = bench.world();
    for format in ["text", "stream-json"] {
        tenfold(&format!("deltas, as {format}"), 10_000, |deltas| {
            let prompt = bench.model.prompt(Plan { deltas, ..Plan::default() });
            succeed(&mut world.command(&["--output-format", format, "-p", &prompt]));
            bench.model.visits(&prompt)[0].replied.elapsed().as_secs_f64() * 1e3
        });
    }
    let in_ui = |pasted: String, plan| {
        let (mut ui, prompt) = (world.terminal(&[]), bench.model.prompt(plan));
        ui.sees("http/m");
        time_ms(|| {
            ui.paste(&(pasted + &prompt)).keys("\r").sees(&format!("Done: {prompt}"));
        })
    };
    tenfold("deltas, in the UI", 10_000, |deltas| {
        in_ui(String::new(), Plan { deltas, ..Plan::default() })
    });
    tenfold("MB pasted in the UI", 1, |size| in_ui(megabytes_of_text(size), Plan::default()));
    tenfold("MB of prompt", 1, |size| {
        let text = megabytes_of_text(size) + &bench.model.prompt(Plan::default());
        let file = File::open(world.write("prompt", text)).unwrap();
        time_ms(|| succeed(world.command(&["-p", "-"]).stdin(file)))
    });
    tenfold("MB of tool output", 50, |size| {
        let command = format!("yes | head -c {size}000000");
        time_ms(|| {
            bench.play(&world, &["--yes"], Plan::repeat(1, "bash", json!({"command": command})))
        })
    });

    tenfold("turns in one run", 500, |turns| {
        let plan = Plan::repeat(turns, "bash", json!({"command": "echo hi"}));
        time_ms(|| bench.play(&world, &["--yes"], plan))
    });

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

    tenfold("deltas from a command provider", 10_000, |deltas| {
        let delta = format!("{}\n", json!({"type": "text_delta", "text": "word "}));
        commanded
            .write("reply", format!("{}{}\n", delta.repeat(deltas), Reply::text("hi").message));
        median_ms(5, one_shot)
    });
}

fn megabytes_of_text(size: usize) -> String {
    "lorem \"ipsum\"\n".repeat(size * 1_000_000 / 14)
}

fn tenfold(what: &str, size: usize, mut measure_ms: impl FnMut(usize) -> f64) {
    let (small, large): (Vec<_>, Vec<_>) =
        (0..3).map(|_| (measure_ms(size), measure_ms(size * 10))).unzip();
    let (small, large) = (median(small), median(large));
    report(&format!("{size} {what}"), small, "ms");
    report_against(&format!("{} {what}", size * 10), large, "that", small);
}
