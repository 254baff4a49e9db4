//! A session that outgrows the context window.

use serde_json::{Value, json};
use testkit::{Reply, World, last_text, world};

const TASK: &str = "Rename  `foo` to \"bar\", and nothing else.";

fn asks_for_summary(request: &Value) -> bool {
    last_text(request).contains("your summary")
}

fn set_window(world: &World, tokens: u64) {
    world.settings(json!({"providers": {"mock": {"context_window": tokens}}}));
}

fn compactions(world: &World) -> usize {
    let events = world.stored_events(&world.last_session());
    events.iter().filter(|event| event["type"] == "compacted").count()
}

#[test]
fn a_long_run_stays_inside_the_window_and_keeps_its_task() {
    let world = world!();
    set_window(&world, 10_000);
    let steps = std::sync::atomic::AtomicUsize::new(0);
    world.model.respond(move |request| {
        let reply = match asks_for_summary(request) {
            true => Reply::text("We decided on plan B."),
            false if steps.fetch_add(1, std::sync::atomic::Ordering::Relaxed) < 25 => {
                Reply::bash("yes filler | head -c 3000")
            }
            false => Reply::text("done"),
        };
        reply.usage(request.to_string().len() as u64 / 4, 10)
    });

    let printed = world.run(&["--yes", "--output-format", "json", "-p", TASK]).json();

    let requests = world.model.requests();
    assert_eq!(printed["turns"], requests.len(), "summaries are turns");
    assert!(compactions(&world) >= 2 && requests.len() == 26 + compactions(&world));
    for request in &requests {
        assert!(request.to_string().len() < 40_000 && request["system"] == requests[0]["system"]);
        assert!(request["messages"][0]["content"][0]["text"].as_str().unwrap().ends_with(TASK));
    }
    assert!(world.model.last_request()["messages"][0].to_string().contains("plan B"));
    assert_eq!(world.run(&["show", &world.last_session()]).ok().matches("**bash**").count(), 25);
}

#[test]
fn a_summary_survives_a_restart_and_the_new_prompt_stays_as_it_is() {
    let world = world!();
    set_window(&world, 1_000);
    let replies =
        [Reply::text("old answer").usage(900, 1), Reply::text("The gist."), Reply::text("1")];
    world.model.script(replies.into_iter().chain([Reply::text("2")]));
    world.run(&["-p", "old prompt"]).ok();

    world.run(&["--continue", "-p", TASK]).ok();
    world.run(&["daemon", "stop"]).ok();
    world.run(&["--continue", "-p", "more"]).ok();

    let requests = world.model.requests();
    let messages = requests[2]["messages"].to_string();
    assert!(messages.contains("The gist.") && !messages.contains("old prompt"));
    assert_eq!(last_text(&requests[2]), TASK);
    testkit::assert_extends(&requests[2..]);
}

#[test]
fn a_summary_that_frees_nothing_is_not_repeated() {
    let world = world!();
    set_window(&world, 1_000);
    let full = |reply: Reply| reply.usage(950, 1);
    world.model.script([Reply::bash("true"), Reply::text("The gist.")].map(full));
    world.model.script([Reply::bash("true"), Reply::bash("true"), Reply::text("done")].map(full));

    assert_eq!(world.run(&["--yes", "-p", TASK]).ok(), "done\n");
    assert_eq!(compactions(&world), 1);
}

#[test]
fn a_model_that_will_not_summarise_fails_the_run_and_loses_nothing() {
    let world = world!();
    set_window(&world, 1_000);
    world.model.respond(|_| Reply::bash("echo ran >> log").usage(950, 1));

    world.run(&["--yes", "-p", TASK]).fails(1, "cannot summarise");

    assert_eq!((world.model.requests().len(), world.read("log")), (1 + 3, "ran\n".into()));
    world.settings(json!({}));
    world.model.script([Reply::text("done")]);
    world.run(&["--continue", "-p", "go on"]).ok();
    assert_eq!((world.model.results().len(), compactions(&world)), (1, 0));
}

#[test]
fn a_client_can_ask_for_a_summary() {
    let world = world!();
    world.model.script([Reply::text("answer"), Reply::text("The gist.")]);
    let mut rpc = world.rpc();
    let session = rpc.open_session(&world.project);
    rpc.call("session.compact", json!({"session_id": session}));
    assert_eq!(rpc.event("run_finished")["status"], "error");
    world.run(&["--resume", &session, "-p", TASK]).ok();

    rpc.call("session.compact", json!({"session_id": session, "focus": "the tests"}));

    assert!(rpc.event("compacted")["summary"].as_str().unwrap().contains("The gist."));
    assert!(last_text(&world.model.last_request()).ends_with("the tests"));
}

#[test]
fn a_result_larger_than_the_window_is_never_sent() {
    let world = world!();
    set_window(&world, 4_000);
    let flood = Reply::bash("yes filler | head -c 29000").usage(1_500, 1);
    world.model.script([flood, Reply::text("The gist."), Reply::text("done")]);

    assert_eq!(world.run(&["--yes", "-p", TASK]).ok(), "done\n");

    assert!(world.model.requests().iter().all(|request| request.to_string().len() < 16_000));
}

#[test]
fn a_count_of_tokens_that_cannot_be_true_is_not_believed() {
    let world = world!();
    set_window(&world, 5_000);
    let step = Reply::bash("yes filler | head -c 6000").usage(9, 2);
    world.model.script([step.clone(), step.clone(), step]);
    world.model.script([Reply::text("The gist."), Reply::text("done")]);

    assert_eq!(world.run(&["--yes", "-p", TASK]).ok(), "done\n");
}

#[test]
fn the_words_before_a_call_are_no_summary() {
    let world = world!();
    set_window(&world, 1_000);
    let call = json!({"type": "tool_use", "id": "a", "name": "bash", "input": {"command": "ls"}});
    let eager = Reply::blocks(json!([{"type": "text", "text": "Let me look."}, call]), "tool_use");
    world.model.script([Reply::bash("true").usage(900, 1), eager]);
    world.model.script([Reply::text("The gist."), Reply::text("done")]);

    assert_eq!(world.run(&["--yes", "-p", TASK]).ok(), "done\n");

    assert!(last_text(&world.model.last_request()).contains("The gist."));
}

#[test]
fn it_starts_at_four_fifths_of_the_window_and_names_the_files_touched() {
    let world = world!();
    set_window(&world, 1_000);
    let write = Reply::call("write", json!({"file_path": "notes.txt", "content": "x"}));
    world.model.script([write.usage(700, 1), Reply::bash("true").usage(800, 1)]);
    world.model.script([Reply::text("The gist."), Reply::text("done")]);

    assert_eq!(world.run(&["--yes", "-p", TASK]).ok(), "done\n");

    let summary = world.model.last_request()["messages"][0].to_string();
    assert!(summary.contains("The gist.") && summary.contains("notes.txt"), "{summary}");
}
