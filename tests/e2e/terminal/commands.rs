//! Slash commands.

use testkit::world;

use super::*;

#[test]
fn the_users_commands_are_listed_and_win_a_clash() {
    let world = world!();
    number_replies(&world);
    world.write(
        ".agent/commands/cost.md",
        "---\ndescription: estimate it\n---\nEstimate $ARGUMENTS",
    );
    world
        .write(".agent/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: tidies up\n---\nTidy");
    let mut ui = open(&world, &[]);

    ui.keys("/cost the work\r").sees("reply 1").sees(READY);
    ui.keys("/help\r").sees("estimate it").sees("tidies up").sees("/sessions");
    ui.keys("/tdy").sees("› /tidy").keys("\r\r").sees("reply 2").sees(READY);
    ui.keys("/nothing\r").sees("/help lists").sees("Not sent").keys("\x1b[A").sees("❯ /nothing");

    assert_eq!(prompts(&world), ["Estimate the work", "Tidy"]);
}

#[test]
fn the_model_switches_in_mid_session() {
    let world = world!();
    number_replies(&world);
    let mut ui = open(&world, &[]);
    ui.keys("one\r").sees("reply 1").sees(READY);

    ui.keys("/model mock/other\rtwo\r").sees("reply 2").sees("mock/other · mode").sees(READY);
    ui.keys("/model nowhere/x\r").sees("The model stays mock/other");
    ui.keys("/model\r").sees("Models").loses("Loading").keys("mock/m\r").sees("mock/m · mode");
    ui.keys("three\r").sees("reply 3");

    let models: Vec<_> =
        world.model.requests().iter().map(|request| request["model"].clone()).collect();
    assert_eq!(models, ["m", "other", "m"]);
}

#[test]
fn shift_tab_and_the_command_set_the_mode_of_the_next_run() {
    let world = world!();
    number_replies(&world);
    let mut ui = open(&world, &["--mode", "plan"]);

    ui.sees("mode: plan").keys("\x1b[Z\x1b[Zone\r").sees("reply 1").sees("mode: edits").sees(READY);
    ui.keys("/mode fast\r").sees("no such mode");
    ui.keys("/mode\r").sees("› edits").keys("plan\rtwo\r").sees("reply 2");

    let events = world.stored_events(&world.last_session());
    let modes: Vec<_> = events.iter().filter_map(|event| event["mode"].as_str()).collect();
    assert_eq!(modes, ["edits", "plan"]);
}

#[test]
fn the_status_names_the_mode_that_the_settings_choose() {
    let world = world!();
    world.user_settings(json!({"permissions": {"defaultMode": "acceptEdits"}}));

    open(&world, &[]).sees("mock/m · mode: edits");
}

#[test]
fn cost_compact_fork_and_new() {
    let world = world!();
    number_replies(&world);
    let mut ui = open(&world, &[]);
    ui.keys("/fork\r").sees("no session yet").keys("one\r").sees("reply 1").sees(READY);
    let original = world.last_session();

    ui.keys("/cost\r").sees("1 turn, 10 tokens in, 2 out");
    ui.keys("/fork\r").sees("── Session").keys("/compact\r").sees("summarised").sees(READY);
    ui.keys("/new\r\x0cfresh\r").loses("summarised").sees("reply 1");

    assert!(world.stored_events(&original).iter().all(|event| event["type"] != "compacted"));
    assert_eq!(world.model.last_request()["messages"].as_array().unwrap().len(), 1);
}

#[test]
fn rewind_undoes_the_edits_and_gives_back_the_prompt() {
    let world = world!();
    world.write("a.txt", "old");
    let write = json!({"file_path": "a.txt", "content": "new"});
    world.model.script([Reply::call("write", write), Reply::text("Written.")]);
    let mut ui = open(&world, &["--yes"]);
    ui.keys("change it\r").sees("Written.").sees(READY);

    ui.keys("/rewind\r").sees("Restored a.txt").loses(READY).sees("❯ change it");

    assert_eq!(world.read("a.txt"), "old");
}

#[test]
fn the_board_is_live_and_jumps_between_sessions() {
    let world = world!();
    world.model.script([Reply::bash(WAIT), Reply::text("Job done.")]);
    let mut ui = open(&world, &[]);
    ui.keys("/sessions\r").sees("No match");

    world.run(&["--yes", "--detach", "-p", "the long job"]).ok();
    ui.sees("running  the long job");
    world.write("go", "");
    ui.sees("idle     the long job");

    ui.keys("\r").sees("❯ the long job").sees("Job done.");
}
