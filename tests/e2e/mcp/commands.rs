//! `agent mcp`, and the servers in `agent config`.

use serde_json::{Value, json};
use testkit::{is_alive, wait_until, world};

use super::*;

#[test]
fn a_server_is_added_listed_and_removed_and_comments_survive() {
    let world = world!();
    let script = server(&world, "a")["args"][0].as_str().unwrap().to_owned();
    let local = world.write(".agent/settings.local.json", "// mine\n{\"allow\": []}\n");
    let add = ["mcp", "add", "a", "-e", "KEY=x=y", "--", "sh", &script, "a", "--flag"];

    assert_eq!(world.run(&add).ok(), format!("Added a to {}\n", local.display()));
    assert_eq!(world.read(".agent/.gitignore"), "settings.local.json\n");
    world.run(&add).fails(1, "agent mcp remove a");

    let listed = world.run(&["mcp", "list", "--output-format", "json"]).json();
    let a = &listed["servers"][0];
    assert_eq!(
        (&a["health"], &a["path"], &a["tools"][0]),
        (&json!("ready"), &json!(local), &json!("mcp__a__change"))
    );
    assert_has(&call(&world, "mcp__a__env"), &["KEY=x=y "]);
    assert_eq!(pids(&world, "a").len(), 1);

    world.run(&["mcp", "remove", "a"]).ok();
    wait_until("the server has ended", || !is_alive(pids(&world, "a")[0]));
    assert_has(&world.read(&local), &["// mine", "allow"]);
    assert_eq!(world.run(&["mcp", "list"]).ok(), "");
    world.run(&["mcp", "remove", "a"]).fails(1, "agent mcp list");
}

#[test]
fn scopes_choose_the_file_and_remove_takes_the_highest() {
    let world = world!();
    world.write(".mcp.json", r#"{"mcpServers": {"a": {"command": "true"}}}"#);
    let header = "Authorization: Bearer ${TOKEN}";
    world.run(&["mcp", "add", "a", "http://127.0.0.1/mcp", "-H", header, "-s", "user"]).ok();
    let users = || {
        serde_json::from_str::<Value>(&world.read(world.agent_home.join("settings.json"))).unwrap()
    };
    let headers = json!({"Authorization": "Bearer ${TOKEN}"});
    assert_eq!(
        users()["mcpServers"]["a"],
        json!({"type": "http", "url": "http://127.0.0.1/mcp", "headers": headers})
    );

    assert_has(world.run(&["mcp", "remove", "a"]).ok(), &[".mcp.json"]);
    world.run(&["mcp", "remove", "a", "--scope", "project"]).fails(1, "no MCP server");
    world.run(&["mcp", "remove", "a"]).ok();

    assert_eq!((&users()["mcpServers"], &users()["model"]), (&json!({}), &json!("mock/m")));
}

#[test]
fn bad_requests_change_nothing() {
    let world = world!();

    world.run(&["mcp", "add", "two words", "true"]).fails(1, "letters, digits");
    world.run(&["mcp", "add", "a", "ftp://127.0.0.1/mcp"]).fails(1, "http://");
    world.run(&["mcp", "add", "a", "true", "-H", "A: b"]).fails(2, "--header");
    world.run(&["mcp", "add", "a", "true", "-e", "A"]).fails(2, "NAME=VALUE");
    world.shell(r#"AGENT_CALL=x "$AGENT" mcp add a true"#).fails(1, "a tool may not");

    assert!(!world.exists(".agent"));
}

#[test]
fn listings_show_health_and_no_secret() {
    let world = world!();
    world.write(
        ".mcp.json",
        json!({"mcpServers": {
            "dead": {"command": "false", "args": ["--key", "secret1"], "env": {"KEY": "secret2"}},
            "off": {"url": "https://me:secret3@wiki.example/secret4?key=secret5", "disabled": true},
        }})
        .to_string(),
    );

    let listed = world.run(&["mcp", "list"]).ok().to_owned();
    let text = world.run(&["config"]).ok().to_owned();
    let json = world.run(&["config", "--output-format", "json"]).json();

    assert_has(
        &listed,
        &["dead: failed", "exited with code 1", "off: disabled", "https://wiki.example"],
    );
    assert_has(&text, &["dead", "https://wiki.example", ".mcp.json"]);
    assert_eq!(json["mcp_servers"][0]["target"], "false");
    assert!(!format!("{listed}{text}{json}").contains("secret"));
}
