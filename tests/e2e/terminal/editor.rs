//! Writing a prompt.

use testkit::world;

use super::*;

#[test]
fn three_keys_break_the_line_and_readline_keys_edit_it() {
    let world = world!();
    number_replies(&world);
    let mut ui = open(&world, &[]);

    ui.keys("one\ntwo\x1b\rthree\x1b[13;2ufour five\x17\x01\x19\r").sees("reply 1");

    assert_eq!(prompts(&world), ["one\ntwo\nthree\nfivefour "]);
}

#[test]
fn a_long_paste_is_one_insertion_and_is_sent_whole() {
    let world = world!();
    number_replies(&world);
    let mut ui = open(&world, &[]);
    let lines: Vec<_> = (1..=5000).map(|number| format!("// note {number}")).collect();

    ui.paste(&lines.join("\r")).sees("// note 5000");
    assert!(prompts(&world).is_empty() && !ui.output().contains("note 2500"));
    ui.keys("\r").sees("4980 more lines").sees("reply 1").sees(READY);
    ui.paste("!touch made\rsecond line").keys("\r").sees("reply 2").sees(READY);
    let typed = "word ".repeat(300);
    ui.keys(&format!("{typed}\r")).sees("reply 3");

    assert_eq!(prompts(&world), [lines.join("\n"), "!touch made\nsecond line".into(), typed]);
}

#[test]
fn wide_and_joined_characters_are_edited_whole_at_any_width() {
    for columns in [80, 5, 1] {
        let world = world!();
        number_replies(&world);
        let mut ui = Terminal::start(&world.command(&[]), columns, 24);
        ui.until("the editor", |screen| screen.bracketed_paste());

        ui.keys("日本語");
        if columns == 80 {
            ui.until("the cursor after them", |screen| screen.cursor_position().1 == 8);
        }
        ui.keys("👩‍👩‍👧\u{202F}\x7f\x7f\x02\x7f\r");

        testkit::wait_until("the prompt is sent", || prompts(&world) == ["日語"]);
        assert_eq!(ui.keys(CTRL_D).finish(), 0);
    }
}

#[test]
fn history_outlives_the_ui_and_can_be_searched() {
    let world = world!();
    number_replies(&world);
    let mut ui = open(&world, &[]);
    ui.keys("fix the parser\r").sees("reply 1").sees(READY).keys("add docs\r").sees("reply 2");

    let mut ui = open(&world, &[]);
    ui.keys("draft\x1b[A").sees("❯ add docs").keys("\x1b[B").sees("❯ draft");
    ui.keys("\x12pars").sees("› fix the parser").loses("add docs").keys("\r\r").sees("reply 1");

    assert_eq!(prompts(&world)[2], "fix the parser");
}

#[test]
fn paths_complete_fuzzily_and_ignored_ones_are_left_out() {
    let world = world!();
    number_replies(&world);
    world.write(".gitignore", "target\n");
    world.write("target/parser.rs", "");
    world.write("src/my parser.rs", "");
    let mut ui = open(&world, &[]);

    ui.keys("read @prsr")
        .sees("› src/my parser.rs")
        .loses("target")
        .keys("\tnow\r")
        .sees("reply 1");

    assert_eq!(prompts(&world), ["read @\"src/my parser.rs\" now"]);
}

#[test]
fn the_users_editor_gets_the_draft_and_the_terminal() {
    let world = world!();
    number_replies(&world);
    world.write("my editor", r#"echo "editing $(cat "$1")"; read more; echo " $more" >> "$1""#);
    let mut ui = Terminal::start(world.command(&[]).env("EDITOR", "sh './my editor'"), 80, 24);

    ui.sees(READY).keys("first\x07").sees("editing first");
    assert!(ui.is_restored());
    ui.keys("second\r").sees("❯ first second").keys("\r").sees("reply 1");

    assert_eq!(prompts(&world), ["first second"]);
    ui.keys("chord\x18\x05").sees("editing chord");
}

#[test]
fn a_shell_command_goes_into_the_conversation() {
    let world = world!();
    number_replies(&world);
    let mut ui = open(&world, &[]);

    ui.keys("!echo $((6 * 7))\r").sees("│ 42").sees(READY).keys("why\r").sees("reply");

    assert!(world.model.last_request()["messages"].to_string().contains("\\n42"));
}
