//! Rules about paths.

use protocol::{Mode, api::Effect::*};

use super::{expect, policy, verdict};

#[test]
fn some_files_ask_in_every_mode_and_past_broad_rules() {
    let policy = policy(Mode::Auto, &["read", "edit", "edit(**)", "read(*)"], &[], &[]);
    expect(&policy, Allow, "read", &["a", ".git/config", ".env.example", ".envrc", "~/skills/a/b"]);
    expect(
        &policy,
        Ask,
        "read",
        &["../a", "/etc/hosts", "~/a", ".env", "a/.env.local", "../project2/a"],
    );
    expect(&policy, Allow, "write", &["a/b", ".gitignore", ".github/a", "ci/other.sh"]);
    expect(
        &policy,
        Ask,
        "write",
        &[
            "../a",
            "~/skills/a",
            ".env",
            ".agent/settings.json",
            "a/../.claude/b",
            "sub/.git/hooks/a",
            ".GIT/config",
            ".mcp.json",
            "ci/guard.sh",
        ],
    );
}

#[test]
fn allow_patterns_are_read_narrowly() {
    let allow = [
        "edit(src/**)",
        "edit(*.md)",
        "edit(lib/*)",
        "Edit(/docs)",
        "edit(~/notes/**)",
        "edit(//tmp/a)",
        "edit(/var/b)",
        "edit(../other/**)",
        "edit(.agent/skills/**)",
    ];
    let policy = policy(Mode::Ask, &allow, &[], &[]);
    expect(
        &policy,
        Allow,
        "write",
        &[
            "src/a/b.rs",
            "./src/a",
            "a/b.md",
            "lib/a",
            "docs/a/b",
            "~/notes/a",
            "/tmp/a",
            "/var/b",
            "../other/a",
            ".agent/skills/a/SKILL.md",
        ],
    );
    expect(
        &policy,
        Ask,
        "edit",
        &[
            "a/src/b",
            "src/../a",
            "srcs/a",
            "lib/a/b",
            "/docs/a",
            "../a.md",
            ".agent/a.md",
            "src/.env",
        ],
    );
}

#[test]
fn deny_patterns_are_read_widely() {
    let deny = [
        "Read(.env)",
        "read(build/**)",
        "read(keys)",
        "Read(/top.txt)",
        "read(~/.ssh/**)",
        "Write(*.lock)",
    ];
    let policy = policy(Mode::Edits, &["read(//**)", "edit"], &["read(*.pem)"], &deny);
    for tool in ["read", "grep", "glob", "edit", "write"] {
        expect(
            &policy,
            Deny,
            tool,
            &[
                ".env",
                "sub/../.env",
                "a/.env",
                "/other/.env",
                "build",
                "a/build/b",
                "keys/a",
                "top.txt",
                "~/.ssh/id",
            ],
        );
    }
    expect(&policy, Allow, "read", &["a", "builds/a", "a/top.txt", "a.lock", "/etc/hosts"]);
    expect(&policy, Ask, "grep", &["a/b.pem"]);
    expect(&policy, Deny, "edit", &["a.lock"]);
}

#[test]
fn the_suggested_rule_allows_the_call() {
    for (tool, path, rule) in [
        ("write", "src/a.rs", "edit(src/**)"),
        ("edit", "a.rs", "edit(./*)"),
        ("edit", "app/[id]/a.ts", "edit(app/[[]id[]]/**)"),
        ("edit", ".agent/settings.json", "edit(./.agent/settings.json)"),
        ("edit", "ci/guard.sh", "edit(./ci/guard.sh)"),
        ("read", ".env", "read(./.env)"),
        ("grep", "/usr/include", "read(//usr/include)"),
    ] {
        assert_eq!(verdict(&policy(Mode::Ask, &[], &[], &[]), tool, path).remedy, [rule]);
        expect(&policy(Mode::Ask, &[rule], &[], &[]), Allow, tool, &[path]);
    }
}
