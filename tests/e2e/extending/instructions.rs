//! `AGENTS.md`, `CLAUDE.md` and what they import.

use std::os::unix::fs::symlink;

use testkit::world;

use super::*;

#[test]
fn instructions_go_from_the_user_down_to_the_working_directory() {
    let world = world!();
    world.write(".git/HEAD", "");
    world.write(world.root.join("AGENTS.md"), "ABOVE");
    world.write(world.agent_home.join("AGENTS.md"), "USER");
    world.write("AGENTS.md", "ROOT");
    world.write("CLAUDE.md", "PASSED");
    world.write(".claude/rules/all.md", "RULE");
    world.write(".claude/rules/sql.md", "---\npaths: db/**\n---\nSCOPED");
    world.write("a/AGENTS.md", "\n");
    world.write("a/CLAUDE.md", "\u{feff}MIDDLE\r\n<!-- NOTE -->\r\n");
    world.write("a/b/AGENTS.md", "HERE");
    world.write("a/b/c/AGENTS.md", "BELOW");

    world.model.script([Reply::text("ok")]);
    world.run(&["-C", "a/b", "-p", "hi"]).ok();

    let request = world.model.last_request();
    let is_marker = |line: &&str| !line.is_empty() && line.chars().all(char::is_uppercase);
    let markers: Vec<_> = system(&request).lines().filter(is_marker).collect();
    assert_eq!(markers, ["USER", "ROOT", "RULE", "MIDDLE", "HERE"]);
    assert_has(system(&request), &["sql.md", "before you work on db/**"]);
    assert_lacks(system(&request), &["NOTE"]);
    assert_has(&config(&world)["unsupported"].to_string(), &["CLAUDE.md: not read"]);
}

#[test]
fn imports_are_relative_loaded_once_and_bounded() {
    let world = world!();
    world.write("CLAUDE.md", "See @docs/1.md, @alice and `@code.md`.");
    symlink("CLAUDE.md", world.project.join("AGENTS.md")).unwrap();
    world.write("code.md", "CODE");
    for hop in 1..=5 {
        world.write(format!("docs/{hop}.md"), format!("HOP{hop} @{}.md @../CLAUDE.md", hop + 1));
    }

    let request = request(&world, "hi");

    assert_has(system(&request), &["HOP1", "HOP4"]);
    assert_lacks(system(&request), &["HOP5", "CODE"]);
    assert_eq!(system(&request).matches("@alice").count(), 1);
}
