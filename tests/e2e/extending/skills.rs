//! Finding, listing and loading skills.

use std::{fs, os::unix::fs::symlink};

use serde_json::json;
use testkit::world;

use super::*;

fn skill(name: &str) -> (&'static str, Value) {
    ("skill", json!({"name": name}))
}

#[test]
fn a_skill_is_listed_and_loaded_with_its_folder() {
    let world = world!();
    let text = "---\nname: deploy\ndescription: Ships it\n---\nRun ship.sh for $1.\n---\nEnd\n";
    let file = world.write(".agent/skills/ship/SKILL.md", text);
    let manual = "---\ndescription: By hand\ndisable-model-invocation: Yes\n---\nCareful";
    world.write(".agent/skills/manual/SKILL.md", manual);

    play(&world, &[], Reply::calls(["deploy", "deplyo", "manual"].map(skill))).ok();

    let request = world.model.last_request();
    assert_has(system(&request), &["- deploy: Ships it"]);
    assert_lacks(system(&request), &["ship.sh", "manual"]);
    let folder = file.parent().unwrap().display();
    let results = contents(&world);
    assert_eq!(
        results[0],
        format!("Run ship.sh for $1.\n---\nEnd\n\nThis skill's folder: {folder}")
    );
    assert_has(&results[1], &["did you mean \"deploy\""]);
    let errors: Vec<_> = world.model.results().iter().map(|it| it["is_error"] == true).collect();
    assert_eq!(errors, [false, true, true]);
}

#[test]
fn the_project_wins_over_the_user_and_our_folder_over_others() {
    let world = world!();
    world.write(".git/HEAD", "");
    let roots = [".agent", ".agents", ".claude"].map(|name| world.project.join(name));
    let homes = [".config/agent", ".agents", ".claude"].map(|name| world.home.join(name));
    for (rank, root) in roots.iter().chain(&homes).enumerate() {
        for name in 0..=rank {
            world.write(
                root.join(format!("skills/s{name}/SKILL.md")),
                described(&rank.to_string(), "x"),
            );
        }
    }
    world.write("sub/file", "");

    let found = run_at_home(&world, &["-C", "sub", "config", "--output-format", "json"]).json();

    let skills = found["skills"].as_array().unwrap();
    let ranks: Vec<_> = skills.iter().map(|skill| &skill["description"]).collect();
    assert_eq!(ranks, ["0", "1", "2", "3", "4", "5"]);
    assert_eq!(config(&world)["skills"].as_array().unwrap().len(), 3, "AGENT_HOME hides the rest");
}

#[test]
fn a_broken_file_is_named_with_its_line_and_costs_only_itself() {
    let world = world!();
    world.write(".agent/skills/open/SKILL.md", "\n---\nname: open\n");
    world.write(".agent/commands/binary.md", b"text\n\xff\0");
    world.write(".agent/agents/huge.md", "x".repeat(2 << 20));
    world.write(".agent/skills/good/SKILL.md", described("Fine", "x"));
    world.model.script([Reply::text("ok")]);

    let outcome = world.run(&["-p", "hi"]);

    assert_eq!(outcome.ok(), "ok\n");
    assert_has(&outcome.stderr, &["open/SKILL.md:2", "binary.md:2", "huge.md is over the limit"]);
    assert_has(system(&world.model.last_request()), &["- good: Fine"]);
    world.run(&["-p", "/open"]).fails(1, "never closed");
}

#[test]
fn files_load_however_they_were_saved() {
    let world = world!();
    let text = described("Für SQL. Example: joins", "One\nTwo\n");
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [(&str, Vec<u8>); 4] = [
        ("a/SKILL.md", format!("\u{feff}{}", text.replace('\n', "\r\n")).into()),
        ("b/SKILL.md", utf16),
        ("c/skill.md", text.replace("---\n", "--- \n").into()),
        ("group/d/SKILL.md", text.replace('\n', "\r").into()),
    ];
    for (path, bytes) in variants {
        world.write(format!(".agent/skills/{path}"), bytes);
    }
    for name in ["a", "b", "c", "d"] {
        let request = request(&world, &format!("/{name}"));
        assert_has(system(&request), &[&format!("- {name}: Für SQL. Example: joins\n")]);
        assert_eq!(last_text(&request), "One\nTwo\n");
    }
}

#[test]
fn linked_skills_are_found_once_and_a_cycle_ends() {
    let world = world!();
    let skills = world.project.join(".agent/skills");
    let real = world.write(world.home.join("dots/folder/SKILL.md"), described("Folder", "x"));
    let file = world.write(world.home.join("dots/one.md"), described("File", "x"));
    let key = world.write(world.home.join("key"), "SECRET");
    ["file", "leak"].iter().for_each(|name| fs::create_dir_all(skills.join(name)).unwrap());
    let folder = real.parent().unwrap();
    let links = [
        (folder, "folder"),
        (folder, "twin"),
        (&file, "file/SKILL.md"),
        (&key, "leak/SKILL.md"),
        (&skills, "loop"),
    ];
    links.iter().for_each(|(target, name)| symlink(target, skills.join(name)).unwrap());

    let found = config(&world);

    let names: Vec<_> = found["skills"].as_array().unwrap().iter().map(|it| &it["name"]).collect();
    assert_eq!(names, ["file", "folder"]);
    assert_lacks(&found.to_string(), &["SECRET"]);
}

#[test]
fn a_huge_collection_keeps_every_name_and_shows_each_edit() {
    let world = world!();
    let path = |index| format!(".agent/skills/s{index}/SKILL.md");
    for index in 0..500 {
        world.write(path(index), described(&format!("old {}", "word ".repeat(400)), "x"));
    }
    let first = request(&world, "hi");
    assert_eq!(system(&first).matches(": old word").count(), 500);
    assert!(system(&first).len() < 100_000);
    assert_eq!(system(&request(&world, "hi")), system(&first));

    // The same size and modification time, as `rsync -t` or a quick second save leaves them.
    let file = world.project.join(path(0));
    let modified = file.metadata().unwrap().modified().unwrap();
    world.write(&file, world.read(&file).replace("old", "new"));
    fs::File::open(&file).unwrap().set_modified(modified).unwrap();

    assert_has(system(&request(&world, "hi")), &["- s0: new word"]);
}

#[test]
fn the_prompt_and_all_tools_stay_small() {
    let world = world!();
    let request = request(&world, "hi");
    assert_eq!(request["tools"].as_array().unwrap().len(), 8);
    assert!(request["system"].to_string().len() + request["tools"].to_string().len() < 5_000);
}

#[test]
fn a_name_with_spaces_is_listed_beside_the_folder() {
    let world = world!();
    world.write(".agent/skills/pdf/SKILL.md", described("Fills forms\nname: PDF Tools", "x"));
    assert_has(system(&request(&world, "hi")), &["- pdf (PDF Tools): Fills forms"]);
}
