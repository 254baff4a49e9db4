//! The MCP client, against a server in sh, one over HTTP, and the official ones.

mod commands;
mod declarations;
mod failures;
mod http;
mod official;
mod sharing;
mod tools;

use serde_json::{Value, json};
use testkit::{Outcome, Reply, World, assert_has};

/// An entry of `mcpServers` for `server.sh`, whose files in the project are named after `name`.
pub fn server(world: &World, name: &str) -> Value {
    let script = world.write(world.root.join("server.sh"), include_str!("server.sh"));
    json!({"command": "sh", "args": [script, name]})
}

fn declare(world: &World, names: &[&str]) {
    let servers = Value::from_iter(names.iter().map(|name| (*name, server(world, name))));
    world.settings(json!({"mcpServers": servers}));
}

/// One for each time that it was started.
fn pids(world: &World, name: &str) -> Vec<u32> {
    world.read(format!("{name}.pids")).lines().map(|pid| pid.parse().unwrap()).collect()
}

/// Runs a prompt that calls nothing, and returns the MCP tools that the model was given.
fn offered(world: &World) -> (Vec<String>, Outcome) {
    world.model.script([Reply::text("ok")]);
    let outcome = world.run(&["--yes", "-p", "hi"]);
    assert_eq!(outcome.ok(), "ok\n");
    let names = specs(world).into_iter().map(|spec| spec["name"].as_str().unwrap().to_owned());
    (names.collect(), outcome)
}

fn specs(world: &World) -> Vec<Value> {
    let mut specs = world.model.last_request()["tools"].as_array().unwrap().clone();
    specs.retain(|spec| spec["name"].as_str().unwrap().starts_with("mcp_"));
    specs
}

/// Runs a prompt in which the model makes these calls one by one, and returns their results.
fn results(world: &World, calls: &[(&str, Value)]) -> Vec<Value> {
    let calls = calls.iter().map(|(name, input)| Reply::call(name, input.clone()));
    world.model.script(calls.chain([Reply::text("ok")]));
    world.run(&["--yes", "-p", "go"]).ok();
    world.model.results()
}

fn call(world: &World, tool: &str) -> String {
    text(&results(world, &[(tool, json!({}))])[0]).to_owned()
}

fn text(result: &Value) -> &str {
    result["content"].as_str().or(result["content"][0]["text"].as_str()).unwrap()
}
