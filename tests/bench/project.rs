//! A project as a team has it: a cloned repository, a full `.claude/`, and a long session.

use serde_json::json;
use testkit::{Plan, World};

use crate::measure::{Bench, succeed};

pub struct Project {
    pub world: World,
    pub session: String,
}

impl Project {
    /// For each unit of `scale`: 5,000 files, 500 turns, 50 each of skills, commands, agents and
    /// permission rules, and 10 each of hooks and files of rules.
    pub fn new(bench: &Bench, scale: usize) -> Self {
        let world = bench.world();
        for index in 0..5_000 * scale {
            world.write(
                format!("src/part{}/file{index}.rs", index / 50),
                format!("fn f{index}() {{}}\n"),
            );
        }
        write_claude_folder(&world, scale);
        let git = "git init -q && git remote add origin ../elsewhere && git add . && \
                   git -c user.name=Bench -c user.email=bench@example.com commit -qm start";
        succeed(world.program("/bin/sh").args(["-c", git]));
        succeed(&mut world.command(&["trust"]));
        let plan = Plan::repeat(500 * scale, "bash", json!({"command": "echo hi"}));
        bench.play(&world, &["--yes"], plan);
        let session = world.last_session();
        // A search brings the index up to date, which the daemon would do in the middle of a timing.
        succeed(&mut world.command(&["sessions", "--search", "job"]));
        Self { world, session }
    }
}

fn write_claude_folder(world: &World, scale: usize) {
    let prose = |lines| "A line of instructions, about as long as most are.\n".repeat(lines);
    for index in 0..50 * scale {
        let description = format!("Does job {index}. {}", "Use it when that is asked. ".repeat(6));
        let file = |extra| format!("---\ndescription: {description}\n{extra}\n---\n{}", prose(100));
        world.write(format!(".claude/skills/skill{index}/SKILL.md"), file("license: MIT"));
        world.write(format!(".claude/commands/job{index}.md"), file("allowed-tools: Bash(ls *)"));
        world.write(format!(".claude/agents/agent{index}.md"), file("tools: Read, Grep"));
    }
    for index in 0..10 * scale {
        world.write(format!(".claude/rules/rule{index}.md"), prose(20));
    }
    world.write("CLAUDE.md", prose(200));
    let rules = |form: &str| {
        Vec::from_iter((0..25 * scale).map(|index| form.replace('#', &index.to_string())))
    };
    let hook = |index| {
        let command = format!("sh .claude/hooks/check{index}.sh");
        json!({"matcher": "Edit|Write", "hooks": [{"type": "command", "command": command}]})
    };
    let settings = json!({
        "permissions": {"allow": rules("Bash(make job# *)"), "deny": rules("Read(secrets#/**)")},
        "hooks": {"PostToolUse": Vec::from_iter((0..10 * scale).map(hook))},
    });
    world.write(".claude/settings.json", format!("{settings:#}"));
}
