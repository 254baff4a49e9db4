//! What warm MCP servers add to a run.

use serde_json::json;
use testkit::{Plan, interop};

use crate::measure::{Bench, report, report_against, time_ms};

pub fn run(bench: &Bench) {
    let server = |name| interop(&format!("node_modules/.bin/mcp-server-{name}"));
    let (Some(everything), Some(filesystem)) = (server("everything"), server("filesystem")) else {
        return;
    };
    let (bare, world) = (bench.world(), bench.world());
    world.settings(json!({"mcpServers": {
        "everything": {"command": everything},
        "project": {"command": filesystem, "args": [world.project]},
        "home": {"command": filesystem, "args": [world.home]},
    }}));
    report(
        "first run, three Node servers",
        time_ms(|| bench.play(&world, &[], Plan::default())),
        "ms",
    );
    assert_eq!(world.run(&["mcp", "list"]).ok().matches(": ready").count(), 3);

    let bare_ms = bench.one_shot_ms(&bare, &[]);
    report("one-shot, no server", bare_ms, "ms");
    report_against("one-shot, three warm servers", bench.one_shot_ms(&world, &[]), "none", bare_ms);
    let echo = Plan::repeat(200, "mcp__everything__echo", json!({"message": "hi"}));
    report("a turn with an MCP call", bench.turn_ms(&world, &["--yes"], echo), "ms");
}
