//! Permissions, trust and the sandbox.

mod approvals;
mod rules;
#[cfg(target_os = "linux")]
mod sandbox;
mod trust;

use serde_json::Value;
use testkit::{Outcome, Reply, World, last_results};

/// Runs `agent -p` with `flags` through one reply of calls, and returns their results.
#[track_caller]
fn play(world: &World, flags: &[&str], calls: Reply) -> (Vec<Value>, Outcome) {
    world.model.script([calls, Reply::text("done")]);
    let outcome = world.run(&[flags, &["-p", "go"]].concat());
    assert_eq!(outcome.ok(), "done\n");
    (last_results(&world.model.last_request()), outcome)
}

fn content(result: &Value) -> &str {
    result["content"].as_str().unwrap()
}

/// The first line of `agent check`.
#[track_caller]
fn check(world: &World, arguments: &[&str]) -> String {
    world.run(&[&["check"], arguments].concat()).ok().lines().next().unwrap().to_owned()
}

#[track_caller]
fn assert_runs(world: &World) {
    world.model.script([Reply::text("done")]);
    assert_eq!(world.run(&["-p", "go"]).ok(), "done\n");
}

#[track_caller]
fn assert_needs_trust(world: &World) {
    world.run(&["-p", "go"]).fails(1, "agent trust");
}
