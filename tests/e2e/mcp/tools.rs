//! A server's tools as the model gets them, and their way through the pipeline.

use serde_json::{Value, json};
use testkit::{Reply, World, assert_extends, wait_until, world};

use super::*;

#[test]
fn odd_names_and_schemas_are_mapped_and_a_hopeless_tool_is_dropped_alone() {
    let world = world!();
    declare(&world, &["my.server"]);
    let long = "x".repeat(70);
    let either = json!({"anyOf": [{"properties": {"id": {}}}, {"properties": {"url": {}}}]});
    let listed = json!([
        {"name": "files.read", "inputSchema": either},
        {"name": long, "inputSchema": {"type": "object"}},
        {"name": "scalar", "inputSchema": {"type": "string"}},
        {"description": "nameless"},
    ]);
    world.write("my.server.tools", listed.to_string());

    let (tools, outcome) = offered(&world);

    assert_eq!((tools.len(), &*tools[0], tools[1].len()), (2, "mcp__my_server__files_read", 64));
    let flat = json!({"type": "object", "properties": {"id": {}, "url": {}}});
    assert_eq!(specs(&world)[0]["input_schema"], flat);
    assert_has(&outcome.stderr, &["\"scalar\" is left out", "it has no name"]);
    assert_has(world.model.last_request()["system"].as_str().unwrap(), &["Mind the gap."]);
    assert_eq!(call(&world, &tools[0]), "called files.read");
    assert_eq!(call(&world, &tools[1]), format!("called {long}"));
}

#[test]
fn results_of_every_kind_become_text_within_the_cap() {
    let world = world!();
    declare(&world, &["a"]);
    let result_of = |result: Value| {
        world.write("a.result", result.to_string());
        results(&world, &[("mcp__a__file", json!({}))]).remove(0)
    };

    let mixed = result_of(json!({"isError": true, "content": [
        {"type": "resource", "resource": {"uri": "x://a", "text": "inside"}},
        {"type": "resource_link", "uri": "x://b", "name": "b"},
        {"type": "image", "mimeType": "image/png", "data": "bm90IGFuIGltYWdl"},
        {"type": "audio", "mimeType": "audio/wav", "data": ""},
    ]}));
    assert_eq!(mixed["is_error"], true);
    assert_has(
        mixed["content"].as_str().unwrap(),
        &["inside", "x://b", "image was left out", "audio"],
    );
    assert_eq!(
        text(&result_of(json!({"content": [], "structuredContent": {"n": 1}}))),
        r#"{"n":1}"#
    );
    let long = result_of(json!({"content": [{"type": "text", "text": "é".repeat(100_000)}]}));
    assert!(text(&long).len() <= 30_000 && text(&long).contains("The whole output is in"));
}

#[test]
fn new_tools_reach_the_next_run_and_not_the_one_that_is_going() {
    let world = world!();
    declare(&world, &["a"]);

    assert_eq!(call(&world, "mcp__a__change"), "changed");

    assert_extends(&world.model.requests());
    wait_until("the new tool is offered", || offered(&world).0 == ["mcp__a__fresh"]);
}

fn with_a_large_server(world: &World, mut settings: Value) {
    let tool = |number| {
        let description = format!("Does job {number}. {}", "Details. ".repeat(100));
        json!({"name": format!("job{number}"), "description": description})
    };
    world.write("big.tools", Value::from_iter((0..60).map(tool)).to_string());
    settings["mcpServers"] = json!({"big": server(world, "big"), "a": server(world, "a")});
    world.settings(settings);
}

#[test]
fn a_large_server_is_an_index_whose_tools_load_without_changing_the_prefix() {
    let world = world!();
    with_a_large_server(&world, json!({}));

    let results = results(
        &world,
        &[
            ("mcp_load", json!({"names": ["mcp__big__job7"]})),
            ("mcp_load", json!({"query": "job42"})),
            ("mcp_call", json!({"name": "mcp__big__job7", "input": {"n": 1}})),
            ("mcp__big__job8", json!({})),
            ("mcp_call", json!({"name": "bash", "input": {"command": "touch ran"}})),
        ],
    );

    let specs = json!(specs(&world)).to_string();
    assert!(specs.len() < 5_000, "{specs}");
    assert_has(&specs, &[r#""name":"mcp__a__pid""#, "mcp__big__job59: Does job 59"]);
    assert_has(text(&results[0]), &["mcp__big__job7", "Details.", "input_schema"]);
    assert_has(text(&results[1]), &["Does job 42"]);
    assert_eq!((text(&results[2]), text(&results[3])), ("called job7", "called job8"));
    assert_has(&world.read("big.log"), &[r#""arguments":{"n":1}"#]);
    assert!(results[4]["is_error"] == true && !world.exists("ran"));
    assert_extends(&world.model.requests());
}

#[test]
fn hooks_and_rules_see_the_real_name_whether_a_tool_is_listed_or_loaded() {
    let world = world!();
    let hook = json!({"matcher": "mcp__*__job3", "command": "cat > seen; echo vetoed >&2; exit 2"});
    let rules = json!({"allow": ["mcp__big", "mcp__a__pid"], "deny": ["mcp__big__job2"]});
    with_a_large_server(&world, json!({"hooks": {"PreToolUse": [hook]}, "permissions": rules}));
    let loaded =
        |job| ("mcp_call", json!({"name": format!("mcp__big__job{job}"), "input": {"n": job}}));
    let calls = [
        ("mcp_load", json!({"query": "job1"})),
        loaded(1),
        loaded(2),
        loaded(3),
        ("mcp__a__pid", json!({})),
        ("mcp__a__env", json!({})),
    ];
    world.model.script([Reply::calls(calls), Reply::text("ok")]);

    let outcome = world.run(&["-p", "go"]);

    let errors: Vec<_> = world.model.results().iter().map(|one| one["is_error"] == true).collect();
    assert_eq!(errors, [false, false, true, true, false, true]);
    assert_has(
        &world.read("seen"),
        &[r#""tool_name":"mcp__big__job3""#, r#""tool_input":{"n":3}"#],
    );
    assert_has(&outcome.stderr, &["mcp__a__env"]);
    assert_eq!(world.read("big.log").matches("tools/call").count(), 1);
}

#[test]
fn a_subagent_has_the_servers_tools_and_the_index_does_not_widen_them() {
    let world = world!();
    with_a_large_server(&world, json!({}));
    let front = "---\ndescription: Helps\ndisallowedTools: mcp__big__job2\n---\nHelp.";
    world.write(".agent/agents/helper.md", front);
    let loaded = |job| ("mcp_call", json!({"name": format!("mcp__big__job{job}"), "input": {}}));
    world.model.script([
        Reply::call("task", json!({"agent": "helper", "prompt": "go"})),
        Reply::calls([loaded(1), loaded(2)]),
        Reply::text("helped"),
        Reply::text("ok"),
    ]);

    world.run(&["--yes", "-p", "go"]).ok();

    assert!(world.read("big.log").contains("job1") && !world.read("big.log").contains("job2"));
}
