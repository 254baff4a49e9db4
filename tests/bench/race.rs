//! The headline figures, beside those of the peers. A run counts only if it did all its work.

use std::{
    fs,
    process::{Child, Stdio},
    sync::{Arc, Barrier},
};

use testkit::{Plan, World};

use crate::{
    measure::{Bench, connect, median, memory_mb, post, report, size_mb, time_ms},
    peers::{Subject, subjects},
};

const ROUNDS: usize = 5;
const LONG: &str = "200 turns that grow to 2 MB";

type Scenario = (&'static str, &'static str, fn(&Race) -> f64);

const SCENARIOS: &[Scenario] = &[
    ("one-shot", "ms", |race| race.wall_ms(1, 0, "")),
    ("one turn with a shell call", "ms", |race| median(race.bench.turns_ms(&race.play_one(50)))),
    (LONG, "ms", |race| race.wall_ms(1, 200, "; cat payload")),
    ("16 runs of 5 turns at once", "ms", |race| race.wall_ms(16, 5, "")),
    ("memory of 16 runs", "MB", |race| race.memory_mb(16)),
    ("memory of one run", "MB", |race| race.memory_mb(1)),
    ("system prompt and tools", "bytes", |race| {
        let request = race.bench.model.first_request(&race.play_one(1));
        let parts =
            ["system", "instructions", "tools"].into_iter().filter_map(|key| request.get(key));
        let items = request["input"].as_array().into_iter().flatten();
        let parts = parts.chain(items.filter(|item| item["role"] == "developer"));
        parts.map(|part| part.to_string().len() as f64).sum()
    }),
    ("installed size", "MB", |race| {
        race.subject.installed.iter().map(|path| size_mb(&path.canonicalize().unwrap())).sum()
    }),
];

pub fn run(bench: &Bench) {
    let subjects = subjects(&bench.model);
    for subject in &subjects {
        subject
            .world
            .write("payload", format!("{}\n", "lorem ipsum ".repeat(8) + "sit").repeat(100));
        sample(bench, subject, SCENARIOS[0].2);
    }
    for (what, unit, scenario) in SCENARIOS {
        let rounds = if matches!(*unit, "bytes" | "MB") { 1 } else { ROUNDS };
        let mut samples = vec![Vec::new(); subjects.len()];
        let mut floors = Vec::new();
        for _ in 0..rounds {
            floors.extend((*what == LONG).then(|| bare_loop_ms(bench, &subjects[0].world)));
            for (samples, subject) in samples.iter_mut().zip(&subjects) {
                samples.push(sample(bench, subject, *scenario));
            }
        }
        if !floors.is_empty() {
            report(&format!("{what}: the floor"), median(floors), unit);
        }
        let medians: Vec<_> = subjects.iter().zip(samples.into_iter().map(median)).collect();
        let peers = medians.iter().filter(|(subject, _)| subject.is_peer());
        let best = peers.map(|(_, value)| *value).reduce(f64::min);
        for (subject, value) in medians {
            let lead = best.filter(|_| !subject.is_peer()).map(|best| best / value);
            let lead = lead.map(|lead| format!("  {lead:.1} x better than the best peer"));
            report(
                &format!("{what}: {}", subject.name),
                value,
                &format!("{unit}{}", lead.unwrap_or_default()),
            );
        }
    }
}

/// What no agent can avoid: running the same commands, and sending all their output each time.
fn bare_loop_ms(bench: &Bench, world: &World) -> f64 {
    let (mut stream, mut body) = (connect(&bench.model), br#""tools":[{"#.to_vec());
    time_ms(|| {
        for step in 0..200 {
            let script = format!("echo {step} >> ran; cat payload");
            body.extend(
                world
                    .program("/bin/sh")
                    .args(["-c", &script])
                    .stderr(Stdio::null())
                    .output()
                    .unwrap()
                    .stdout,
            );
            post(&mut stream, &body);
        }
    })
}

/// One measurement, on freshly started processes.
fn sample(bench: &Bench, subject: &Subject, scenario: fn(&Race) -> f64) -> f64 {
    let race = Race { bench, subject };
    let _server = subject.start_server();
    if subject.is_warm {
        race.play_one(1);
    }
    let value = scenario(&race);
    subject.stop();
    value
}

struct Race<'a> {
    bench: &'a Bench,
    subject: &'a Subject,
}

/// A run that is going: its prompt, its process and the number of commands that it must run.
struct Entry(String, Child, usize);

impl Race<'_> {
    fn start(&self, index: usize, turns: usize, extra: &str, hold: Option<Arc<Barrier>>) -> Entry {
        let call = |step| self.subject.shell_call(&format!("echo {step} >> ran-{index}{extra}"));
        let plan = Plan { calls: (0..turns).map(call).collect(), hold, ..Plan::default() };
        let prompt = self.bench.model.prompt(plan);
        let child =
            self.subject.command(&prompt).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        Entry(prompt, child.unwrap(), turns)
    }

    fn finish(&self, index: usize, Entry(prompt, child, turns): Entry) -> String {
        let output = child.wait_with_output().unwrap();
        let record = self.subject.world.project.join(format!("ran-{index}"));
        let ran = fs::read_to_string(&record).unwrap_or_default();
        let _ = fs::remove_file(record);
        let is_valid = output.status.success()
            && String::from_utf8_lossy(&output.stdout).contains(&format!("Done: {prompt}"))
            && ran == (0..turns).map(|step| format!("{step}\n")).collect::<String>();
        assert!(is_valid, "{} did not do the work: {output:?}", self.subject.name);
        prompt
    }

    fn play_one(&self, turns: usize) -> String {
        self.finish(0, self.start(0, turns, "", None))
    }

    fn finish_all(&self, entries: Vec<Entry>) {
        entries.into_iter().enumerate().for_each(|(index, entry)| drop(self.finish(index, entry)));
    }

    fn wall_ms(&self, runs: usize, turns: usize, extra: &str) -> f64 {
        time_ms(|| {
            self.finish_all((0..runs).map(|index| self.start(index, turns, extra, None)).collect())
        })
    }

    /// Measured while all the runs wait for their last reply.
    fn memory_mb(&self, runs: usize) -> f64 {
        let hold = Arc::new(Barrier::new(runs + 1));
        let entries = (0..runs).map(|index| self.start(index, 5, "", Some(hold.clone()))).collect();
        hold.wait();
        let memory = memory_mb(&self.subject.world);
        hold.wait();
        self.finish_all(entries);
        memory
    }
}
