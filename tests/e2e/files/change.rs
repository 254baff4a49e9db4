//! `write` and `edit` on real files.

use std::{fs, os::unix::fs::MetadataExt};

use serde_json::json;
use testkit::{Reply, World, last_results, last_text, world};

use super::{assert_error, bash, edit, prompt, read, results, write};

fn mode(world: &World, path: &str) -> u32 {
    world.project.join(path).metadata().unwrap().mode() & 0o777
}

#[test]
fn two_edits_in_one_reply_both_land_and_carry_diffs() {
    let world = world!();
    let path = world.write("a.txt", b"one\r\ntwo\r\n# caf\xe9\r\n");

    let reports = results(
        &world,
        [edit("a.txt", "one\n", "1\n$1\n"), edit("./a.txt", "two", "2"), write("b.txt", "new\n")],
    );

    assert_eq!(
        reports,
        ["Edited a.txt at line 1", "Edited a.txt at line 3", "Created b.txt (4 bytes)"]
    );
    assert_eq!(fs::read(&path).unwrap(), b"1\r\n$1\r\n2\r\n# caf\xe9\r\n");
    let events = world.stored_events(&world.last_session());
    let files: Vec<_> = events.iter().filter_map(|event| event.get("file")).collect();
    assert_eq!(files[1]["path"], json!(path));
    assert!(files[1]["diff"].as_str().unwrap().contains("\n-two\r\n+2\r\n"), "{}", files[1]);
    assert_eq!(files[2]["diff"], "--- /dev/null\n+++ b.txt\n@@ -0,0 +1 @@\n+new\n");
}

#[test]
fn links_and_modes_stay() {
    let world = world!();
    world.write("script", "old");
    world.write("locked", "old");
    world.shell("chmod 755 script; chmod 444 locked; ln -s script link; ln -s to/be dangling").ok();

    let [_, _, locked] = results(
        &world,
        [edit("link", "old", "new"), write("dangling", "made"), write("locked", "")],
    );

    assert_eq!((world.read("script"), mode(&world, "script")), ("new".into(), 0o755));
    assert_eq!(world.read("to/be"), "made");
    assert!(["link", "dangling"].iter().all(|link| world.project.join(link).is_symlink()));
    assert_error(&locked, "cannot write");
    assert_eq!(world.read("locked"), "old");
}

#[test]
fn new_files_and_folders_follow_the_umask_of_each_client() {
    let world = world!();
    for (umask, folder, file) in [("077", 0o700, 0o600), ("002", 0o775, 0o664)] {
        let path = format!("{umask}/deep/file");
        world.model.script([Reply::calls([write(&path, "")]), Reply::text("done")]);
        world.shell(&format!(r#"umask {umask}; "$AGENT" --yes -p go"#)).ok();
        assert_eq!((mode(&world, umask), mode(&world, &path)), (folder, file));
    }
}

#[test]
fn a_file_that_changed_since_it_was_read_must_be_read_again() {
    let world = world!();
    world.write("a", "one");
    world.shell("ln -s a link; cp -p a stamp").ok();
    results(&world, [read("a")]);
    // The same size and time: only the content tells.
    world.shell("printf two > a; touch -r stamp a").ok();
    world.run(&["daemon", "stop"]).ok();

    let [written, edited, reread, _, after_touch, after_own] = prompt(
        &world,
        &["--continue"],
        [
            write("link", "lost"),
            edit("a", "two", "lost"),
            read("a"),
            bash("touch a"),
            edit("a", "two", "three"),
            write("a", "four"),
        ],
    );

    assert_error(&written, "a has changed since you last read it");
    assert_error(&edited, "a has changed since you last read it");
    assert_eq!(
        [reread, after_touch, after_own],
        ["1\ttwo\n", "Edited a at line 1", "Overwrote a (4 bytes)"]
    );
}

#[test]
fn a_file_that_was_deleted_or_turned_binary_can_be_written_again() {
    let world = world!();
    let [.., deleted, _, binary] = results(
        &world,
        [
            write("a", "1"),
            write("b", "1"),
            bash(r"rm a; printf '\0' > b"),
            write("a", "2"),
            read("b"),
            write("b", "2"),
        ],
    );
    assert_eq!([deleted, binary], ["Created a (1 bytes)", "Overwrote b (1 bytes)"]);
}

#[test]
fn an_approval_holds_only_for_the_file_that_it_showed() {
    let world = world!();
    world.write("shown", "old\n");
    world.write("other", "old\n");
    world.shell("ln -s shown link").ok();
    world.model.script([Reply::calls([edit("link", "old", "new")]), Reply::text("done")]);
    let mut rpc = world.rpc();
    let session = rpc.open_session(&world.project);
    rpc.call("session.prompt", json!({"session_id": session, "text": "go"}));
    let question = rpc.event("approval_requested");
    assert_eq!(question["diff"], "--- shown\n+++ shown\n@@ -1 +1 @@\n-old\n+new\n");

    world.shell("ln -sf other link").ok();
    let id = &question["approval_id"];
    rpc.call(
        "approval.answer",
        json!({"session_id": session, "approval_id": id, "decision": "allow"}),
    );

    assert!(rpc.event("tool_result")["content"].as_str().unwrap().contains("lead elsewhere"));
    assert_eq!([world.read("shown"), world.read("other")], ["old\n"; 2]);
    rpc.event("run_finished");
}

#[test]
fn sessions_that_edit_one_file_at_once_lose_nothing() {
    const SESSIONS: usize = 8;
    let world = world!();
    // Large enough that the edits overlap.
    let file = |state| {
        (0..SESSIONS).map(|n| format!("{state} {n}\n")).collect::<String>() + &"x\n".repeat(20_000)
    };
    world.write("shared", file("todo"));
    let together = std::sync::Barrier::new(SESSIONS);
    world.model.respond(move |request| {
        if let [result] = &last_results(request)[..] {
            return Reply::text(&result["is_error"].to_string());
        }
        together.wait();
        let n = last_text(request);
        Reply::calls([edit("shared", &format!("todo {n}"), &format!("done {n}"))])
    });

    let runs: Vec<_> =
        (0..SESSIONS).map(|n| world.spawn(&["--yes", "-p", &n.to_string()])).collect();

    runs.into_iter().for_each(|run| assert_eq!(run.finish().ok(), "false\n"));
    assert!(world.read("shared") == file("done"));
}
