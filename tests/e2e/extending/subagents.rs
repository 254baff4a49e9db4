//! The `task` tool.

use std::sync::Barrier;

use serde_json::json;
use testkit::{is_alive, last_results, wait_until, world};

use super::*;

fn task(agent: &str, prompt: &str) -> (&'static str, Value) {
    ("task", json!({"agent": agent, "prompt": prompt}))
}

fn tools(request: &Value) -> Vec<&str> {
    request["tools"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect()
}

#[test]
fn a_subagent_starts_afresh_and_only_its_answer_returns() {
    let world = world!();
    world.write(".agent/agents/reviewer.md", described("Finds bugs", "You review code."));
    world.write("AGENTS.md", "House rules.");
    let log = |event| json!([{"command": format!("echo {event} >> log")}]);
    let hooks = ["UserPromptSubmit", "PreToolUse", "Stop"].map(|event| (event.into(), log(event)));
    world.settings(json!({"hooks": serde_json::Map::from_iter(hooks)}));
    world.model.script([
        Reply::calls([task("reviewer", "/look here"), task("nobody", "x")]),
        Reply::bash("echo inner"),
        Reply::text("no bugs"),
        Reply::text("ok"),
    ]);

    let end = world.run(&["--yes", "-p", "go", "--output-format", "json"]).json();

    let [parent, child, _, last] = &world.model.requests()[..] else { panic!() };
    assert_has(system(parent), &["- reviewer: Finds bugs", "- general-purpose: "]);
    assert_lacks(system(parent), &["You review code."]);
    assert!(system(child).starts_with("You review code.\n\nWorking directory: "));
    assert_has(system(child), &["House rules."]);
    assert_eq!(
        child["messages"],
        json!([{"role": "user", "content": [{"type": "text", "text": "/look here"}]}])
    );
    assert_eq!((&child["tools"], &child["model"]), (&parent["tools"], &parent["model"]));
    assert_eq!(contents(&world)[0], "no bugs");
    assert_has(&contents(&world)[1], &["unknown agent", "reviewer"]);
    assert_lacks(&last.to_string(), &["inner"]);
    assert_eq!((&end["turns"], &end["usage"]["input_tokens"]), (&json!(4), &json!(40)));
    assert_eq!(world.read("log"), format!("UserPromptSubmit\n{}Stop\n", "PreToolUse\n".repeat(3)));
}

#[test]
fn subagents_run_side_by_side_and_clients_see_them() {
    let world = world!();
    world.model.script([Reply::calls(["a", "b", "c"].map(|it| task("general-purpose", it)))]);
    let all_asking = Barrier::new(3);
    world.model.respond(move |request| {
        if last_results(request).is_empty() {
            all_asking.wait();
        }
        Reply::text(&format!("did {}", last_text(request)))
    });

    let events = world.stream("go").finish().events();

    assert_eq!(contents(&world), ["did a", "did b", "did c"]);
    let ends = events.iter().map(|it| &it["event"]).filter(|it| it["type"] == "run_finished");
    assert_eq!(ends.map(|end| &end["turns"]).collect::<Vec<_>>(), [1, 1, 1]);
}

#[test]
fn cancelling_the_parent_cancels_its_subagents() {
    let world = world!();
    world.model.script([
        Reply::calls([task("general-purpose", "wait")]),
        Reply::bash("echo $$ > pid; exec sleep 300"),
    ]);
    let run = world.stream("go");
    let pid = world.pid_in("pid");

    world.run(&["cancel", &world.last_session()]).ok();

    assert_eq!(run.finish().code, Some(130));
    wait_until("the subagent's tool has died", || !is_alive(pid));
}

#[test]
fn nesting_ends_at_three_and_every_call_counts_toward_the_cap() {
    let world = world!();
    world.model.respond(|request| match last_results(request).first() {
        None => Reply::calls([task("general-purpose", "deeper")]),
        Some(result) => Reply::text(result["content"].as_str().unwrap()),
    });

    let end = world.run(&["--yes", "-p", "go", "--output-format", "json"]).json();

    assert_has(end["result"].as_str().unwrap(), &["3 deep at most"]);
    assert_eq!(end["turns"], 8);
    world.run(&["--yes", "-p", "go", "--max-turns", "3"]).fails(1, "--max-turns");
    assert_eq!(world.model.requests().len(), 8 + 3);
}

#[test]
fn an_agents_tools_restrict_it_and_whatever_it_starts() {
    let world = world!();
    let agent = |keys: &str| {
        format!("---\ndescription: Use it. Example: x\nuser: \"y\"\n{keys}\n---\nBody")
    };
    let cases: [(&str, &[&str]); 5] = [
        ("tools: Read, Grep, WebFetch", &["read", "grep"]),
        ("tools: codebase, runCommands", &[]),
        ("tools: []", &[]),
        (
            "tools: *\ndisallowedTools: Bash, Write, Task",
            &["read", "edit", "glob", "grep", "skill"],
        ),
        ("tools: Read, Edit\npermissionMode: plan", &["read"]),
    ];
    for (keys, expected) in cases {
        world.write(".claude/agents/team/a.md", agent(keys));
        let calls = [Reply::calls([task("a", "x")]), Reply::bash("touch ran"), Reply::text("no")];
        world.model.script(calls.into_iter().chain([Reply::text("ok")]));
        world.run(&["--yes", "-p", "go"]).ok();
        assert_eq!(tools(world.model.requests().iter().nth_back(1).unwrap()), expected, "{keys}");
    }
    assert!(!world.exists("ran"));

    world.write(".claude/agents/team/a.md", agent("tools: Read, Task"));
    world
        .model
        .script([Reply::calls([task("a", "x")]), Reply::calls([task("general-purpose", "y")])]);
    world.model.respond(|_| Reply::text("ok"));
    world.run(&["--yes", "-p", "go"]).ok();
    assert_eq!(tools(world.model.requests().iter().nth_back(2).unwrap()), ["read", "task"]);
}

#[test]
fn an_agents_model_is_mapped_or_inherited_and_no_tool_sees_its_key() {
    let world = world!();
    let other =
        json!({"type": "command", "command": world.model.command(), "api_key_env": "OTHER_KEY"});
    world.settings(
        json!({"providers": {"other": other}, "model_aliases": {"haiku": "other/small"}}),
    );
    for (name, model) in [("a", "Haiku"), ("b", "sonnet"), ("c", "mock/big"), ("d", "gone/x")] {
        world.write(format!(".claude/agents/{name}.md"), format!("---\nmodel: {model}\n---\nBody"));
    }
    let mut calls = ["a", "b", "c", "d"].map(|name| task(name, "x")).to_vec();
    calls.push(("bash", json!({"command": "echo key=$OTHER_KEY"})));
    world.model.script([Reply::calls(calls)]);
    world.model.respond(|request| Reply::text(request["model"].as_str().unwrap()));

    let outcome = world.shell("OTHER_KEY=secret \"$AGENT\" --yes -p go");

    assert_eq!(contents(&world), ["small", "m", "big", "m", "key=\n"]);
    assert_has(&outcome.stderr, &["d.md: using mock/m instead"]);
}

#[test]
fn an_agent_named_under_claude_codes_key_is_not_swapped_for_the_default() {
    let world = world!();
    world.write(".claude/agents/reader.md", described("Reads\ntools: Read", "x"));
    let call = ("task", json!({"subagent_type": "reader", "prompt": "look"}));

    play(&world, &["--yes"], Reply::calls([call])).ok();

    assert_has(&contents(&world)[0], &["name the agent in \"agent\""]);
}
