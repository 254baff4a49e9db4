//! Where extensions meet permissions and trust.

use std::os::unix::fs::symlink;

use serde_json::json;
use testkit::world;

use super::{
    claude_hooks::{decide, install},
    *,
};

fn bash(command: &str) -> (&'static str, Value) {
    ("bash", json!({"command": command}))
}

#[test]
fn allowed_tools_grant_for_one_run_once_the_file_is_trusted() {
    let world = world!();
    world.add_remote();
    let command = "---\nallowed-tools: Bash(echo:*), Bash(touch *)\n---\nSay !`echo $1`";
    world.write(".claude/commands/go.md", command);
    world.run(&["-p", "/go hi"]).fails(1, "`echo hi` may not run");

    world.run(&["trust"]).ok();
    world.model.script([Reply::bash("touch one"), Reply::text("ok")]);
    world.run(&["-p", "/go hi"]).ok();
    assert_eq!(last_text(&world.model.requests()[0]), "Say hi");
    play(&world, &["--continue"], Reply::bash("touch two")).ok();
    play(&world, &[], Reply::calls([("skill", json!({"name": "go"})), bash("touch three")])).ok();

    assert_eq!(["one", "two", "three"].map(|name| world.exists(name)), [true, false, false]);
}

#[test]
fn a_command_attaches_only_files_that_may_be_read() {
    let world = world!();
    world.settings(json!({"deny": ["read(private.txt)"]}));
    for name in ["a.txt", "private.txt", ".env", "../outside"] {
        world.write(name, format!("text of {name}"));
    }
    world.write(".agent/commands/look.md", "See @$1, @private.txt, @.env, @../outside, @nobody.");
    world.model.script([Reply::text("ok")]);

    let outcome = world.run(&["-p", "/look a.txt"]);

    let text = last_text(&world.model.last_request());
    assert_has(&text, &["See @a.txt,", "text of a.txt"]);
    assert_eq!(text.matches("text of").count(), 1);
    assert_has(&outcome.stderr, &["@private.txt was not attached"]);
}

#[test]
fn a_clones_instructions_reach_outside_only_with_trust() {
    let world = world!();
    world.add_remote();
    world.user_settings(json!({"deny": ["read(denied.md)"]}));
    world.write("AGENTS.md", "@~/notes @../near @.env @.git/config @link.md @denied.md @fine.md");
    let far = [
        world.home.join("notes"),
        world.root.join("near"),
        world.root.join("linked"),
        world.root.join("local"),
        ".env".into(),
    ];
    far.iter().for_each(|path| drop(world.write(path, "FAR")));
    symlink(&far[2], world.project.join("link.md")).unwrap();
    symlink(&far[3], world.project.join("CLAUDE.local.md")).unwrap();
    world.write("denied.md", "DENIED");
    world.write("fine.md", "FINE");
    world.model.respond(|_| Reply::text("ok"));

    assert_has(&world.run(&["-p", "hi"]).stderr, &["agent trust"]);
    assert_has(system(&world.model.last_request()), &["FINE"]);
    assert_lacks(system(&world.model.last_request()), &["FAR", "DENIED", "example.com"]);

    world.run(&["trust"]).ok();
    world.run(&["-p", "hi"]).ok();
    assert_eq!(system(&world.model.last_request()).matches("FAR").count(), far.len());
    assert_lacks(system(&world.model.last_request()), &["DENIED"]);
}

#[test]
fn a_hooks_allow_skips_the_question_but_not_a_rule() {
    let world = world!();
    world.settings(json!({"deny": ["bash(touch denied)"], "allow": ["write"]}));
    install(
        &world,
        &[("PreToolUse", "Bash", &decide("allow")), ("PreToolUse", "Write", &decide("ask"))],
    );
    let write = ("write", json!({"file_path": "asked", "content": ""}));

    play(&world, &[], Reply::calls([bash("touch ran"), bash("touch denied"), write])).ok();

    assert_eq!(["ran", "denied", "asked"].map(|name| world.exists(name)), [true, false, false]);
    assert_has(&contents(&world)[2], &["policy"]);
}

#[test]
fn a_hook_with_a_condition_sees_only_matching_calls() {
    let world = world!();
    let handler = json!({"type": "command", "if": "Bash(touch *)", "command": "exit 2"});
    world.settings(json!({"hooks": {"PreToolUse": [{"matcher": "bash", "hooks": [handler]}]}}));

    play(&world, &["--yes"], Reply::calls([bash("echo hi"), bash("ls && touch ran")])).ok();

    assert_eq!(contents(&world)[0], "hi\n");
    assert!(!world.exists("ran"));
}

#[test]
fn an_agents_own_hooks_guard_only_it_and_need_trust() {
    let world = world!();
    world.add_remote();
    world.user_settings(json!({"allow": ["bash(echo *)"]}));
    let hooks = "hooks:\n  PreToolUse:\n    - matcher: Bash\n      hooks:\n        - command: touch hooked; exit 2";
    world.write(".claude/agents/db.md", format!("---\ndescription: A: b\n{hooks}\n---\nBody"));
    let run = || {
        let task = ("task", json!({"agent": "db", "prompt": "x"}));
        let replies =
            [Reply::calls([task, bash("echo top")]), Reply::bash("echo inner > /dev/null")];
        world.model.script(replies.into_iter().chain(["done", "ok"].map(Reply::text)));
        world.run(&["-p", "go"]).stderr
    };

    assert_has(&run(), &["agent trust"]);
    assert!(!world.exists("hooked"));
    world.run(&["trust"]).ok();
    run();

    assert!(world.exists("hooked"));
    assert_eq!(contents(&world), ["done", "top\n"]);
}

#[test]
fn a_subagent_has_its_parents_mode_and_a_skills_folder_is_readable() {
    let world = world!();
    let skill = world.write(world.root.join("dots/pdf/SKILL.md"), described("PDFs", "See notes"));
    let notes = world.write(skill.with_file_name("notes"), "NOTES");
    world.write(".agent/skills/.keep", "");
    symlink(skill.parent().unwrap(), world.project.join(".agent/skills/pdf")).unwrap();
    world.model.script([
        Reply::call("task", json!({"agent": "general-purpose", "prompt": "x"})),
        Reply::calls([
            ("skill", json!({"name": "pdf"})),
            ("read", json!({"file_path": notes})),
            ("write", json!({"file_path": "a", "content": ""})),
        ]),
    ]);
    world.model.respond(|_| Reply::text("ok"));

    world.run(&["--mode", "plan", "-p", "go"]).ok();

    assert_has(&world.model.requests()[2].to_string(), &["NOTES", "mode plan"]);
    assert!(!world.exists("a"));
}
