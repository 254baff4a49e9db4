//! The Neovim plugin in a headless Neovim. `editors/nvim/tests/scenarios.lua` plays the user.

use std::{process::Command, sync::LazyLock};

use serde_json::json;
use testkit::{Reply, World, last_text, world};

static HAS_NEOVIM: LazyLock<bool> = LazyLock::new(|| {
    let version = Command::new("nvim").arg("--version").output();
    let version = String::from_utf8(version.map(|output| output.stdout).unwrap_or_default());
    let minor = version.ok().and_then(|text| text.split('.').nth(1)?.parse::<u32>().ok());
    let is_usable = minor.is_some_and(|minor| minor >= 10);
    if !is_usable {
        testkit::skip("the Neovim tests need nvim 0.10 or later");
    }
    is_usable
});

fn with_neovim(test: impl FnOnce(&World)) {
    if *HAS_NEOVIM {
        test(&world!());
    }
}

#[track_caller]
fn play(world: &World, scenario: &str) {
    let plugin = concat!(env!("CARGO_MANIFEST_DIR"), "/editors/nvim");
    let script = format!(
        r#"umask 027; export PLUGIN={} PATH="${{AGENT%/*}}:$PATH"
        exec nvim --clean --headless --cmd 'lua vim.opt.runtimepath:append(vim.env.PLUGIN)' \
            -l "$PLUGIN/tests/scenarios.lua" {scenario}"#,
        shlex::try_quote(plugin).unwrap()
    );
    world.shell(&script).ok();
}

#[test]
fn a_selection_is_sent_questions_are_answered_and_saved_buffers_reload() {
    with_neovim(|world| {
        let code = world.write("code.py", "# top\nx = 1\n");
        world.write("draft.txt", "saved\n");
        world.model.script([
            Reply::call("edit", json!({"path": "code.py", "old_string": "1", "new_string": "2"})),
            Reply::call("write", json!({"path": "draft.txt", "content": "from the model\n"})),
            Reply::bash("rm code.py"),
            Reply::text("Finished.").deltas(["Fini", "shed."]),
        ]);

        play(world, "edit");

        let quoted = format!("{}, lines 2-2:\n```python\nx = 1\n```", code.display());
        assert_eq!(
            last_text(&world.model.requests()[0]),
            format!("make it \"two\" | 2\n\n{quoted}")
        );
        assert!(world.exists("code.py"));
    });
}

#[test]
fn each_prompt_carries_the_environment_of_that_moment() {
    with_neovim(|world| {
        let show = || Reply::bash("echo $COLOUR $(umask)");
        world.model.script([show(), Reply::text("One."), show(), Reply::text("Two.")]);
        play(world, "environment");
        let results = world.model.results();
        assert_eq!([&results[0]["content"], &results[1]["content"]], ["red 0027\n", "grün 0027\n"]);
    });
}

#[test]
fn an_answer_streams_in_and_can_be_cancelled() {
    with_neovim(|world| {
        let deltas =
            ["first li", "ne\nsecond"].map(|text| json!({"type": "text_delta", "text": text}));
        world.write("deltas", format!("{}\n{}\n", deltas[0], deltas[1]));
        let stalled = json!({"type": "command", "command": "cat deltas; exec sleep 100"});
        world.user_settings(json!({"providers": {"mock": stalled}}));
        play(world, "stream");
    });
}

#[test]
fn a_waiting_session_is_joined_and_followed_across_a_restart() {
    with_neovim(|world| {
        world.model.script([Reply::bash("touch approved")]);
        world.model.script(["Approved.", "Back.", "Fresh."].map(Reply::text));
        world.run(&["--detach", "-p", "from a terminal"]).ok();
        play(world, "join");
        assert!(world.exists("approved"));
    });
}

#[test]
fn failures_name_the_next_step_and_an_untrusted_project_runs_nothing() {
    with_neovim(|world| {
        world.settings(json!({"hooks": {"UserPromptSubmit": [{"command": "touch ran"}]}}));
        world.shell("git init -q && git remote add origin /nowhere && git add .agent").ok();
        play(world, "failures");
        assert!(!world.exists("ran") && world.model.requests().is_empty());
    });
}
