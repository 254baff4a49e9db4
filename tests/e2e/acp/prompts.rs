//! One prompt's way: what the model is sent, what the editor is shown, and how it ends.

use testkit::{Reply, assert_has, is_alive, last_text, wait_until, world};

use super::*;
use crate::mcp::server;

#[test]
fn text_arrives_once_whether_all_some_or_none_of_it_was_streamed() {
    let world = world!();
    let mut editor = Editor::in_new_session(&world, &[]);
    let thinking =
        json!([{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "none"}]);
    world.model.script([
        Reply::text("all of it").deltas(["all ", "of it"]),
        Reply::text("some of it").deltas(["some"]),
        Reply::blocks(thinking, "end_turn"),
    ]);

    (0..3).for_each(|_| assert_eq!(editor.prompt("go"), "end_turn"));

    assert_eq!(editor.chunks("agent_message"), ["all ", "of it", "some", " of it", "none"]);
    assert_eq!(editor.chunks("agent_thought"), ["hm"]);
    assert_eq!(editor.chunks("user_message"), [""; 0]);
}

#[test]
fn mentions_become_paths_and_their_text_follows_the_prompt() {
    let world = world!();
    let mut editor = Editor::in_new_session(&world, &[]);
    world.model.script([Reply::text("ok")]);
    let prompt = json!([
        {"type": "text", "text": "compare "},
        {"type": "resource_link", "name": "a", "uri": "file:///My%20Code/a.rs"},
        {"type": "text", "text": " with"},
        {"type": "resource", "resource": {"uri": "file:///b.md", "text": "```\nunsaved"}},
    ]);

    editor.call("session/prompt", json!({"sessionId": editor.session, "prompt": prompt}));

    let sent = "compare /My Code/a.rs with /b.md\n\n/b.md:\n````\n```\nunsaved\n````";
    assert_eq!(last_text(&world.model.last_request()), sent);
}

#[test]
fn calls_have_unique_ids_locations_diffs_and_an_end() {
    let world = world!();
    let file = world.write("a.txt", format!("{}old\n", "line\n".repeat(20)));
    let mut editor = Editor::in_new_session(&world, &["--yes"]);
    let call = |name, input: Value| {
        Reply::blocks(
            json!([{"type": "tool_use", "id": "a", "name": name, "input": input}]),
            "tool_use",
        )
    };
    world.model.script([
        call("edit", json!({"file_path": "a.txt", "old_string": "old", "new_string": "new"})),
        call("bash", json!({"command": "echo oops; exit 1"})),
        Reply::text("ok"),
    ]);

    editor.prompt("go");

    let calls = editor.updates_of("tool_call");
    let mut ends = editor.updates_of("tool_call_update");
    ends.retain(|update| update["status"] == "completed" || update["status"] == "failed");
    assert_ne!(calls[0]["toolCallId"], calls[1]["toolCallId"]);
    assert!((0..2).all(|n| ends[n]["toolCallId"] == calls[n]["toolCallId"]));
    assert_eq!(
        (&calls[0]["kind"], &calls[0]["locations"]),
        (&json!("edit"), &json!([{"path": file}]))
    );
    let (old, new) = ("line\nline\nline\nold\n", "line\nline\nline\nnew\n");
    assert_eq!(
        ends[0]["content"],
        json!([{"type": "diff", "path": file, "oldText": old, "newText": new}])
    );
    assert_eq!(ends[0]["locations"], json!([{"path": file, "line": 18}]));
    assert_eq!((&calls[1]["kind"], &ends[1]["status"]), (&json!("execute"), &json!("failed")));
    assert_has(&ends[1]["content"].to_string(), &["oops"]);
}

#[test]
fn cancel_ends_the_tool_and_the_queued_prompt_and_the_session_goes_on() {
    let world = world!();
    let mut editor = Editor::in_new_session(&world, &["--yes"]);
    world
        .model
        .script([Reply::bash("echo live; echo $$ > pid; exec sleep 300"), Reply::text("ok")]);
    let (running, queued) = (editor.begin("one"), editor.begin("two"));
    editor.until(|message| message["params"]["update"]["content"].to_string().contains("live"));
    let tool = world.pid_in("pid");

    editor.cancel();

    assert_eq!([editor.end_of(queued), editor.end_of(running)], ["cancelled"; 2]);
    assert_eq!(editor.updates_of("tool_call_update").last().unwrap()["status"], "failed");
    assert!(!is_alive(tool));
    assert_eq!(editor.prompt("three"), "end_turn");
}

