//! Searches of a 50,000-file tree beside ripgrep, and pages of a 1 GB file.

use std::{fs::File, io::Write, process::Stdio};

use serde_json::{Value, json};
use testkit::{Plan, World};

use crate::measure::{Bench, median, megabytes, report, report_against, time_ms};

const FILES: usize = 50_000;
const ROUNDS: usize = 9;
const LINE: &str = "    let total = items.iter().map(|item| item.price).sum::<u64>();\n";

pub fn run(bench: &Bench) {
    search(bench);
    read_and_edit(bench);
}

fn search(bench: &Bench) {
    let world = bench.world();
    world.write(".git/HEAD", "");
    world.write(".gitignore", "target/\n*.log\n");
    for number in 0..FILES {
        let kind = if number % 100 == 0 { "toml" } else { "rs" };
        let rare = if number % 1000 == 0 { "fn rare_name() {}\n" } else { "" };
        let path = format!("part{}/module{}/file{number}.{kind}", number / 1000, number / 25 % 40);
        world.write(path, LINE.repeat(60) + rare);
    }
    let cases = [
        ("grep for a rare word", "grep", "rare_name", ["-n", "rare_name"].as_slice()),
        ("grep for a regex", "grep", r"fn \w+\(\) \{\}$", &["-n", r"fn \w+\(\) \{\}$"]),
        ("grep for a word on every line", "grep", "total", &["-n", "total"]),
        ("glob for 500 files", "glob", "*.toml", &["--files", "-g", "*.toml"]),
        ("glob for all files", "glob", "**/*", &["--files"]),
    ];
    for (what, tool, pattern, arguments) in cases {
        let (mut own, mut peer) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            own.push(call_ms(
                bench,
                &world,
                tool,
                json!({"pattern": pattern}),
                "part0/module0/file0",
            ));
            peer.extend(ripgrep_ms(&world, arguments));
        }
        match peer.is_empty() {
            true => report(what, median(own), "ms  (rg is not installed)"),
            false => report_against(what, median(own), "rg", median(peer)),
        }
    }
}

fn ripgrep_ms(world: &World, arguments: &[&str]) -> Option<f64> {
    let mut command = world.program("rg");
    command.args(arguments).arg(".").stdout(Stdio::null());
    let mut status = None;
    let ms = time_ms(|| status = command.status().ok());
    assert!(status?.success());
    Some(ms)
}

fn read_and_edit(bench: &Bench) {
    const LINES_PER_CHUNK: usize = 1000;
    let world = bench.world();
    let chunk = LINE.repeat(LINES_PER_CHUNK);
    let chunks = (1 << 30) / chunk.len();
    let mut file = File::create(world.project.join("huge")).unwrap();
    (0..chunks).for_each(|_| file.write_all(chunk.as_bytes()).unwrap());
    file.sync_all().unwrap();

    let peak_mb = || megabytes(world.daemon_pid(), "status", "VmHWM");
    let before = peak_mb();
    for (what, offset) in [("first", 1), ("last", chunks * LINES_PER_CHUNK - 100)] {
        let (input, line) = (json!({"file_path": "huge", "offset": offset}), format!("{offset}\t"));
        let samples = (0..ROUNDS).map(|_| call_ms(bench, &world, "read", input.clone(), &line));
        report(&format!("the {what} page of a 1 GB file"), median(samples.collect()), "ms");
    }
    report("what those pages add to the daemon's peak memory", peak_mb() - before, "MB");

    let input = json!({"file_path": "code.rs", "old_string": "old_name", "new_string": "new_name"});
    let samples = (0..ROUNDS).map(|_| {
        world.write("code.rs", format!("{chunk}old_name\n{chunk}"));
        call_ms(bench, &world, "edit", input.clone(), "Edited")
    });
    report("an edit in a file of 2,000 lines", median(samples.collect()), "ms");
}

/// The time of a turn with one call, whose result must have `expected` in it.
fn call_ms(bench: &Bench, world: &World, tool: &str, input: Value, expected: &str) -> f64 {
    let ms = bench.turn_ms(world, &["--mode", "edits"], Plan::repeat(1, tool, input));
    let events = world.stored_events(&world.last_session());
    let result = events.iter().find(|event| event["type"] == "tool_result").unwrap();
    assert!(result["content"].as_str().unwrap().contains(expected), "{result}");
    ms
}
