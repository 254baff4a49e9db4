//! Rules and modes in a run that can ask nobody, and `agent check`.

use std::os::unix::fs::symlink;

use serde_json::json;
use testkit::{Reply, world};

use super::{check, content, play};

#[test]
fn every_part_of_a_command_is_judged_and_stderr_names_the_missing_rule() {
    let world = world!();
    world.settings(json!({"allow": ["bash(echo *)"], "permissions": {"deny": ["bash(rm *)"]}}));
    world.write("kept", "");
    let commands = ["echo a && echo b", "echo $(rm kept)", "echo a; touch made"];

    let calls = Reply::calls(commands.map(|command| ("bash", json!({"command": command}))));
    let (results, outcome) = play(&world, &[], calls);

    assert_eq!(content(&results[0]), "a\nb\n");
    assert!(content(&results[1]).contains("deny rule bash(rm *)"), "{results:?}");
    assert_eq!(results[2]["is_error"], true);
    assert!(outcome.stderr.contains("bash(touch *)"), "{outcome:?}");
    assert!(world.exists("kept") && !world.exists("made"));
}

#[test]
fn yes_follows_no_rule() {
    let world = world!();
    world.settings(json!({"deny": ["bash", "not a rule"]}));

    let (results, _) = play(&world, &["--yes"], Reply::bash("echo hi"));

    assert_eq!(content(&results[0]), "hi\n");
}

#[test]
fn a_read_rule_binds_searches_links_and_detours() {
    let world = world!();
    world.settings(json!({"deny": ["read(secret.txt)"], "ask": ["read(private/**)"]}));
    for path in ["secret.txt", "private/a", ".env", "sub/.env.local", "../outside"] {
        world.write(path, "needle hunter2\n");
    }
    world.write("sub/plain.txt", "needle\n");
    symlink("secret.txt", world.project.join("alias")).unwrap();
    symlink("../outside", world.project.join("way-out")).unwrap();

    let reads = ["secret.txt", "sub/../secret.txt", "alias", "way-out", ".env", "private/a"];
    let reads = reads.map(|path| ("read", json!({"file_path": path})));
    let searches = [
        ("grep", json!({"pattern": "needle", "path": "alias"})),
        ("grep", json!({"pattern": "needle"})),
        ("glob", json!({"pattern": "**/*"})),
    ];
    let (results, _) = play(&world, &[], Reply::calls(reads.into_iter().chain(searches)));

    assert!(results[..7].iter().all(|result| result["is_error"] == true), "{results:#?}");
    assert!(results.iter().all(|result| !content(result).contains("hunter2")), "{results:#?}");
    assert!(content(&results[7]).contains("sub/plain.txt:1:needle"));
    let listed = content(&results[8]);
    assert!(listed.contains("plain.txt"), "{listed}");
    assert!(
        ["secret", "private/", ".env", "alias"].iter().all(|name| !listed.contains(name)),
        "{listed}"
    );
}

