//! `/NAME ARGUMENTS`.

use serde_json::json;
use testkit::world;

use super::*;

#[test]
fn a_command_or_else_a_skill_becomes_the_message() {
    let world = world!();
    world.write(".agent/commands/fix.md", described("Fixes", "Fix $ARGUMENTS, only $ARGUMENTS.\n"));
    world.write(".agent/skills/fix/SKILL.md", described("Hidden by the command", "No"));
    world.write(".agent/skills/plan/SKILL.md", described("Plans", "Plan $ARGUMENTS"));
    world.write(".agent/commands/bare.md", "Review.");

    assert_eq!(
        sent(&world, "/fix $& \\1 $ARGUMENTS"),
        "Fix $& \\1 $ARGUMENTS, only $& \\1 $ARGUMENTS.\n"
    );
    assert_eq!(sent(&world, "/plan a\nb"), "Plan a\nb");
    assert_eq!(sent(&world, "/bare"), "Review.");
    assert_eq!(sent(&world, "/bare a.rs"), "Review.\n\nARGUMENTS: a.rs");
}

#[test]
fn an_unknown_name_is_an_error_and_a_path_is_a_prompt() {
    let world = world!();
    world.write(".agent/commands/review.md", "Review.");
    world.write(".agent/skills/lore/SKILL.md", "---\nuser-invocable: false\n---\nLore");

    world.run(&["-p", "/reveiw now"]).fails(1, "did you mean \"review\"");
    world.run(&["-p", "/lore"]).fails(1, "for the model only");

    assert!(world.model.requests().is_empty());
    for prompt in ["/etc/hosts is odd", "/tmp is full", "// note", "/", "see /review"] {
        assert_eq!(sent(&world, prompt), prompt);
    }
}

#[test]
fn nested_commands_go_by_their_path_or_a_unique_short_name() {
    let world = world!();
    let reset = "---\nargument-hint: [env] | --dry-run\n---\nReset $2 on $1";
    world.write(".claude/commands/db/reset.md", reset);
    world.write(".claude/commands/db/seed.md", "Seed rows");
    world.write(".claude/commands/rng/seed.md", "Seed dice");

    assert_eq!(sent(&world, "/db:reset \"my env\" users"), "Reset users on my env");
    assert_eq!(sent(&world, "/reset a b"), "Reset b on a");
    world.run(&["-p", "/seed"]).fails(1, "db:seed");
    assert_eq!(config(&world)["commands"][0]["argument_hint"], "[env] | --dry-run");
}

#[test]
fn inline_shell_runs_once_and_gets_arguments_as_text() {
    let world = world!();
    let body = "A !`printf '%s|' \"$ARGUMENTS\" '$ARGUMENTS[1]'` B !`grep x /dev/null`.";
    world.write(".agent/commands/show.md", body);
    world.write(".agent/commands/fail.md", "!`echo oops; exit 3`");

    let text = sent(&world, "/show $(touch ran);!`pwd`");

    assert_eq!(text, "A $(touch ran);!`pwd`|ran);!`pwd`| B .");
    assert!(!world.exists("ran"));
    world.run(&["--yes", "-p", "/fail"]).fails(1, "oops");
}

#[test]
fn steering_is_expanded_and_hooked_like_a_prompt() {
    let world = world!();
    world.write(".agent/commands/also.md", "Also do $ARGUMENTS");
    world.settings(json!({"hooks": {"UserPromptSubmit": [{"command": "printf hooked"}]}}));
    world.model.script([Reply::bash("until [ -e go ]; do sleep 0.01; done"), Reply::text("ok")]);
    let mut run = world.stream("start");
    run.event("tool_started");

    world.run(&["send", &world.last_session(), "/also the docs"]).ok();
    world.write("go", "");

    run.finish().ok();
    assert_eq!(last_text(&world.model.last_request()), "Also do the docs\nhooked");
}