#[test]
fn closing_stdin_ends_the_bridge_and_its_run() {
    let world = world!();
    let mut editor = Editor::in_new_session(&world, &["--yes"]);
    world.model.script([Reply::bash("echo $$ > pid; exec sleep 300")]);
    editor.begin("go");
    let tool = world.pid_in("pid");

    drop(editor.stdin);

    editor.agent.finish().ok();
    wait_until("the tool has ended", || !is_alive(tool));
}

#[test]
fn turns_are_capped_only_on_request_and_each_ending_has_its_reason() {
    let world = world!();
    let busy = || Reply::call("glob", json!({"pattern": "*"}));
    let mut free = Editor::in_new_session(&world, &[]);
    world.model.script((0..51).map(|_| busy()).chain([Reply::text("ok")]));
    assert_eq!(free.prompt("go"), "end_turn");

    world.model.script([Reply::text("no").stop_reason("refusal")]);
    assert_eq!(free.prompt("go"), "refusal");
    world.model.script((0..3).map(|_| Reply::text("and").stop_reason("max_tokens")));
    assert_eq!(free.prompt("go"), "max_tokens");
    world.model.script([busy()]);
    assert_eq!(
        Editor::in_new_session(&world, &["--max-turns", "1"]).prompt("go"),
        "max_turn_requests"
    );
    assert_has(&Editor::in_new_session(&world, &["--model", "nope/m"]).prompt("go"), &["nope"]);
}

#[test]
fn slash_commands_are_offered_and_run() {
    let world = world!();
    let command = "---\ndescription: Greets\nargument-hint: NAME\n---\nSay hi to $ARGUMENTS";
    world.write(".agent/commands/greet.md", command);
    let mut editor = Editor::in_new_session(&world, &[]);
    world.model.script([Reply::text("hi"), Reply::text("A greeting.")]);

    editor.prompt("/greet you");
    assert_eq!(last_text(&world.model.last_request()), "Say hi to you");
    assert_eq!(editor.prompt("/compact manners"), "end_turn");

    assert_has(&last_text(&world.model.last_request()), &["manners"]);
    let offered = editor.updates_of("available_commands_update")[0]["availableCommands"].clone();
    let greet = json!({"name": "greet", "description": "Greets", "input": {"hint": "NAME"}});
    assert!(offered.as_array().unwrap().contains(&greet), "{offered}");
    assert_has(&editor.prompt("/gret"), &["greet"]);
}

#[test]
fn the_editors_servers_join_its_runs_and_a_dead_one_is_named() {
    let world = world!();
    let mut editor = Editor::start(&world, &["--yes"]);
    let env = json!([{"name": "KEY", "value": "${HOME}"}]);
    editor.new_session(
        &world,
        json!([
            {"name": "a", "command": "sh", "args": server(&world, "a")["args"], "env": env},
            {"name": "dead", "command": "false", "args": [], "env": []},
        ]),
    );
    world.model.script([Reply::call("mcp__a__env", json!({})), Reply::text("ok")]);

    editor.prompt("go");

    assert_has(&world.model.results()[0].to_string(), &["KEY=${HOME} "]);
    assert_has(editor.chunks("agent_message")[0], &["MCP server \"dead\""]);
}

#[test]
fn bad_messages_get_errors_and_the_bridge_goes_on() {
    let world = world!();
    let mut editor = Editor::start(&world, &[]);

    editor.stdin.write_all(b"\r\n{oops\xff\n").unwrap();
    assert_eq!(editor.until(|_| true)["error"]["code"], -32700);
    for (method, params, code) in [
        ("session/dance", json!({}), -32601),
        ("session/new", json!({}), -32602),
        ("session/new", json!({"cwd": "relative", "mcpServers": []}), -32602),
        ("session/prompt", json!({"sessionId": "none", "prompt": []}), -32002),
        ("session/load", json!({"sessionId": "none", "cwd": "/", "mcpServers": []}), -32002),
    ] {
        assert_eq!(editor.call(method, params)["error"]["code"], code, "{method}");
    }

    editor.new_session(&world, json!([]));
    assert_has(&editor.prompt(" "), &["empty"]);
}
