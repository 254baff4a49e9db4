//! The daemon's sessions, shared between an editor and other clients.

use rustix::process::Signal;
use testkit::{Reply, assert_extends, assert_has, world};

use super::*;

#[test]
fn a_stored_session_is_listed_replayed_and_continued() {
    let world = world!();
    world.model.script([Reply::bash("echo hi"), Reply::text("first"), Reply::text("second")]);
    world.run(&["--yes", "-p", "say hi"]).ok();
    let session = world.last_session();
    Editor::in_new_session(&world, &[]);
    let mut editor = Editor::start(&world, &[]);

    let listed = editor.call("session/list", json!({"cwd": world.project}))["result"].take();
    let loaded = editor.load(&world, &session);

    assert_eq!(listed["sessions"].as_array().unwrap().len(), 1);
    assert_eq!(
        (&listed["sessions"][0]["sessionId"], &listed["sessions"][0]["title"]),
        (&json!(session), &json!("say hi"))
    );
    assert_eq!(loaded["result"]["modes"]["currentModeId"], "ask");
    assert_eq!(
        (editor.chunks("user_message"), editor.chunks("agent_message")),
        (vec!["say hi"], vec!["first"])
    );
    assert_eq!(editor.updates_of("tool_call_update").last().unwrap()["status"], "completed");
    assert_eq!(editor.prompt("more"), "end_turn");
    assert_extends(&world.model.requests());
}

#[test]
fn an_editor_follows_a_terminals_run_live_and_answers_its_waiting_question() {
    let world = world!();
    world.model.script([Reply::bash("touch a"), Reply::text("all done").deltas(["all", " done"])]);
    let session = world.run(&["-p", "go", "--detach"]).ok().trim().to_owned();
    let mut terminal = world.rpc();
    if !json!(terminal.subscribe(&session)).to_string().contains("approval_requested") {
        terminal.event("approval_requested");
    }
    let mut editor = Editor::start(&world, &[]);

    editor.load(&world, &session);
    let question = editor.question();
    editor.choose(&question, "allow_once");

    editor.until(|message| message["params"]["update"]["content"]["text"] == " done");
    terminal.event("run_finished");
    world.model.script([Reply::text("again")]);
    world.run(&["send", &session, "from the terminal"]).ok();
    editor.until(|message| message["params"]["update"]["content"]["text"] == "again");
    assert_eq!(editor.chunks("agent_message"), ["all", " done", "again"]);
    assert_eq!(editor.chunks("user_message"), ["go", "from the terminal"]);
    assert!(world.exists("a"));
}

#[test]
fn joining_in_mid_reply_shows_it_whole_and_leaving_cancels_nothing() {
    let world = world!();
    let delta = |text: &str| json!({"type": "text_delta", "text": text});
    let (first, second, whole) = (delta("one "), delta("two"), Reply::text("one two").message);
    let model =
        format!("mkfifo gate; echo '{first}'; read -r _ < gate; echo '{second}'; echo '{whole}'");
    world.user_settings(json!({"providers": {"mock": {"type": "command", "command": model}}}));
    let mut run = world.stream("go");
    run.event("text_delta");
    let [mut staying, mut leaving] = [(); 2].map(|()| Editor::start(&world, &[]));

    staying.load(&world, &world.last_session());
    leaving.load(&world, &world.last_session());
    leaving.call("session/close", json!({"sessionId": leaving.session}));
    world.write("gate", "\n");

    staying.until(|message| message["params"]["update"]["sessionUpdate"] == "agent_message_chunk");
    assert_eq!(staying.chunks("agent_message"), ["one two"]);
    run.finish().ok();
}

#[test]
fn the_bridge_outlives_its_daemon() {
    let world = world!();
    let mut editor = Editor::in_new_session(&world, &[]);
    world.model.script([Reply::bash("touch a"), Reply::text("back")]);
    let (prompt, _) = (editor.begin("go"), editor.question());

    world.signal_daemon(Signal::KILL);

    assert_has(&editor.end_of(prompt), &["lost the connection"]);
    assert_eq!(editor.prompt("again"), "end_turn");
    assert_eq!(editor.updates_of("tool_call_update").last().unwrap()["status"], "failed");
    assert_eq!(
        (editor.chunks("user_message"), editor.chunks("agent_message")),
        (vec![], vec!["back"])
    );
}
