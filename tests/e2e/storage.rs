//! The store under damage, a full disk and other releases.

use std::fs;

use rusqlite::Connection;
use serde_json::Value;
use testkit::{Reply, World, world};

fn alter_store(world: &World, statements: &str) {
    world.run(&["daemon", "stop"]).ok();
    Connection::open(world.agent_home.join("sessions.db"))
        .unwrap()
        .execute_batch(statements)
        .unwrap();
}

#[test]
fn a_store_of_a_newer_format_is_refused_untouched() {
    let world = world!();
    world.daemon();
    alter_store(&world, "PRAGMA user_version = 99");
    let before = fs::read(world.agent_home.join("sessions.db")).unwrap();

    world.run(&["-p", "go"]).fails(1, "newer");

    assert_eq!(fs::read(world.agent_home.join("sessions.db")).unwrap(), before);
}

#[test]
fn a_file_that_is_no_store_is_named_and_kept() {
    let world = world!();
    let store = world.write(world.agent_home.join("sessions.db"), "my diary ".repeat(100));

    world.run(&["sessions"]).fails(1, "sessions.db");

    assert_eq!(world.read(store), "my diary ".repeat(100));
}

#[test]
fn a_damaged_event_is_named_and_costs_only_itself() {
    for (kind, damage) in
        [("tool_result", "x'ff7b'"), ("assistant_message", "'{\"type\":\"tool_result\"}'")]
    {
        let world = world!();
        world.model.script([Reply::bash("echo hi"), Reply::text("kept"), Reply::text("resumed")]);
        world.run(&["--yes", "-p", "first"]).ok();
        let first = format!(r#"SELECT min(key) FROM events WHERE json LIKE '{{"type":"{kind}"%'"#);
        alter_store(&world, &format!("UPDATE events SET json = {damage} WHERE key = ({first})"));

        let resumed = world.run(&["--continue", "-p", "again"]);

        assert!(resumed.ok() == "resumed\n" && resumed.stderr.contains("damaged"), "{resumed:?}");
        assert!(world.model.last_request().to_string().contains("kept"));
        assert!(world.run(&["show", &world.last_session()]).ok().contains("is damaged"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_fails_the_run_and_harms_nothing() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};
    let world = world!();
    let huge = Reply::text(&"x".repeat(2 << 20));
    world.model.script([Reply::text("saved"), Reply::bash("true"), huge, Reply::text("resumed")]);
    world.run(&["-p", "first"]).ok();
    let (session, pid) = (world.last_session(), world.daemon_pid());
    let before = world.stored_events(&session);
    // A cap on the size of its files fails the daemon's writes as a full disk would.
    let leave_room = |current| {
        prlimit(Pid::from_raw(pid as i32), Resource::Fsize, Rlimit { current, maximum: None })
            .unwrap()
    };

    leave_room(Some(1 << 20));
    world.run(&["--yes", "--continue", "-p", "second"]).fails(1, "cannot save");
    leave_room(Some(0));
    world.run(&["--continue", "-p", "third"]).fails(1, "cannot save");
    assert_eq!(world.stored_events(&session)[..before.len()], before);
    leave_room(None);

    assert_eq!(world.run(&["--continue", "-p", "fourth"]).ok(), "resumed\n");
    assert_eq!(world.daemon_pid(), pid);
}

/// Each folder under `tests/fixtures/stores` holds the store of a release and its events.
#[test]
fn the_store_of_every_release_opens_whole() {
    for release in
        fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/stores")).unwrap()
    {
        let (world, release) = (world!(), release.unwrap().path());
        fs::copy(release.join("sessions.db"), world.agent_home.join("sessions.db")).unwrap();
        let expected = world.read(release.join("events.jsonl"));
        let expected: Vec<Value> =
            expected.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let session = expected[0]["session_id"].as_str().unwrap();
        world.model.script([Reply::text("resumed")]);

        assert_eq!(world.stored_events(session), expected);
        assert!(!world.run(&["show", session]).ok().contains("damaged"));
        assert!(world.run(&["sessions", "--all", "--search", "fixture"]).ok().contains(session));
        assert_eq!(world.run(&["--resume", session, "-p", "go on"]).ok(), "resumed\n");
        assert!(world.model.last_request().to_string().contains("fixture"));
    }
}
