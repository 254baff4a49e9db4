//! What MCP servers add to a run.

use serde_json::json;
use testkit::{Plan, interop};

use crate::measure::{Bench, median, report, report_against, time_ms};

const COLD_STARTS: usize = 5;

pub fn run(bench: &Bench) {
    let (bare, stalled) = (bench.world(), bench.world());
    let bare_ms = bench.one_shot_ms(&bare, &[]);
    report("one-shot, no server", bare_ms, "ms");
    stalled.settings(json!({"mcpServers": {"mute": {"command": "sleep", "args": ["600"]}}}));
    bench.play(&stalled, &[], Plan::default());
    report_against(
        "one-shot, a server known to hang",
        bench.one_shot_ms(&stalled, &[]),
        "none",
        bare_ms,
    );
    with_node_servers(bench, bare_ms);
}

fn with_node_servers(bench: &Bench, bare_ms: f64) {
    let server = |name| interop(&format!("node_modules/.bin/mcp-server-{name}"));
    let (Some(everything), Some(filesystem)) = (server("everything"), server("filesystem")) else {
        return;
    };
    let world = bench.world();
    world.settings(json!({"mcpServers": {
        "everything": {"command": everything},
        "project": {"command": filesystem, "args": [world.project]},
        "home": {"command": filesystem, "args": [world.home]},
    }}));
    let run_ms = || time_ms(|| bench.play(&world, &[], Plan::default()));
    let from_cold = |_| {
        world.run(&["daemon", "stop"]).ok();
        (run_ms(), run_ms())
    };
    let (first_ms, second_ms) = (0..COLD_STARTS).map(from_cold).unzip();
    assert_eq!(world.run(&["mcp", "list"]).ok().matches(": ready").count(), 3);

    report("three Node servers, the first run", median(first_ms), "ms");
    report_against("three Node servers, the second run", median(second_ms), "none", bare_ms);
    report_against(
        "three Node servers, later runs",
        bench.one_shot_ms(&world, &[]),
        "none",
        bare_ms,
    );
    let echo = Plan::repeat(200, "mcp__everything__echo", json!({"message": "hi"}));
    report("a turn with an MCP call", bench.turn_ms(&world, &["--yes"], echo), "ms");
}
