//! Skills, commands, subagents, hooks, instructions and settings, in our forms and in others'.

mod claude_hooks;
mod commands;
mod grants;
mod hooks;
mod instructions;
mod settings;
mod skills;
mod subagents;

use serde_json::Value;
use testkit::{Outcome, Reply, Running, World, assert_has, last_text};

/// Runs a prompt that the model answers at once, and returns the request that it got.
#[track_caller]
fn request(world: &World, prompt: &str) -> Value {
    world.model.script([Reply::text("ok")]);
    world.run(&["--yes", "-p", prompt]).ok();
    world.model.last_request()
}

/// The user message that `prompt` becomes.
#[track_caller]
fn sent(world: &World, prompt: &str) -> String {
    last_text(&request(world, prompt))
}

fn system(request: &Value) -> &str {
    request["system"].as_str().unwrap()
}

/// Runs a prompt for which the model makes `calls` and then answers.
fn play(world: &World, flags: &[&str], calls: Reply) -> Outcome {
    world.model.script([calls, Reply::text("ok")]);
    world.run(&[flags, &["-p", "go"]].concat())
}

/// The content of each result in the last request.
fn contents(world: &World) -> Vec<String> {
    world.model.results().iter().map(|it| it["content"].as_str().unwrap().to_owned()).collect()
}

fn config(world: &World) -> Value {
    world.run(&["config", "--output-format", "json"]).json()
}

/// Runs the client without `AGENT_HOME`, so that the files in the home folder count.
fn run_at_home(world: &World, arguments: &[&str]) -> Outcome {
    let run =
        |arguments| Running::start(world.command(arguments).env_remove("AGENT_HOME")).finish();
    let outcome = run(arguments);
    run(&["daemon", "stop"]);
    outcome
}

fn described(description: &str, body: &str) -> String {
    format!("---\ndescription: {description}\n---\n{body}")
}

#[track_caller]
fn assert_lacks(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(!text.contains(part), "{part:?} in:\n{text}"));
}
