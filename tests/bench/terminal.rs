//! The terminal UI: its start beside the peers', its cost when idle, and a long session.

use std::{
    fs,
    process::Command,
    thread::sleep,
    time::{Duration, Instant},
};

use serde_json::json;
use testkit::{DEADLINE, Plan, Terminal, World};

use crate::{
    measure::{Bench, median, median_ms, megabytes, report, report_against},
    peers::{Subject, subjects},
};

/// Typed until it shows. No start-up screen has it.
const PROBE: &str = "zq";
/// What a terminal would answer, so that no peer waits for a time-out.
const ANSWERS: [(&str, &str); 4] = [
    ("\x1b[6n", "\x1b[1;1R"),
    ("\x1b]10;?", "\x1b]10;rgb:ffff/ffff/ffff\x1b\\"),
    ("\x1b]11;?", "\x1b]11;rgb:0000/0000/0000\x1b\\"),
    ("\x1b[c", "\x1b[?62c"),
];

pub fn run(bench: &Bench) {
    starts(bench);
    let (new, long) = (bench.world(), bench.world());
    let plan = Plan::repeat(3333, "bash", json!({"command": "echo hi"}));
    let last_prompts =
        [bench.play(&new, &[], Plan::default()), bench.play(&long, &["--yes"], plan)];
    let [new_ms, long_ms] = [(&new, &last_prompts[0]), (&long, &last_prompts[1])]
        .map(|(world, prompt)| attach_and_echo_ms(world, prompt));
    for (index, what) in ["attach", "a key's echo"].into_iter().enumerate() {
        report(&format!("{what} in a new session"), new_ms[index], "ms");
        report_against(
            &format!("{what} in one of 10,000 events"),
            long_ms[index],
            "new",
            new_ms[index],
        );
    }
    idle(&long);
}

fn starts(bench: &Bench) {
    let subjects = subjects(&bench.model);
    let mut figures = Vec::new();
    for subject in subjects.iter().filter(|subject| !(subject.is_peer() && subject.is_warm)) {
        let command = ui_command(subject);
        let start = || {
            let ms = ready_ms(&command);
            if !subject.is_warm {
                subject.stop();
            }
            ms
        };
        start();
        let runs = if subject.is_peer() { 5 } else { 30 };
        figures.push((subject, median((0..runs).map(|_| start()).collect())));
    }
    let peers = figures.iter().filter(|(subject, _)| subject.is_peer());
    let best = peers.map(|(_, ms)| *ms).min_by(f64::total_cmp);
    for (subject, ms) in figures {
        let what = format!("ready for typing: {}", subject.name);
        match best {
            Some(best) => report_against(&what, ms, "the fastest peer", best),
            None => report(&what, ms, "ms"),
        }
    }
}

/// Opens the subject's UI, with its first-start questions already answered.
fn ui_command(subject: &Subject) -> Command {
    let World { home, project, .. } = &subject.world;
    let mut command = subject.bare_command();
    match subject.name {
        "claude --bare" => {
            let answers = json!({
                "hasCompletedOnboarding": true,
                "customApiKeyResponses": {"approved": ["1"]},
                "projects": {project.to_str().unwrap(): {"hasTrustDialogAccepted": true}},
            });
            subject.world.write(home.join(".claude.json"), answers.to_string());
            command.arg("--bare");
        }
        "codex" => {
            let path = home.join(".codex/config.toml");
            let trust = format!("\n[projects.{project:?}]\ntrust_level = \"trusted\"\n");
            subject.world.write(&path, subject.world.read(&path) + &trust);
        }
        "pi" => drop(command.args(["--provider", "mock", "--model", "m"])),
        _ => {}
    }
    command
}

/// From the start of the process until it shows what is typed.
fn ready_ms(command: &Command) -> f64 {
    let start = Instant::now();
    let mut ui = Terminal::start(command, 100, 30);
    let (mut answered, mut next_probe) = (0, start);
    while !ui.shows(PROBE) {
        assert!(start.elapsed() < DEADLINE, "{command:?} shows:\n{}", ui.screen().contents());
        let output = ui.output();
        let news = output.get(answered..).unwrap_or_default();
        for (_, answer) in ANSWERS.iter().filter(|(query, _)| news.contains(query)) {
            ui.keys(answer);
        }
        answered = output.len();
        // Before raw mode, the terminal itself would echo. After it, a UI may drop early keys.
        if Instant::now() >= next_probe && ui.is_raw() {
            ui.keys(PROBE);
            next_probe = Instant::now() + Duration::from_millis(10);
        }
        sleep(start.elapsed() / 50);
    }
    start.elapsed().as_secs_f64() * 1e3
}

fn attach_and_echo_ms(world: &World, last_prompt: &str) -> [f64; 2] {
    let attach = || {
        let mut ui = world.terminal(&["attach"]);
        ui.sees(&format!("Done: {last_prompt}"));
        ui
    };
    let attach_ms = median_ms(50, attach);
    let mut ui = attach();
    let mut steps = [("x", 3), ("\x7f", 2)].into_iter().cycle();
    let echo_ms = median_ms(500, || {
        let (key, column) = steps.next().unwrap();
        ui.keys(key).until("the echo", |screen| screen.cursor_position().1 == column);
    });
    [attach_ms, echo_ms]
}

fn idle(world: &World) {
    let mut ui = world.terminal(&["attach"]);
    ui.sees("mode: ask");
    sleep(Duration::from_secs(1));
    let pid = ui.pid();
    let cpu_ms = || {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
        let stats =
            threads.map(|thread| fs::read_to_string(thread.path().join("schedstat")).unwrap());
        stats.map(|stat| stat.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e6).sum::<f64>()
    };
    let before = cpu_ms();
    sleep(Duration::from_secs(5));
    report("the UI's CPU time in 5 idle seconds", cpu_ms() - before, "ms");
    report(
        "the UI's memory, attached to the long session",
        megabytes(pid, "smaps_rollup", "Pss"),
        "MB",
    );
}
