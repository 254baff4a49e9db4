//! Permission requests, modes and trust.

use testkit::{Reply, assert_has, world};

use super::*;

fn write(name: &str) -> Reply {
    Reply::call("write", json!({"file_path": name, "content": "new\n"}))
}

#[test]
fn the_editor_allows_denies_and_allows_for_good() {
    let world = world!();
    let file = world.write("a", "old\n");
    let mut editor = Editor::in_new_session(&world, &[]);
    let mkdir = || Reply::bash("mkdir -p c");
    world.model.script([write("a"), write("b"), mkdir(), mkdir(), Reply::text("ok")]);
    let prompt = editor.begin("go");

    let questions = ["allow_once", "reject_once", "allow_always"].map(|kind| {
        let question = editor.question();
        editor.choose(&question, kind);
        question["params"]["toolCall"].clone()
    });

    assert_eq!(editor.end_of(prompt), "end_turn");
    assert_eq!((&*world.read("a"), world.exists("b"), world.exists("c")), ("new\n", false, true));
    assert_eq!(questions[0]["toolCallId"], editor.updates_of("tool_call")[0]["toolCallId"]);
    let diff = json!({"type": "diff", "path": file, "oldText": "old\n", "newText": "new\n"});
    assert_eq!(questions[0]["content"][0], diff);
    assert_has(&questions[2]["content"].to_string(), &["mkdir -p c"]);
}

#[test]
fn a_question_that_another_client_answers_is_withdrawn() {
    let world = world!();
    let mut editor = Editor::in_new_session(&world, &[]);
    world.model.script([write("a"), write("b"), Reply::text("ok")]);
    let prompt = editor.begin("go");
    let first = editor.question();

    world.run(&["approve", editor.session.as_str().unwrap()]).ok();

    let withdrawal = editor.until(|message| message["method"] == "$/cancel_request");
    assert_eq!(withdrawal["params"]["requestId"], first["id"]);
    let second = editor.question();
    editor.choose(&first, "allow_once");
    editor.choose(&second, "reject_once");
    assert_eq!(editor.end_of(prompt), "end_turn");
    assert_eq!((world.exists("a"), world.exists("b")), (true, false));
}

#[test]
fn only_a_chosen_option_allows_anything() {
    let world = world!();
    let mut editor = Editor::in_new_session(&world, &[]);
    world.model.script([write("a"), write("a"), write("a")]);
    let prompt = editor.begin("go");

    for (key, answer) in [
        ("error", json!({"code": -32601, "message": "unknown"})),
        ("result", json!({"outcome": {"outcome": "selected", "optionId": "other"}})),
        ("result", json!({"outcome": {"outcome": "cancelled"}})),
    ] {
        let id = editor.question()["id"].clone();
        editor.send(json!({"id": id, key: answer}));
    }

    assert_eq!(editor.end_of(prompt), "cancelled");
    assert!(!world.exists("a"));
}

#[test]
fn a_subagents_calls_are_shown_and_asked_about() {
    let world = world!();
    world.write(".agent/agents/helper.md", "---\ndescription: Helps\n---\nHelp.");
    let mut editor = Editor::in_new_session(&world, &[]);
    let task = Reply::call("task", json!({"agent": "helper", "prompt": "go"}));
    world.model.script([
        task,
        write("a"),
        Reply::text("aside").deltas(["aside"]),
        Reply::text("ok"),
    ]);
    let prompt = editor.begin("go");

    let question = editor.question();
    editor.choose(&question, "allow_once");

    assert_eq!(editor.end_of(prompt), "end_turn");
    let calls = editor.updates_of("tool_call");
    assert_eq!(question["params"]["toolCall"]["toolCallId"], calls[1]["toolCallId"]);
    assert_eq!((editor.chunks("agent_message"), world.exists("a")), (vec!["ok"], true));
}

#[test]
fn the_mode_starts_as_the_settings_say_and_the_editor_changes_it() {
    let world = world!();
    world.settings(json!({"permissions": {"defaultMode": "plan"}}));
    let mut editor = Editor::start(&world, &[]);
    assert_eq!(editor.new_session(&world, json!([]))["modes"]["currentModeId"], "plan");
    let session = editor.session.clone();
    world.model.script([write("a"), Reply::text("ok"), write("b"), Reply::text("ok")]);

    editor.prompt("go");
    editor.call("session/set_mode", json!({"sessionId": session, "modeId": "edits"}));
    let refused = editor.call("session/set_mode", json!({"sessionId": session, "modeId": "x"}));
    editor.prompt("go");

    assert_eq!((world.exists("a"), world.exists("b")), (false, true));
    assert_eq!(refused["error"]["code"], -32602);
}

#[test]
fn a_project_from_elsewhere_is_asked_about_before_it_runs_anything() {
    let world = world!();
    world.add_remote();
    world.settings(json!({"hooks": {"Stop": [{"command": "touch hooked"}]}}));
    let mut editor = Editor::in_new_session(&world, &[]);

    let (prompt, question) = (editor.begin("go"), editor.question());
    assert_has(&question.to_string(), &["touch hooked"]);
    editor.choose(&question, "reject_once");
    assert_has(&editor.end_of(prompt), &["agent trust"]);

    let (prompt, _) = (editor.begin("go"), editor.question());
    editor.cancel();
    assert_eq!((&*editor.end_of(prompt), world.exists("hooked")), ("cancelled", false));

    world.model.script([Reply::text("ok")]);
    let (prompt, question) = (editor.begin("go"), editor.question());
    editor.choose(&question, "allow_always");
    assert_eq!((&*editor.end_of(prompt), world.exists("hooked")), ("end_turn", true));
}
