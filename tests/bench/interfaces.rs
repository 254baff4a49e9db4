//! Each command, each API method and the UI, in a project and in one ten times its size.

use std::{collections::BTreeSet, process::Stdio};

use serde_json::{Value, json};
use testkit::{Plan, Rpc};

use crate::{
    measure::{Bench, median, median_ms, report, succeed, time_ms},
    project::Project,
};

const RUNS: usize = 7;
/// `ID` is the long session.
const COMMANDS: &[&str] = &[
    "config",
    "doctor",
    "init",
    "models --offline",
    "check bash make",
    "check read src/part1/file50.rs",
    "trust --show",
    "mcp list",
    "completions bash",
    "daemon status",
    "daemon logs",
    "proxy",
    "acp",
    "sessions",
    "sessions --search hi",
    "show ID",
    "attach ID",
    "cancel ID",
    "fork ID",
    "rewind ID",
    "send ID hello && attach ID",
    "rm --older-than 30d",
    "mcp add db true && mcp remove db",
    "daemon stop && daemon start",
];

type Timings = Vec<(String, f64)>;

pub fn run(bench: &Bench) {
    let [small, large] = [1, 10].map(|scale| {
        let project = Project::new(bench, scale);
        [ui(&project), runs(bench, &project), methods(bench, &project), commands(&project)].concat()
    });
    for ((what, small), (_, large)) in small.into_iter().zip(large) {
        report(
            &what,
            small,
            &format!("ms; {large:8.2} at ten times the size ({:.1} x)", large / small),
        );
    }
}

fn runs(bench: &Bench, Project { world, session }: &Project) -> Timings {
    let play =
        |flags: &[&str], plan: &Plan| median_ms(RUNS, || bench.play(world, flags, plan.clone()));
    let call = |tool, input| Plan::repeat(1, tool, input);
    let bash = call("bash", json!({"command": "make job1 || true"}));
    let command = || {
        let prompt = format!("/job1 {}", bench.model.prompt(Plan::default()));
        succeed(&mut world.command(&["-p", &prompt]));
    };
    let task = call("task", json!({"agent": "agent1", "prompt": "Look around."}));
    let timings = [
        ("-p", play(&[], &Plan::default())),
        ("-p /command", median_ms(RUNS, command)),
        ("-p --resume ID", play(&["--resume", session], &Plan::default())),
        ("-p with a read", play(&[], &call("read", json!({"file_path": "src/part1/file50.rs"})))),
        ("-p with a grep", play(&[], &call("grep", json!({"pattern": "f4711"})))),
        ("-p with a skill", play(&[], &call("skill", json!({"name": "skill1"})))),
        ("-p with a subagent", play(&[], &task)),
        ("-p with a sandboxed command", play(&["--mode", "auto"], &bash)),
    ];
    timings.map(|(what, ms)| (format!("agent {what}"), ms)).into()
}

fn commands(Project { world, session }: &Project) -> Timings {
    let time = |line: &&str| {
        let line_with_id = line.replace("ID", session);
        let run = |words: &str| {
            succeed(world.command(&Vec::from_iter(words.split(' '))).stderr(Stdio::null()))
        };
        (format!("agent {line}"), median_ms(RUNS, || line_with_id.split(" && ").for_each(run)))
    };
    COMMANDS.iter().map(time).collect()
}

fn ui(Project { world, session }: &Project) -> Timings {
    let time = |arguments: &[&str], keys: &str, text: &str| {
        median_ms(RUNS, || {
            let mut ui = world.terminal(arguments);
            ui.sees("mode: ask").keys(keys).sees(text);
            ui
        })
    };
    let timings = [
        ("knows its model", time(&[], "", "http/m")),
        ("completes a /command", time(&[], "/job1", "Does job 1.")),
        ("completes an @file", time(&[], "@file4711", "file4711.rs")),
        ("attaches", time(&["attach", session], "", "Done: ")),
    ];
    timings.map(|(what, ms)| (format!("the UI starts and {what}"), ms)).into()
}

/// Calls, and keeps the time of each.
struct Stopwatch {
    rpc: Rpc,
    samples: Timings,
}

impl Stopwatch {
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.until(method, params, None)
    }

    /// With the wait for the `event` that ends its work.
    fn until(&mut self, method: &str, params: Value, event: Option<&str>) -> Value {
        let mut reply = Value::Null;
        let ms = time_ms(|| {
            reply = self.rpc.call(method, params);
            event.map(|event| self.rpc.event(event))
        });
        self.samples.push((method.to_owned(), ms));
        reply
    }
}

fn methods(bench: &Bench, project: &Project) -> Timings {
    let mut watch = Stopwatch { rpc: project.world.rpc(), samples: Vec::new() };
    for _ in 0..RUNS {
        call_project_methods(&mut watch, project);
        call_session_methods(&mut watch, bench, project);
    }
    let timed: BTreeSet<&str> = watch.samples.iter().map(|(method, _)| &**method).collect();
    for method in watch.rpc.call("rpc.discover", json!({}))["methods"].as_array().unwrap() {
        let name = method["name"].as_str().unwrap();
        assert!(timed.contains(name) || ["daemon.stop", "session.event"].contains(&name), "{name}");
    }
    let median_of = |method: &str| {
        let samples = watch.samples.iter().filter(|(name, _)| name == method);
        (method.to_owned(), median(samples.map(|(_, ms)| *ms).collect()))
    };
    timed.into_iter().map(median_of).collect()
}

fn call_project_methods(watch: &mut Stopwatch, Project { world, .. }: &Project) {
    let server = json!({"command": "true"});
    let params = json!({"cwd": world.project, "tool": "read", "name": "db", "server": server});
    let methods = "daemon.hello rpc.discover model.list permission.check project.config \
                   project.trust project.init mcp.list mcp.add mcp.remove session.list session.create";
    for method in methods.split(' ') {
        watch.call(method, params.clone());
    }
    watch.call("session.prune", json!({"older_than_ms": 86_400_000}));
}

/// On a copy of the long session.
fn call_session_methods(watch: &mut Stopwatch, bench: &Bench, project: &Project) {
    let copy = watch.call("session.fork", json!({"session_id": project.session}));
    let with = |mut params: Value| {
        params["session_id"] = copy["session_id"].clone();
        params
    };
    for method in ["session.get", "session.total", "session.cancel"] {
        watch.call(method, copy.clone());
    }
    let subscription = watch.until("session.subscribe", copy.clone(), Some("caught_up"));
    let text = bench.model.prompt(Plan::repeat(1, "bash", json!({"command": "true"})));
    watch.until("session.prompt", with(json!({"text": text})), Some("assistant_message"));
    let question = watch.rpc.event("approval_requested")["approval_id"].take();
    let answer = with(json!({"approval_id": question, "decision": "allow"}));
    watch.until("approval.answer", answer, Some("run_finished"));
    watch.until("session.shell", with(json!({"command": ":"})), Some("run_finished"));
    watch.until("session.compact", copy.clone(), Some("run_finished"));
    watch.call("session.unsubscribe", json!({"subscription": subscription}));
    let rewound = watch.call("session.rewind", copy.clone());
    watch.call("session.remove", rewound);
    watch.call("session.remove", copy);
}
