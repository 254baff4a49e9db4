//! Where servers are declared, which declaration wins, and whose need trust.

use serde_json::json;
use testkit::world;

use super::*;

#[test]
fn mcp_json_works_as_people_save_it() {
    let world = world!();
    let entry = server(&world, "${NAME:-fallback}");
    let wrapped = format!("\u{feff}// servers\r\n{{\"mcpServers\": {{\"a\": {entry},}}}}\r\n");

    for text in [wrapped, json!({"a": entry}).to_string()] {
        world.write(".mcp.json", text);
        assert_eq!(call(&world, "mcp__a__pid"), pids(&world, "fallback")[0].to_string());
    }

    world.write(".mcp.json", "{\n\"mcpServers\": oops}");
    world.run(&["-p", "hi"]).fails(1, ".mcp.json:2");
}

#[test]
fn higher_layers_replace_adjust_or_disable_a_server() {
    let world = world!();
    let mut users = server(&world, "users");
    users["env"] = json!({"SECRET": "of the user"});
    world.user_settings(json!({"mcpServers": {"a": users, "off": server(&world, "off")}}));
    let shared = json!({"a": server(&world, "shared"), "listed": server(&world, "listed")});
    world.write(".mcp.json", json!({"mcpServers": shared}).to_string());
    world.write(".claude/settings.json", r#"{"disabledMcpjsonServers": ["listed"]}"#);
    let local = json!({"a": {"env": {"ADDED": "yes"}}, "off": {"disabled": true}});
    world.write(".agent/settings.local.json", json!({"mcpServers": local}).to_string());

    let environment = call(&world, "mcp__a__env");

    assert!(environment.contains("ADDED=yes") && !environment.contains("SECRET"), "{environment}");
    let started =
        ["shared", "users", "off", "listed"].map(|name| world.exists(format!("{name}.pids")));
    assert_eq!(started, [true, false, false, false]);
}

#[test]
fn each_fault_in_a_declaration_is_named_and_the_rest_load() {
    let world = world!();
    let mut good = server(&world, "good");
    good["env"] = json!({"A": "${NOT_SET}"});
    good["timeuot"] = 5.into();
    world.settings(json!({"mcpServers": {
        "good": good,
        "typed": {"command": "x", "args": "-y"},
        "old": {"type": "sse", "url": "http://127.0.0.1/sse"},
        "bare": {},
    }}));

    let (tools, outcome) = offered(&world);

    assert_eq!(tools.len(), 7);
    assert_has(&outcome.stderr, &["${NOT_SET} is not set", "did you mean \"timeout\""]);
    assert_has(
        &outcome.stderr,
        &["settings.json:", "typed.args", "\"sse\"", "needs a \"command\""],
    );
}

#[test]
fn the_servers_of_a_project_from_elsewhere_start_only_once_it_is_trusted() {
    let world = world!();
    world.add_remote();
    world.write(".mcp.json", json!({"mcpServers": {"a": server(&world, "a")}}).to_string());
    world.user_settings(json!({"mcpServers": {"own": server(&world, "own")}}));

    world.run(&["-p", "hi"]).fails(1, "agent trust");
    let listed = world.run(&["mcp", "list"]);
    assert_has(listed.ok(), &["a: untrusted", "own: untrusted"]);
    assert_has(&listed.stderr, &["agent trust"]);
    assert!(!world.exists("a.pids") && !world.exists("own.pids"));

    world.run(&["trust"]).ok();
    world.run(&["mcp", "add", "b", "--scope", "project", "--", "true"]).ok();
    assert_has(world.run(&["mcp", "list"]).ok(), &["a: ready, 7 tools", "own: ready"]);
}
