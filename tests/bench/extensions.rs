//! What skills and hooks add to a run.

use serde_json::{Value, json};
use testkit::Plan;

use crate::measure::{Bench, report, report_against};

const SKILLS: usize = 1_000;
const CALLS: usize = 200;

pub fn run(bench: &Bench) {
    let world = bench.world();
    let bare_ms = bench.one_shot_ms(&world, &[]);
    report("one-shot, no extensions", bare_ms, "ms");

    let body = "A line of the skill's instructions, as long as most are.\n".repeat(150);
    for index in 0..SKILLS {
        let description =
            format!("Does job {index}. {}", "Use it when that is asked for. ".repeat(6));
        let text = format!("---\nname: job-{index}\ndescription: {description}\n---\n{body}");
        world.write(format!(".agent/skills/job-{index}/SKILL.md"), text);
    }
    let added_ms = bench.one_shot_ms(&world, &[]) - bare_ms;
    report_against("added by 1,000 skills", added_ms, "/bin/true", bench.true_ms);

    let world = bench.world();
    world.write("file", "text\n");
    let turn_ms = |hooks: Value| {
        world.settings(json!({"hooks": {"PreToolUse": hooks}}));
        let plan = Plan::repeat(CALLS, "read", json!({"file_path": "file"}));
        bench.turn_ms(&world, &["--yes"], plan)
    };
    let bare_ms = turn_ms(json!([]));
    let forms = [
        ("added by a hook", json!([{"matcher": "read", "command": ":"}])),
        ("added by a nested hook", json!([{"matcher": "Read", "hooks": [{"command": ":"}]}])),
        (
            "added by a nested hook that needs bash",
            json!([{"matcher": "Read", "hooks": [{"command": "[[ a ]]"}]}]),
        ),
    ];
    for (what, hooks) in forms {
        report_against(what, turn_ms(hooks) - bare_ms, "sh -c", bench.shell_ms);
    }
}
