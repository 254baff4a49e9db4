//! What permission checks and the sandbox add to a run.

use serde_json::json;
use testkit::Plan;

use crate::measure::{Bench, report, report_against};

const TURNS: usize = 300;

pub fn run(bench: &Bench) {
    let world = bench.world();
    let allow = (0..50).map(|number| format!("bash(tool{number} *)")).chain(["bash(: *)".into()]);
    let deny = ["bash(rm *)", "bash(git push *)", "read(*.pem)", "read(secrets/**)"];
    world.settings(json!({"allow": allow.collect::<Vec<_>>(), "deny": deny}));
    world.write("a.txt", "a\n");
    world.write(world.home.join(".ssh/id"), "");
    let turn = |mode, tool, input| {
        bench.turn_ms(&world, &["--mode", mode], Plan::repeat(TURNS, tool, input))
    };

    let unchecked = bench.one_shot_ms(&world, &["--yes"]);
    report_against("one-shot with 55 rules", bench.one_shot_ms(&world, &[]), "--yes", unchecked);
    for (tool, input) in
        [("read", json!({"file_path": "a.txt"})), ("bash", json!({"command": ": a && : b"}))]
    {
        let (unchecked, checked) = (turn("yes", tool, input.clone()), turn("ask", tool, input));
        report_against(&format!("a turn of {tool} with 55 rules"), checked, "--yes", unchecked);
    }
    let [plain, sandboxed] =
        ["ask", "auto"].map(|mode| turn(mode, "bash", json!({"command": ":"})));
    report("a turn of bash in the sandbox", sandboxed, "ms");
    report_against(
        "a sandboxed command",
        sandboxed - plain + bench.shell_ms,
        "sh -c",
        bench.shell_ms,
    );
}
