//! The loop, and the protocol of a model behind a command.

use serde_json::{Value, json};
use testkit::{Reply, Running, World, assert_extends, last_text, world};

const ANSWER: &str =
    r#"{"type":"message","content":[{"type":"text","text":"fine"}],"stop_reason":"end_turn"}"#;

fn use_script(world: &World, script: &str) {
    world.write("model.sh", script.replace("ANSWER", &format!("echo '{ANSWER}'")));
    let provider = json!({"type": "command", "command": "sh model.sh"});
    world.settings(json!({"providers": {"own": provider}, "model": "own/m"}));
}

#[test]
fn every_call_gets_a_result_in_order_and_none_stops_the_loop() {
    let world = world!();
    let calls = Reply::calls([
        ("bash", json!({"command": "echo one >> log; exit 3"})),
        ("teleport", json!({})),
        ("bash", json!({"command": 7})),
        ("bash", json!("no object")),
        ("bash", json!({"command": "echo two >> log; cat log"})),
    ]);
    let text = json!([{"type": "text", "text": "first"}, {"type": "text", "text": "second"}]);
    world.model.script([calls, Reply::blocks(text, "end_turn")]);

    assert_eq!(world.run(&["--yes", "-p", "go"]).ok(), "first\nsecond\n");

    let request = world.model.last_request();
    assert_eq!(
        (&request["model"], request["messages"].as_array().unwrap().len()),
        (&json!("m"), 3)
    );
    assert!(!request["system"].as_str().unwrap().is_empty());
    assert_eq!(request["tools"][0]["input_schema"]["required"], json!(["command"]));
    let results = world.model.results();
    let errors: Vec<_> = results.iter().map(|result| result["is_error"] == true).collect();
    assert_eq!(errors, [true, true, true, true, false]);
    assert!(results[1]["content"].as_str().unwrap().contains("teleport"));
    assert_eq!(results[4]["content"], "one\ntwo\n");
}

#[test]
fn unknown_blocks_and_fields_go_back_unchanged_even_after_a_restart() {
    let world = world!();
    let content = json!([
        {"type": "hologram", "z": 1, "a": [1.5, null]},
        {"type": "text", "text": "look", "citations": []},
        {"type": "tool_use", "id": "a", "name": "bash", "input": {"command": "true"}, "sign": "x"},
    ]);
    world.model.script([
        Reply::blocks(content.clone(), "tool_use"),
        Reply::text("1"),
        Reply::text("2"),
    ]);

    world.run(&["--yes", "-p", "go"]).ok();
    world.run(&["daemon", "stop"]).ok();
    world.run(&["--continue", "-p", "again"]).ok();

    assert_eq!(world.model.last_request()["messages"][1]["content"], content);
    assert_extends(&world.model.requests());
}

#[test]
fn a_failing_command_gets_three_attempts_which_are_not_turns() {
    let world = world!();
    use_script(&world, "echo >> tries; [ $(wc -l < tries) = 3 ] || exit 1; ANSWER; echo; echo ' '");
    assert_eq!(world.run(&["-p", "go", "--output-format", "json"]).json()["turns"], 1);

    for (script, cause) in [
        ("ANSWER; echo out of credit >&2; exit 4", "out of credit"),
        ("ANSWER; echo rubbish", "rubbish"),
        (
            r#"echo '{"type":"message","content":[{"type":"tool_use"}],"stop_reason":"tool_use"}'"#,
            "block 1",
        ),
        ("true", "printed nothing"),
    ] {
        world.write("tries", "");
        use_script(&world, &format!("echo >> tries; {script}"));
        world.run(&["-p", "go"]).fails(1, cause);
        assert_eq!(world.read("tries"), "\n\n\n");
    }
}

