//! What a long conversation adds to each request.

use serde_json::json;
use testkit::Plan;

use crate::measure::{Bench, median, report};

pub fn run(bench: &Bench) {
    let world = bench.world();
    world.write("page", "lorem \"ipsum\" dolor\n".repeat(1_000));
    for (kind, path) in [("anthropic", ""), ("openai-responses", "/v1")] {
        let provider = json!({"type": kind, "base_url": bench.model.url() + path});
        world.user_settings(json!({"providers": {"api": provider}, "model": "api/m"}));
        let plan = Plan::repeat(110, "bash", json!({"command": "cat page"}));
        let prompt = bench.play(&world, &["--yes"], plan);
        let turns = bench.turns_ms(&prompt);
        for range in [0..10, 100..110] {
            let megabytes = bench.model.visits(&prompt)[range.end].bytes as f64 / 1e6;
            let what = format!("{kind}: a turn that adds 20 KB to {megabytes:.1} MB");
            report(&what, median(turns[range].to_vec()), "ms");
        }
    }
}
