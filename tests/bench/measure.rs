//! Timing, weighing and printing, for every area.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    path::Path,
    process::{Command, Stdio},
    time::Instant,
};

use testkit::{Plan, PlannedModel, World};

pub struct Bench {
    pub model: PlannedModel,
    /// The floors, in milliseconds.
    pub true_ms: f64,
    pub shell_ms: f64,
}

impl Bench {
    pub fn start() -> Self {
        let model = PlannedModel::start();
        let floor = |program: &str, arguments: &[&str]| {
            median_ms(300, || succeed(Command::new(program).env_clear().args(arguments)))
        };
        let (true_ms, shell_ms) = (floor("/bin/true", &[]), floor("/bin/sh", &["-c", ":"]));
        report("floor: /bin/true", true_ms, "ms");
        report("floor: sh -c :", shell_ms, "ms");
        let mut stream = connect(&model);
        report(
            "floor: a round trip to the mock",
            median_ms(300, || post(&mut stream, b"{}")),
            "ms",
        );
        Self { model, true_ms, shell_ms }
    }

    /// An empty project whose default model is `self.model`, with the daemon up.
    pub fn world(&self) -> World {
        let world = testkit::world!();
        world.use_http(&self.model);
        self.play(&world, &[], Plan::default());
        world
    }

    /// Runs `agent -p` with `flags` through `plan`, checks its answer, and returns its prompt.
    pub fn play(&self, world: &World, flags: &[&str], plan: Plan) -> String {
        let prompt = self.model.prompt(plan);
        let output = world.command(flags).args(["--max-turns", "100000", "-p", &prompt]).output();
        let output = output.unwrap();
        let has_answer =
            String::from_utf8_lossy(&output.stdout).contains(&format!("Done: {prompt}"));
        assert!(
            output.status.success() && has_answer,
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        prompt
    }

    /// The median time of a whole `agent -p` that calls no tool.
    pub fn one_shot_ms(&self, world: &World, flags: &[&str]) -> f64 {
        median_ms(100, || self.play(world, flags, Plan::default()))
    }

    /// The median time from a reply leaving the mock to the next request reaching it.
    pub fn turn_ms(&self, world: &World, flags: &[&str], plan: Plan) -> f64 {
        median(self.turns_ms(&self.play(world, flags, plan)))
    }

    pub fn turns_ms(&self, prompt: &str) -> Vec<f64> {
        let visits = self.model.visits(prompt);
        visits
            .windows(2)
            .map(|pair| (pair[1].received - pair[0].replied).as_secs_f64() * 1e3)
            .collect()
    }
}

pub fn report(what: &str, value: f64, unit: &str) {
    println!("  {what:<58}{value:>10.2} {unit}");
}

/// A time, and how many times `base_ms` it is.
pub fn report_against(what: &str, ms: f64, base: &str, base_ms: f64) {
    report(what, ms, &format!("ms  {:6.2} x {base}", ms / base_ms));
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// What `action` returns, such as a UI, is dropped after the timing.
pub fn time_ms<T>(action: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    let _kept = action();
    start.elapsed().as_secs_f64() * 1e3
}

pub fn median_ms<T>(runs: usize, mut action: impl FnMut() -> T) -> f64 {
    median((0..runs).map(|_| time_ms(&mut action)).collect())
}

#[track_caller]
pub fn succeed(command: &mut Command) {
    assert!(command.stdout(Stdio::null()).status().unwrap().success(), "{command:?}");
}

/// A line of `/proc/PID/FILE` that counts kilobytes, in megabytes.
pub fn megabytes(pid: u32, file: &str, field: &str) -> f64 {
    let text = fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let line = text.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    let kilobytes = line.and_then(|line| line.split_whitespace().next()?.parse().ok());
    kilobytes.unwrap_or(0.0) * 1024.0 / 1e6
}

/// The proportional set size of all of a world's processes.
pub fn memory_mb(world: &World) -> f64 {
    world.processes().into_iter().map(|pid| megabytes(pid, "smaps_rollup", "Pss")).sum()
}

/// The size of a file, or of all that a folder holds.
pub fn size_mb(path: &Path) -> f64 {
    match path.symlink_metadata() {
        Ok(folder) if folder.is_dir() => {
            path.read_dir().unwrap().flatten().map(|e| size_mb(&e.path())).sum()
        }
        file => file.map_or(0.0, |file| file.len() as f64 / 1e6),
    }
}

pub fn connect(model: &PlannedModel) -> TcpStream {
    let stream = TcpStream::connect(model.url().trim_start_matches("http://")).unwrap();
    stream.set_nodelay(true).unwrap();
    stream
}

pub fn post(stream: &mut TcpStream, body: &[u8]) {
    let head = format!("POST /v1/messages HTTP/1.1\r\ncontent-length: {}\r\n\r\n", body.len());
    stream.write_all(head.as_bytes()).and_then(|()| stream.write_all(body)).unwrap();
    assert!(stream.read(&mut [0; 4096]).unwrap() > 0);
}
