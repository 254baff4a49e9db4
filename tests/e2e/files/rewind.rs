//! `agent rewind` undoing what `write` and `edit` did.

use std::fs;

use testkit::{World, world};

use super::{edit, prompt, results, write};

/// Two prompts: the first edits `a`; the second edits it twice more and creates `new/b`.
fn session_with_two_prompts(world: &World) -> String {
    world.write("a", "0\r\n");
    results(world, [edit("a", "0", "1")]);
    prompt(world, &["--continue"], [edit("a", "1", "2"), write("new/b", "b"), write("a", "3")]);
    world.last_session()
}

#[test]
fn each_rewind_undoes_one_prompt_and_the_copy_can_go_on() {
    let world = world!();
    let session = session_with_two_prompts(&world);

    let copy = world.run(&["rewind", &session]).ok().trim().to_owned();

    assert_ne!(copy, session);
    assert_eq!((world.read("a"), world.exists("new/b")), ("1\r\n".into(), false));
    let [report] = prompt(&world, &["--resume", &copy], [edit("a", "1", "9")]);
    assert_eq!(report, "Edited a at line 1");

    world.run(&["rewind", &copy, "--prompts", "2"]).ok();
    assert_eq!(world.read("a"), "0\r\n");
}

#[test]
fn several_prompts_are_undone_at_once_even_after_a_restart() {
    let world = world!();
    let session = session_with_two_prompts(&world);
    world.run(&["daemon", "stop"]).ok();

    world.run(&["rewind", &session, "--prompts", "3"]).fails(1, "cannot drop 3");
    world.run(&["rewind", &session, "--prompts", "2"]).ok();

    assert_eq!((world.read("a"), world.exists("new/b")), ("0\r\n".into(), false));
}

#[test]
fn nothing_is_undone_if_one_file_has_changed() {
    let world = world!();
    let session = session_with_two_prompts(&world);
    world.write("new/b", "the user's work");

    world.run(&["rewind", &session]).fails(1, "new/b has changed");

    assert_eq!([world.read("a"), world.read("new/b")], ["3", "the user's work"]);
    assert_eq!(world.last_session(), session);
}

#[test]
fn a_binary_comes_back_through_its_link_and_a_failed_write_is_no_obstacle() {
    let world = world!();
    let target = world.write("tool", b"\0\xff");
    world.write("locked", "kept");
    world.shell("chmod 755 tool; chmod 444 locked; ln -s tool link").ok();
    results(&world, [write("link", "text"), write("locked", "lost")]);

    world.run(&["rewind", &world.last_session()]).ok();

    assert_eq!(
        (fs::read(target).unwrap(), world.read("locked")),
        (b"\0\xff".into(), "kept".into())
    );
    world.shell("test -L link && test -x tool").ok();
}
