//! Approvals and trust.

use testkit::world;

use super::*;

const ASKED: &str = "Allow this bash call?";

fn ask(world: &World, command: &str) -> Terminal {
    world.model.script([Reply::bash(command), Reply::text("Over.")]);
    let mut ui = open(world, &[]);
    ui.keys("go\r").sees(ASKED);
    ui
}

#[test]
fn each_letter_gives_its_answer() {
    for (letter, decision) in [("y", "allow"), ("n", "deny"), ("a", "always")] {
        let world = world!();
        let mut ui = ask(&world, "touch made");

        ui.sees("bash touch made")
            .sees("always: bash(touch")
            .keys(letter)
            .sees("Over.")
            .loses(ASKED);

        let events = world.stored_events(&world.last_session());
        let resolved = events.iter().find(|event| event["type"] == "approval_resolved").unwrap();
        assert_eq!(resolved["decision"], decision);
        assert_eq!(world.exists("made"), decision != "deny");
        assert!(ui.output().contains('\x07'));
    }
}

/// The question comes right after a `y` was typed into the draft.
fn ask_while_typing(world: &World) -> Terminal {
    let gate = std::sync::Arc::new(std::sync::Barrier::new(2));
    let opened = gate.clone();
    world.model.respond(move |request| {
        if !testkit::last_results(request).is_empty() {
            return Reply::text("Over.");
        }
        opened.wait();
        Reply::bash("touch made")
    });
    let mut ui = open(world, &[]);
    ui.keys("go\r").sees("Type to steer").keys("y").sees("❯ y");
    gate.wait();
    ui.sees(ASKED);
    ui
}

#[test]
fn a_question_that_comes_while_typing_can_be_answered_as_soon_as_it_shows() {
    for (keys, is_allowed) in [("n", false), ("y\r", true)] {
        let world = world!();

        ask_while_typing(&world).keys(keys).sees("Over.").sees("❯ y");

        assert_eq!(world.exists("made"), is_allowed);
    }
}

#[test]
fn a_question_that_comes_while_typing_is_not_answered_by_it() {
    let world = world!();
    let mut ui = ask_while_typing(&world);

    ui.keys("any way\r").sees("your draft is kept").sees("❯ yany way").sees(ASKED);
    // Nor does a word that is begun after a pause.
    ui.keys("and\r").sees("❯ yany wayand");

    let listed = world.run(&["sessions", "--output-format", "json"]).json();
    assert_eq!(listed["sessions"][0]["state"], "waiting");
    assert!(!world.exists("made"));
}

#[test]
fn a_late_client_sees_the_question_and_its_answer_closes_it_everywhere() {
    let world = world!();
    let mut first = ask(&world, "touch made");

    world.terminal(&["attach"]).sees(ASKED).sees("touch made").keys("y").sees("Over.");

    first.sees("Over.").loses(ASKED);
    assert!(world.exists("made"));
}

#[test]
fn a_command_longer_than_the_screen_is_shown_whole() {
    let world = world!();
    let lines: Vec<_> = (1..=60).map(|number| format!("touch file-{number}-end")).collect();

    let rows = ask(&world, &lines.join("\n")).rows().join("\n");

    assert!(lines.iter().all(|line| rows.contains(line)), "{rows}");
}

#[test]
fn an_edit_is_shown_as_its_diff() {
    let world = world!();
    world.write("a.txt", "old\n");
    world.model.script([Reply::call("write", json!({"file_path": "a.txt", "content": "new\n"}))]);
    let mut ui = open(&world, &[]);

    ui.keys("go\r").sees("Allow this write call?").sees("1 - old").sees("1 + new");
    ui.keys(ESCAPE).sees("cancelled").loses("Allow this");

    assert_eq!(world.read("a.txt"), "old\n");
}

#[test]
fn a_cloned_project_runs_nothing_until_it_is_trusted() {
    let world = world!();
    number_replies(&world);
    world.shell("git init -q && git remote add origin ../elsewhere").ok();
    world.settings(json!({"hooks": {"UserPromptSubmit": [{"command": "touch hooked"}]}}));
    let mut ui = world.terminal(&[]);

    ui.sees("Trust this project?").sees("touch hooked").keys("n").sees("Not trusted");
    ui.paste("!touch made\rwas pasted").keys("\r").sees("Trust this project?");
    assert!(!world.exists("hooked"));
    ui.keys("y").sees("reply 1");

    assert!(world.exists("hooked") && !world.exists("made"));
    world.run(&["-p", "trusted now"]).ok();
}
