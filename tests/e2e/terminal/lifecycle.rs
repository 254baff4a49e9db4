//! Starting, steering, cancelling and leaving.

use rustix::process::Signal;
use testkit::{is_alive, kill, wait_until, world};

use super::*;

fn start_waiting_run(world: &World) -> Terminal {
    world.model.script([Reply::bash(&format!("echo $$ > pid; {WAIT}"))]);
    let mut ui = open(world, &["--yes"]);
    ui.keys("work\r").sees("○ bash");
    ui
}

#[test]
fn without_a_terminal_or_a_session_it_is_an_error() {
    let world = world!();
    world.run(&[]).fails(2, "needs a terminal");

    let mut ui = world.terminal(&["--resume", "nothing"]);

    assert_eq!(ui.sees("ERROR: no session \"nothing\"").finish(), 1);
    assert!(ui.is_restored());
}

#[test]
fn typing_during_a_run_steers_it() {
    let world = world!();
    let mut ui = start_waiting_run(&world);
    world.model.script([Reply::text("Noted.")]);

    ui.keys("use tabs\r").sees("↳ use tabs");
    world.write("go", "");

    ui.sees("❯ use tabs").sees("Noted.").loses("↳");
    assert_eq!(prompts(&world), ["work", "use tabs"]);
}

#[test]
fn escape_cancels_the_run_and_keeps_the_draft() {
    let world = world!();
    let mut ui = start_waiting_run(&world);
    let tool = world.pid_in("pid");

    ui.keys("draft").sees("❯ draft").keys(ESCAPE).sees("cancelled.").sees("❯ draft");

    assert!(!is_alive(tool));
}

#[test]
fn however_the_ui_ends_the_run_goes_on_and_the_terminal_is_restored() {
    for signal in [None, Some(Signal::TERM), Some(Signal::HUP)] {
        let world = world!();
        let mut ui = start_waiting_run(&world);
        world.model.script([Reply::text("Finished alone.")]);
        assert!(!ui.is_restored());

        match signal {
            Some(signal) => kill(ui.pid(), signal),
            None => drop(ui.keys(CTRL_D)),
        }

        ui.sees(&format!("agent attach {}", world.last_session())).loses("Type to steer");
        assert!(ui.finish() == 0 && ui.is_restored());
        world.write("go", "");
        world.terminal(&["attach"]).sees("Finished alone.");
    }
}

#[test]
fn the_bell_rings_after_a_long_run_and_not_after_a_short_one() {
    let world = world!();
    let mut ui = start_waiting_run(&world);
    number_replies(&world);

    ui.until("five seconds on the clock", |screen| {
        (5..60).any(|seconds| screen.contents().contains(&format!(" {seconds}s ·")))
    });
    assert!(!ui.output().contains('\x07'));
    world.write("go", "");
    ui.sees("reply 2").sees(READY).keys("again\r").sees("reply 3").sees(READY);

    assert_eq!(ui.output().matches('\x07').count(), 1);
}

#[test]
fn ctrl_z_gives_the_shell_a_clean_terminal() {
    let world = world!();
    let mut shell = world.program("/bin/sh");
    shell.env("AGENT", &world.agent).args(["-mc", r#""$AGENT"; echo paused; read _; fg"#]);
    let mut ui = Terminal::start(&shell, 80, 24);

    ui.sees(READY).keys("draft\x1a").sees("paused").loses("❯");
    assert!(ui.is_restored());

    assert_eq!(ui.keys("\r").sees("❯ draft").keys("\x15").keys(CTRL_D).finish(), 0);
}

#[test]
fn a_prompt_typed_before_the_start_is_sent() {
    let world = world!();
    number_replies(&world);
    let mut shell = world.program("/bin/sh");
    shell.env("AGENT", &world.agent).args(["-c", &format!(r#"{WAIT}; exec "$AGENT""#)]);
    let mut ui = Terminal::start(&shell, 80, 24);

    ui.keys("early\rhalf").sees("half");
    world.write("go", "");

    ui.sees("reply 1").sees("❯ half");
    assert_eq!(prompts(&world), ["early"]);
}

#[test]
fn when_the_daemon_dies_it_says_so_and_the_next_prompt_reconnects() {
    let world = world!();
    let mut ui = start_waiting_run(&world);
    let session = world.last_session();
    world.model.script([Reply::text("Back again.")]);

    world.signal_daemon(Signal::KILL);
    ui.sees("lost the connection").sees("--resume").sees(&session).sees(READY);

    ui.keys("go on\r").sees("interrupted").sees("Back again.");
    assert_eq!(world.last_session(), session);
}

#[test]
fn a_deleted_session_is_left() {
    let world = world!();
    number_replies(&world);
    let mut ui = open(&world, &[]);
    ui.keys("one\r").sees("reply 1").sees(READY);

    world.run(&["rm", &world.last_session()]).ok();

    ui.sees("This session was deleted.").sees("New session");
}

#[test]
fn only_max_turns_caps_a_run() {
    let world = world!();
    world.model.script((0..51).map(|_| Reply::call("glob", json!({"pattern": "*"}))));
    world.model.script([Reply::text("All done."), Reply::call("glob", json!({"pattern": "*"}))]);

    open(&world, &[]).keys("go\r").sees("All done.").sees("52 turns");
    open(&world, &["--max-turns", "1"]).keys("go\r").sees("raise --max-turns");
}

#[test]
fn with_no_model_it_says_how_to_get_one_and_leaves_the_draft_free() {
    let world = world!();
    world.write(world.agent_home.join("settings.json"), "{}");
    let mut ui = open(&world, &[]);

    ui.sees("ANTHROPIC_API_KEY").keys("hello\r").sees("✗ no model").sees("Not sent");
    assert_eq!(ui.keys(CTRL_D).finish(), 0);

    let listed = || world.run(&["sessions", "--all", "--output-format", "json"]).json();
    wait_until("no session is left", || listed()["sessions"] == json!([]));
}
