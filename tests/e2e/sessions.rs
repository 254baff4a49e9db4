//! Stored sessions: resuming, finding, copying and deleting them.

use serde_json::{Value, json};
use testkit::{Reply, World, assert_extends, last_text, world};

fn echoing_world() -> World {
    let world = world!();
    world.model.respond(|request| Reply::text(&format!("heard {}", last_text(request))));
    world
}

fn start(world: &World, flags: &[&str], prompt: &str) -> String {
    let printed = world.run(&[flags, &["--output-format", "json", "-p", prompt]].concat()).json();
    printed["session_id"].as_str().unwrap().to_owned()
}

fn titles(world: &World, flags: &[&str]) -> Vec<Value> {
    let listed = world.run(&[&["sessions", "--output-format", "json"], flags].concat()).json();
    listed["sessions"].as_array().unwrap().iter().map(|session| session["title"].clone()).collect()
}

#[test]
fn continue_takes_this_folders_last_active_session() {
    let world = echoing_world();
    world.write("sub/file", "");
    world.run(&["--continue", "-p", "go"]).fails(1, "no session");
    let (first, second) = (start(&world, &[], "first"), start(&world, &[], "second\nline"));
    start(&world, &["-C", "sub"], "elsewhere");

    assert_eq!(start(&world, &["--continue"], "more"), second);
    assert_eq!(start(&world, &["--resume", &first[..8]], "back"), first);
    assert_eq!(start(&world, &["--continue"], "more"), first);

    assert_eq!(titles(&world, &[]), ["first", "second"]);
    assert_eq!(titles(&world, &["--all"]), ["first", "second", "elsewhere"]);
    assert_extends(&[world.model.requests().remove(0), world.model.last_request()]);
    world.run(&["--resume", "nope", "-p", "go"]).fails(1, "nope");
}

#[test]
fn an_ambiguous_id_is_refused() {
    let world = world!();
    let mut rpc = world.rpc();
    let mut create =
        || rpc.call("session.create", json!({"cwd": world.project}))["session_id"].to_string();
    let mut initials: Vec<_> = (0..17).map(|_| create()[1..2].to_owned()).collect();
    initials.sort();
    let shared = &initials.windows(2).find(|pair| pair[0] == pair[1]).unwrap()[0];

    world.run(&["rm", shared]).fails(1, "ambiguous");
    assert_ne!(world.run(&["rm", ""]).code, Some(0));
    assert_eq!(titles(&world, &[]).len(), 17);
}

#[test]
fn resuming_never_inherits_yes() {
    let world = echoing_world();
    start(&world, &["--yes"], "first");
    world.model.script([Reply::bash("touch made")]);

    start(&world, &["--continue"], "again");

    assert!(!world.exists("made"));
}

#[test]
fn search_finds_words_anywhere_in_a_session() {
    let world = echoing_world();
    start(&world, &[], "Fix the Café parser");
    world.model.script([Reply::bash("echo zebra$((6 * 7))")]);
    start(&world, &["--yes"], "日本語の文章 in foo_bar.rs");
    let search = |text| titles(&world, &["--search", text]).len();

    assert_eq!([search("cafe"), search("PARS fix"), search("zebra42"), search("本語")], [1; 4]);
    assert_eq!([search("foo_bar.rs"), search("heard"), search("parser zebra42")], [1, 2, 0]);
    assert_eq!([search("\"unclosed"), search("a OR b*"), search("-x"), search("%")], [0; 4]);
    start(&world, &["--continue"], "a later giraffe");
    assert_eq!(search("giraffe"), 1);
}

#[test]
fn show_prints_markdown_that_cannot_drive_a_terminal() {
    let world = world!();
    world.model.script([Reply::bash(r"printf '```\033[2J'"), Reply::text("All done.")]);
    let session = start(&world, &["--yes"], "clear \x1b[5A it");

    let (shown, listed) = (world.run(&["show", &session]), world.run(&["sessions"]));

    for part in ["## User", "**bash**", "````\n```␛[2J\n````", "All done."] {
        assert!(shown.ok().contains(part), "{part} in {}", shown.stdout);
    }
    assert!(!shown.ok().contains('\x1b') && !listed.ok().contains('\x1b'));
}

#[test]
fn a_fork_goes_its_own_way() {
    let world = echoing_world();
    let source = start(&world, &[], "shared");
    let before = world.stored_events(&source);

    let fork = world.run(&["fork", &source]).ok().trim().to_owned();
    start(&world, &["--resume", &fork], "branch");

    assert_extends(&world.model.requests());
    assert_eq!(world.stored_events(&source), before);
    assert_eq!(world.stored_events(&fork)[0]["session_id"], fork);
    world.run(&["rm", &source]).ok();
    assert_eq!(titles(&world, &["--search", "shared"]), ["shared"]);
}

#[test]
fn a_rewind_drops_the_last_prompts() {
    let world = echoing_world();
    let source = start(&world, &[], "one");
    for prompt in ["two", "three"] {
        start(&world, &["--continue"], prompt);
    }

    let copy = world.run(&["rewind", &source, "--prompts", "2"]);
    start(&world, &["--resume", copy.ok().trim()], "instead");

    let messages = world.model.last_request()["messages"].to_string();
    assert!(messages.contains("heard one") && !messages.contains("two"));
    world.run(&["rewind", &source, "--prompts", "4"]).fails(1, "3 prompts");
}

#[test]
fn rm_deletes_only_what_it_is_asked_to_and_overwrites_it() {
    let world = echoing_world();
    let doomed = start(&world, &[], &"xylophone ".repeat(2_000));
    start(&world, &[], "kept");
    assert_eq!(titles(&world, &["--search", "xylophone"]).len(), 1);

    world.run(&["rm", &doomed]).ok();
    world.run(&["rm", "--older-than", "30d"]).ok();

    assert_eq!(titles(&world, &[]), ["kept"]);
    assert_eq!(titles(&world, &["--search", "xylophone"]).len(), 0);
    assert_eq!(world.shell(r#"grep -rl "xylophone xylophone" "$AGENT_HOME""#).stdout, "");
    world.run(&["rm", "--older-than", "soon"]).fails(2, "soon");
    world.run(&["rm", "--older-than", "0s"]).ok();
    assert_eq!(titles(&world, &[]).len(), 0);
}

#[test]
fn search_finds_a_session_by_what_its_subagent_did() {
    let world = world!();
    let task = Reply::call("task", json!({"agent": "general-purpose", "prompt": "look"}));
    world.model.script([task, Reply::bash("echo zebra"), Reply::text("seen"), Reply::text("done")]);

    world.run(&["--yes", "-p", "the safari"]).ok();

    assert_eq!(titles(&world, &["--search", "zebra safari"]), ["the safari"]);
}

#[test]
fn resuming_from_another_folder_says_where_the_session_works() {
    let world = echoing_world();
    let session = start(&world, &[], "one");

    let outcome = world.run(&["-C", "..", "--resume", &session, "-p", "two"]);

    assert_eq!(
        outcome.stderr,
        format!("notice: this session works in {}\n", world.project.display())
    );
}