#[test]
fn a_link_does_not_carry_an_edit_out_of_the_project_or_into_its_settings() {
    let world = world!();
    world.write("config/settings.json", r#"{"allow": ["edit(src/**)"]}"#);
    symlink("config", world.project.join(".agent")).unwrap();
    symlink(&world.home, world.project.join("src")).unwrap();
    symlink("../missing", world.project.join("dangling")).unwrap();

    for path in ["src/a", "dangling", "config/settings.json", "config/settings.local.json"] {
        assert_eq!(check(&world, &["--mode", "edits", "write", path]), "ask", "{path}");
    }
    assert_eq!(check(&world, &["--mode", "edits", "write", "a"]), "allow");
}

#[test]
fn saved_output_and_the_users_skills_are_readable() {
    let world = world!();
    let skill = world.write(world.agent_home.join("skills/pdf/notes.md"), "");
    let saved = world.agent_home.join("output/a.txt");

    for (path, decision) in
        [(skill, "allow"), (saved, "allow"), (world.agent_home.join("settings.json"), "ask")]
    {
        assert_eq!(check(&world, &["read", path.to_str().unwrap()]), decision);
    }
}

#[test]
fn check_names_the_rule_and_its_file() {
    let world = world!();
    let rules = json!({"permissions": {"allow": ["Bash(git:*)", "Edit(/src/**)"], "additionalDirectories": ["../home"]}});
    let theirs = world.write(".claude/settings.json", rules.to_string());
    world.write(".agent/settings.local.json", r#"{"deny": ["bash(git push *)"]}"#);

    let allowed = format!("allow\nthe allow rule Bash(git:*) in {}\n", theirs.display());
    assert_eq!(world.run(&["check", "bash", "git log"]).ok(), allowed);
    let asked = "ask\nno rule allows `make all`\nto allow it: bash(make all *)\n";
    assert_eq!(world.run(&["check", "Bash", "make all"]).ok(), asked);
    let denied = world.run(&["check", "bash", "git push", "--output-format", "json"]).json();
    assert_eq!(
        (&denied["decision"], &denied["rule"]),
        (&json!("deny"), &json!("bash(git push *)"))
    );
    assert_eq!(check(&world, &["write", "src/a.rs"]), "allow");
    assert_eq!(check(&world, &["read", "~/a"]), "allow");
    assert_eq!(check(&world, &["mcp__db__query"]), "ask");
    assert_eq!(check(&world, &["--yes", "bash", "git push"]), "allow");
    world.run(&["check", "bsah", "ls"]).fails(1, "bash");
}

#[test]
fn the_default_mode_comes_from_the_settings_but_yes_never_from_a_project() {
    let world = world!();
    world.write(".claude/settings.json", r#"{"permissions": {"defaultMode": "acceptEdits"}}"#);
    assert_eq!(check(&world, &["write", "a"]), "allow");
    assert_eq!(check(&world, &["--mode", "ask", "write", "a"]), "ask");

    world.settings(json!({"permissions": {"defaultMode": "yes"}}));
    let (results, outcome) = play(&world, &[], Reply::bash("true"));

    assert_eq!(results[0]["is_error"], true);
    assert!(outcome.stderr.contains("the mode \"yes\" is ignored"), "{outcome:?}");
}

#[test]
fn a_broken_restriction_stops_the_run_and_a_broken_allowance_is_a_notice() {
    let world = world!();
    for deny in [json!(["bash(rm *"]), json!("bash(rm *)"), json!([7])] {
        world.settings(json!({"deny": deny}));
        world.run(&["-p", "go"]).fails(1, "settings.json:");
    }

    world.settings(json!({"allow": ["bash(ls", "raed"], "permissions": {"denny": []}}));
    let notices = world.run(&["check", "bash", "ls"]).stderr;

    for notice in ["\"bash(ls\" is ignored", "did you mean \"read\"", "did you mean \"deny\""] {
        assert!(notices.contains(notice), "{notices}");
    }
}

#[test]
fn bad_input_is_the_models_mistake_and_no_denial() {
    let world = world!();
    let calls = [("bash", json!({"command": 1})), ("read", json!({"file_path": ["a"]}))];

    let (results, outcome) = play(&world, &[], Reply::calls(calls));

    for result in results {
        assert!(
            result["is_error"] == true && content(&result).starts_with("bad input"),
            "{result}"
        );
    }
    assert_eq!(outcome.stderr, "");
}

#[test]
fn a_script_that_a_hook_runs_is_guarded_like_the_settings() {
    let world = world!();
    world.settings(json!({"hooks": {"PreToolUse": [{"matcher": "*", "command": "sh ci/a.sh"}]}}));

    assert_eq!(check(&world, &["--mode", "edits", "write", "ci/a.sh"]), "ask");
    assert_eq!(check(&world, &["--mode", "edits", "write", "ci/b.sh"]), "allow");
}

#[test]
fn a_rule_that_forbids_a_link_holds_whatever_it_leads_to() {
    let world = world!();
    world.settings(json!({"deny": ["read(keys/**)"]}));
    world.write("store/a", "");
    symlink("store", world.project.join("keys")).unwrap();

    assert_eq!(check(&world, &["read", "keys/a"]), "deny");
}