#[test]
fn a_command_need_not_read_its_input() {
    let world = world!();
    use_script(&world, "ANSWER");
    world.write("big", "x".repeat(2 << 20));

    assert_eq!(world.shell(r#""$AGENT" -p - < big"#).ok(), "fine\n");
}

#[test]
fn the_flag_beats_the_variable_which_beats_the_settings() {
    let world = world!();
    world.model.respond(|request| Reply::text(request["model"].as_str().unwrap()));
    let run = |variable: &str, flags: &[&str]| {
        let mut command = world.command(flags);
        Running::start(command.env("AGENT_MODEL_CMD", variable).args(["-p", "go"])).finish()
    };
    let command = world.model.command();

    assert_eq!(run("", &[]).ok(), "m\n");
    assert_eq!(run(&command, &[]).ok(), "default\n");
    assert_eq!(run("exit 1", &["--model", "mock/qwen/qwen3"]).ok(), "qwen/qwen3\n");
    run(&command, &["--model", "absent/m"]).fails(1, "absent");
}

#[test]
fn settings_are_layered_and_read_anew_for_each_run() {
    let world = world!();
    world.model.respond(|request| Reply::text(request["model"].as_str().unwrap()));
    world.write(
        ".agent/settings.json",
        "\u{FEFF}{\r\n// why\r\n\"model\": \"mock/project\",\r\n\"modle\": 1,\r\n}",
    );
    let outcome = world.run(&["-p", "go"]);
    assert_eq!(outcome.ok(), "project\n");
    assert!(outcome.stderr.contains("settings.json:4") && outcome.stderr.contains("\"model\""));

    world.write(".agent/settings.local.json", r#"{"model": "mock/local"}"#);
    assert_eq!(world.run(&["-p", "go"]).ok(), "local\n");

    world.write(".agent/settings.local.json", "{\n\"model\": \"mock/local\"\n\"a\": 1}");
    world.run(&["-p", "go"]).fails(1, "settings.local.json:");
    world.write(".agent/settings.local.json", "{\n\n\"model\": 5}");
    world.run(&["-p", "go"]).fails(1, "settings.local.json:3");
}

#[test]
fn with_no_model_the_error_shows_how_to_get_one() {
    let world = world!();
    world.write(world.agent_home.join("settings.json"), "");

    world.run(&["-p", "go"]).fails(1, "ANTHROPIC_API_KEY");
}

#[test]
fn an_empty_reply_is_never_sent_back() {
    let world = world!();
    let reasoning = json!([{"type": "thinking", "thinking": "hm"}]);
    let replies = [json!([]), json!([{"type": "text", "text": " \n"}]), reasoning];
    world.model.script(replies.map(|content| Reply::blocks(content, "end_turn")));
    world.model.script([Reply::text("at last")]);

    world.run(&["-p", "go"]).ok();
    (0..3).for_each(|_| assert_eq!(world.run(&["--continue", "-p", "well?"]).code, Some(0)));

    let request = world.model.last_request();
    assert!(
        request["messages"].as_array().unwrap().iter().all(|message| message["role"] == "user")
    );
}

#[test]
fn a_call_that_was_cut_off_never_runs() {
    let world = world!();
    world.model.respond(|_| Reply::bash("touch made").stop_reason("max_tokens"));

    world.run(&["--yes", "-p", "go"]).fails(1, "output limit");

    let is_explained = |result: &Value| result["content"].as_str().unwrap().contains("cut off");
    assert!(!world.exists("made") && world.model.results().iter().all(is_explained));
    assert_eq!(world.model.requests().len(), 3);
}

#[test]
fn an_answer_that_was_cut_off_is_finished() {
    let world = world!();
    world.model.script([Reply::text("The first ha").stop_reason("max_tokens"), Reply::text("lf.")]);

    assert_eq!(world.run(&["-p", "go"]).ok(), "The first half.\n");
    assert!(last_text(&world.model.last_request()).contains("cut off"));
}

#[test]
fn only_cut_offs_in_a_row_end_a_run() {
    let world = world!();
    let cut = || Reply::bash("true").stop_reason("max_tokens");
    world.model.script([cut(), cut(), Reply::bash("true"), cut(), cut(), Reply::text("done")]);

    assert_eq!(world.run(&["--yes", "-p", "go"]).ok(), "done\n");
}

#[test]
fn subagents_side_by_side_cannot_pass_the_turn_cap() {
    let world = world!();
    let task = ("task", json!({"agent": "general-purpose", "prompt": "look"}));
    world.model.script([Reply::calls(vec![task; 4])]);
    world.model.respond(|_| Reply::text("seen"));

    world.run(&["--yes", "--max-turns", "3", "-p", "go"]).fails(1, "--max-turns");

    assert_eq!(world.model.requests().len(), 3);
}
