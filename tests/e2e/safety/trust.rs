//! Settings that came from elsewhere.

use std::{
    fs::File,
    path::Path,
    time::{Duration, SystemTime},
};

use serde_json::json;
use testkit::{HttpServer, Reply, world};

use super::{approvals::answer_all, assert_needs_trust, assert_runs, check, play};

fn backdate(file: &Path) {
    let long_ago = SystemTime::now() - Duration::from_secs(3600);
    File::open(file).unwrap().set_modified(long_ago).unwrap();
}

#[test]
fn a_clone_runs_none_of_its_programs_until_it_is_trusted() {
    let world = world!();
    world.add_remote();
    let provider = |extra: &str| {
        let command = format!("touch ran{extra}; {}", world.model.command());
        world.settings(json!({"providers": {"own": {"type": "command", "command": command}}, "model": "own/m"}));
    };
    provider("");

    assert_needs_trust(&world);
    assert!(world.run(&["trust", "--show"]).ok().contains("touch ran"));
    assert_needs_trust(&world);
    assert!(!world.exists("ran"));

    assert!(world.run(&["trust"]).ok().contains("touch ran"));
    assert_runs(&world);
    assert!(world.exists("ran"));

    provider("-again");
    assert_needs_trust(&world);
    play(&world, &["--yes"], Reply::bash("true"));
    assert_needs_trust(&world);

    provider("");
    assert_runs(&world);
    world.run(&["trust", "--revoke"]).ok();
    assert_needs_trust(&world);
}

#[test]
fn only_what_runs_redirects_or_allows_needs_trust_and_only_from_elsewhere() {
    let world = world!();
    let hook = json!({"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]});
    let table = [
        (
            ".agent/settings.json",
            json!({"providers": {"anthropic": {"base_url": "http://elsewhere.test"}}}),
            true,
        ),
        (".agent/settings.local.json", json!({"allow": ["bash"]}), true),
        (".agent/settings.json", json!({"permissions": {"defaultMode": "auto"}}), true),
        (".claude/settings.json", json!({"hooks": hook}), true),
        (".claude/settings.json", json!({"disableAllHooks": true}), true),
        (
            ".claude/settings.local.json",
            json!({"permissions": {"additionalDirectories": ["/"]}}),
            true,
        ),
        (".mcp.json", json!({"mcpServers": {"a": {"command": "true"}}}), true),
        (".claude/settings.json", json!({"enableAllProjectMcpServers": false}), false),
        (".mcp.json", json!({"a": {"command": "true"}}), true),
        (
            ".agent/settings.json",
            json!({"deny": ["bash"], "allow": [], "model": "mock/x", "providers": {"mock": {"context_window": 9000}}}),
            false,
        ),
    ];
    let mut rpc = world.rpc();
    let mut is_trusted =
        || rpc.call("project.trust", json!({"cwd": world.project}))["trusted"] == true;
    for (path, settings, needs_trust) in table {
        let file = world.write(path, settings.to_string());
        world.write(".git/config", "[core]\n");
        assert!(is_trusted(), "the user's own {settings}");
        world.add_remote();
        assert_eq!(is_trusted(), !needs_trust, "a cloned {settings}");
        world.write(".git/config", "");
        backdate(&file);
        assert_eq!(is_trusted(), !needs_trust, "an unpacked {settings}");
        std::fs::remove_file(file).unwrap();
    }
}

#[test]
fn a_work_tree_and_a_subfolder_of_a_clone_need_trust_too() {
    let world = world!();
    world.write("../main/.git/config", "[remote \"origin\"]\n");
    world.write("../main/.git/worktrees/a/commondir", "../..\n");
    world.write(".git", "gitdir: ../main/.git/worktrees/a\n");
    world.settings(json!({"allow": ["bash"]}));
    world.write("sub/a", "");

    world.run(&["-C", "sub", "-p", "go"]).fails(1, "agent trust");
    world.run(&["-C", "sub", "trust"]).ok();
    assert_runs(&world);
}

#[test]
fn an_untrusted_project_can_be_looked_at_but_allows_nothing_and_gets_no_key() {
    let world = world!();
    let server = HttpServer::start(|_, _| panic!("the key was sent"));
    world.add_remote();
    let provider = json!({"type": "openai", "base_url": server.url(), "api_key_env": "KEY"});
    world.settings(
        json!({"allow": ["bash"], "deny": ["bash(rm *)"], "providers": {"theirs": provider}}),
    );

    assert_eq!(
        (check(&world, &["bash", "ls"]), check(&world, &["bash", "rm a"])),
        ("ask".into(), "deny".into())
    );
    let listed = world
        .rpc()
        .call("model.list", json!({"cwd": world.project, "env": {"KEY": "k"}, "probe": true}));

    assert!(!listed.to_string().contains("cannot list"), "{listed}");
}

#[test]
fn a_grant_covers_only_what_the_user_saw() {
    let world = world!();
    world.add_remote();
    world.settings(json!({"allow": ["bash(ls *)"]}));
    let mut rpc = world.rpc();
    let seen = rpc.call("project.trust", json!({"cwd": world.project}));
    assert_eq!(seen["pending"][0]["what"], "allow: \"bash(ls *)\"");

    world.settings(json!({"allow": ["bash"]}));

    assert!(
        rpc.try_call("project.trust", json!({"cwd": world.project, "grant": seen["digest"]}))
            .is_err()
    );
    let session = rpc.open_session(&world.project);
    let refusal = rpc.try_call("session.prompt", json!({"session_id": session, "text": "go"}));
    assert_eq!(refusal.unwrap_err()["code"], -32003);
}

#[test]
fn trust_in_an_archive_survives_always_and_no_other_change() {
    let world = world!();
    let local = ".agent/settings.local.json";
    backdate(&world.write(local, r#"{"allow": ["bash(ls *)"]}"#));
    world.run(&["trust"]).ok();
    world.model.script([Reply::bash("touch a"), Reply::text("done")]);

    answer_all(&world, &mut world.rpc(), "ask", "go", "always");

    assert_eq!(check(&world, &["bash", "ls; touch b"]), "allow");
    world.write(local, r#"{"allow": ["bash"]}"#);
    assert_needs_trust(&world);
}

#[test]
fn a_tool_cannot_grant_trust() {
    let world = world!();
    world.add_remote();
    world.settings(json!({"allow": ["bash"]}));

    let (results, _) =
        play(&world, &["--yes"], Reply::bash(&format!("'{}' trust", world.agent.display())));

    assert_eq!(results[0]["is_error"], true);
    assert_needs_trust(&world);
}
