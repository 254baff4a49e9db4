//! Questions, and the rules that `always` saves.

use std::thread;

use serde_json::{Value, json};
use testkit::{Reply, Rpc, World, last_results, last_text, world};

use super::{assert_runs, check, content};

const LOCAL: &str = ".agent/settings.local.json";

/// Runs a prompt, gives every question the same answer, and returns the questions.
pub fn answer_all(
    world: &World,
    rpc: &mut Rpc,
    mode: &str,
    text: &str,
    decision: &str,
) -> Vec<Value> {
    let session = rpc.open_session(&world.project);
    rpc.call("session.prompt", json!({"session_id": session, "text": text, "mode": mode}));
    let mut questions = Vec::new();
    loop {
        let event = rpc.next_event().unwrap();
        if event["type"] == "approval_requested" {
            let id = &event["approval_id"];
            rpc.call(
                "approval.answer",
                json!({"session_id": session, "approval_id": id, "decision": decision}),
            );
            questions.push(event);
        } else if event["type"] == "run_finished" {
            assert_eq!(event["status"], "done", "{event}");
            return questions;
        }
    }
}

#[test]
fn always_holds_at_once_and_keeps_the_rest_of_the_file() {
    let world = world!();
    let before = "\u{feff}{\r\n  // mine\r\n  \"permissions\": {\r\n    \"allow\": [\r\n      \"bash(ls *)\", // too\r\n    ],\r\n  },\r\n  \"effort\": \"low\"\r\n}\r\n";
    world.write(LOCAL, before);
    world.model.script([Reply::bash("touch a"), Reply::bash("touch b"), Reply::text("done")]);

    let questions = answer_all(&world, &mut world.rpc(), "ask", "go", "always");

    assert_eq!((questions.len(), &questions[0]["rules"]), (1, &json!(["bash(touch *)"])));
    assert!(world.exists("a") && world.exists("b"));
    assert_eq!(
        world.read(LOCAL),
        before.replace("// too\r\n", "// too\r\n      \"bash(touch *)\",\r\n")
    );
    assert_eq!(check(&world, &["bash", "touch c"]), "allow");
    assert_eq!(world.read(".agent/.gitignore"), "settings.local.json\n");
}

#[test]
fn always_writes_through_no_link_at_the_gitignore() {
    let world = world!();
    let notes = world.write(world.home.join("notes"), "mine\n");
    world.settings(json!({}));
    std::os::unix::fs::symlink(&notes, world.project.join(".agent/.gitignore")).unwrap();
    world.model.script([Reply::bash("touch a"), Reply::text("done")]);

    answer_all(&world, &mut world.rpc(), "ask", "go", "always");

    assert_eq!(world.read(notes), "mine\n");
    assert_eq!(check(&world, &["bash", "touch c"]), "allow");
}

#[test]
fn allow_is_for_one_call_and_deny_runs_nothing() {
    let world = world!();
    for decision in ["deny", "allow"] {
        world.model.script([Reply::bash("touch a"), Reply::bash("touch a"), Reply::text("done")]);

        let questions = answer_all(&world, &mut world.rpc(), "ask", "go", decision);

        assert_eq!((questions.len(), world.exists("a")), (2, decision == "allow"));
        assert!(!world.exists(LOCAL));
    }
}

#[test]
fn a_question_about_an_edit_shows_its_diff() {
    let world = world!();
    world.write("src/a.txt", "old\n");
    let edit = json!({"file_path": "src/a.txt", "old_string": "old", "new_string": "new"});
    world.model.script([Reply::call("edit", edit), Reply::text("done")]);

    let question = answer_all(&world, &mut world.rpc(), "ask", "go", "deny").remove(0);

    assert!(question["diff"].as_str().unwrap().contains("-old\n+new\n"), "{question}");
    assert_eq!(question["rules"], json!(["edit(src/**)"]));
    assert_eq!(world.read("src/a.txt"), "old\n");
}

#[test]
fn an_approved_search_shows_its_folder_but_not_the_secrets_in_it() {
    let world = world!();
    world.write("../home/notes", "needle\n");
    world.write("../home/.env", "needle hunter2\n");
    let grep = Reply::call("grep", json!({"pattern": "needle", "path": world.home}));
    world.model.script([grep, Reply::text("done")]);

    assert_eq!(answer_all(&world, &mut world.rpc(), "ask", "go", "allow").len(), 1);

    let results = world.model.results();
    let found = content(&results[0]);
    assert!(found.contains("notes:1:needle") && !found.contains("hunter2"), "{found}");
}

#[test]
fn twenty_saves_at_once_lose_nothing_and_keep_the_project_trusted() {
    let world = world!();
    world.add_remote();
    world.model.respond(|request| match last_results(request).is_empty() {
        true => Reply::bash(&last_text(request)),
        false => Reply::text("done"),
    });
    let clients: Vec<Rpc> = (0..20).map(|_| world.rpc()).collect();

    thread::scope(|threads| {
        for (number, mut rpc) in clients.into_iter().enumerate() {
            let world = &world;
            threads.spawn(move || {
                answer_all(world, &mut rpc, "ask", &format!("./tool{number}"), "always")
            });
        }
    });

    let saved: Value = serde_json::from_str(&world.read(LOCAL)).unwrap();
    assert_eq!(saved["permissions"]["allow"].as_array().unwrap().len(), 20);
    assert_runs(&world);
}
