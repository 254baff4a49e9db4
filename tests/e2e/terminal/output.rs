//! What is drawn, and what it leaves in the scrollback.

use testkit::world;

use super::*;

fn numbered(ui: &Terminal) -> Vec<usize> {
    let number = |row: &String| row.strip_prefix("line ")?.split(' ').next()?.parse().ok();
    ui.rows().iter().filter_map(number).collect()
}

#[test]
fn a_long_reply_is_written_once_and_nothing_is_cleared() {
    let world = world!();
    let lines: Vec<_> = (1..=500).map(|number| format!("line {number} .\n")).collect();
    world.model.script([Reply::text(&lines.concat()).deltas(&lines)]);
    let mut ui = open(&world, &[]);

    ui.keys("go\r").sees("line 500").sees(READY);

    assert_eq!(numbered(&ui), Vec::from_iter(1..=500));
    let output = ui.output();
    assert_eq!(output.matches("line 250 ").count(), 1);
    for forbidden in ["\x1b[2J", "\x1b[3J", "\x1b[?1049h", "\x1b[6n", "\x1b[?1000h"] {
        assert!(!output.contains(forbidden), "{forbidden:?}");
    }
    ui.keys("x").sees("❯ x");
    assert!(!ui.output()[output.len()..].contains('─'), "a key repaints only its own row");
}

#[test]
fn resizing_during_a_reply_shows_each_line_once() {
    let world = world!();
    let mut stream = Stream::start(&world);
    let mut ui = open(&world, &[]);
    ui.keys("go\r");

    for number in 1..=80 {
        stream.say(&format!("line {number} "));
        if number % 20 == 0 {
            let (columns, rows) = [(100, 24), (40, 26), (120, 30), (30, 32)][number / 20 - 1];
            ui.sees(&format!("line {number}")).resize(columns, rows);
            let rule = "─".repeat(columns.into());
            ui.until("a new rule", |screen| screen.rows(0, columns).any(|row| row == rule));
        }
        stream.say(".\n");
    }
    stream.say("some words that need more than thirty columns");
    stream.end();

    ui.sees("some words that need more than\nthirty columns").sees(READY);
    assert_eq!(numbered(&ui), Vec::from_iter(1..=80));
}

#[test]
fn a_client_that_joins_in_mid_reply_gets_all_of_it_once() {
    let world = world!();
    let mut stream = Stream::start(&world);
    let mut first = open(&world, &[]);
    stream.say("line 1 .\n");
    first.keys("go\r").sees("line 1");

    let mut second = world.terminal(&["attach"]);
    second.sees("❯ go").sees("1 other client");
    stream.say("line 2 .\n");
    second.sees("line 2");
    stream.end();

    for ui in [&mut first, &mut second] {
        ui.sees("1 other client").sees(READY);
        assert_eq!(numbered(ui), [1, 2]);
    }
    assert_eq!(second.keys(CTRL_D).finish(), 0);
    first.loses("other client");
}

#[test]
fn a_call_shows_its_output_live_and_then_folds() {
    let world = world!();
    world.model.script([Reply::bash(&format!("seq 101 120; {WAIT}")), Reply::text("Counted.")]);
    let mut ui = open(&world, &["--yes"]);

    ui.keys("count\r").sees("○ bash seq 101 120").sees("│ 116").sees("│ 120");
    world.write("go", "");

    ui.sees("● bash seq 101 120").sees("17 more lines").sees("Counted.").loses("│ 116");
    ui.keys("\x0f").sees("│ 110");
}

#[test]
fn the_calls_of_a_subagent_are_nested_under_its_task() {
    let world = world!();
    world.write(".agent/agents/scout.md", "---\nname: scout\ndescription: looks\n---\nLook.");
    world.model.script([Reply::call("task", json!({"agent": "scout", "prompt": "look"}))]);
    world.model.script([Reply::bash(WAIT), Reply::text("Found it."), Reply::text("Over.")]);
    let mut ui = open(&world, &["--yes"]);

    ui.keys("go\r").sees("○ task scout: look\n  ○ bash until");
    world.write("go", "");

    ui.sees("● task scout: look\n  ● bash until").sees("│ Found it.").sees("Over.");
}

#[test]
fn text_from_tools_and_models_never_drives_the_terminal() {
    let world = world!();
    let command = r"printf 'a\033[2Jb\033[5Ac\rd\te\n'";
    world.model.script([Reply::bash(command), Reply::text("```\nx\x1b]0;t\x07\n```\ny\u{9b}2J")]);
    let mut ui = open(&world, &["--yes"]);

    ui.paste("p\x1b[3Jq").keys("\r").sees("a␛[2Jb␛[5Ac␍d    e").sees("x␛]0;t␇").sees("❯ p␛[3Jq");

    let output = ui.sees(READY).output();
    assert!(["\x1b[2J", "\x1b[3J", "\x1b]0", "\u{9b}"].iter().all(|bad| !output.contains(bad)));
}

#[test]
fn edits_are_coloured_diffs_unless_colour_is_off() {
    for no_color in ["", "1"] {
        let world = world!();
        world.write("a.txt", "keep\nold\n");
        let edit = json!({"file_path": "a.txt", "old_string": "old", "new_string": "new"});
        let thought = json!({"type": "thinking", "thinking": "Let me see"});
        let answer = json!([thought, {"type": "text", "text": "It is **done**."}]);
        world.model.script([Reply::call("edit", edit), Reply::blocks(answer, "end_turn")]);
        let mut ui = Terminal::start(world.command(&["--yes"]).env("NO_COLOR", no_color), 40, 24);

        ui.sees(READY).keys("edit\r").sees("edit a.txt  +1 -1").sees("It is done.");

        let colours = ["2 - old", "2 + new"].map(|line| format!("{:?}", ui.cell(line).fgcolor()));
        assert_eq!(
            colours,
            if no_color.is_empty() { ["Idx(1)", "Idx(2)"] } else { ["Default"; 2] }
        );
        assert!(ui.cell("Let me see").dim() && ui.cell("done").bold());
    }
}

#[test]
fn attaching_to_a_long_session_replays_its_end_and_knows_its_whole_cost() {
    let world = world!();
    let provider = json!({"type": "command", "command": world.model.command(),
                          "context_window": 100_000, "prices": {"input": 10, "output": 0}});
    world.user_settings(json!({"providers": {"mock": provider}}));
    let calls = (0..40).map(|_| ("glob", json!({"pattern": "*"})));
    world.model.script([Reply::text("The start.").usage(50_000, 0)]);
    world.model.script([Reply::calls(calls).usage(0, 0), Reply::text("The end.").usage(25_000, 0)]);
    world.run(&["-p", "one"]).ok();
    world.run(&["--continue", "-p", "two"]).ok();

    let mut ui = world.terminal(&["--continue"]);

    ui.sees("The end.").sees("mock/m · mode: ask · 25% context · $0.75");
    let rows = ui.rows().join("\n");
    assert!(rows.contains("earlier events; `agent show") && !rows.contains("The start."), "{rows}");
}

#[test]
fn attaching_loads_no_grammar_and_later_code_is_highlighted() {
    let world = world!();
    let code = |word| Reply::text(&format!("```json\n[\"{word}\"]\n```"));
    world.model.script([code("replayed"), code("streamed")]);
    world.run(&["-p", "one"]).ok();
    let mut ui = world.terminal(&["attach"]);

    ui.sees("replayed").keys("two\r").sees("streamed");

    assert_eq!(ui.cell("replayed").fgcolor(), ui.cell("[").fgcolor());
    assert_ne!(ui.cell("streamed").fgcolor(), ui.cell("[").fgcolor());
}
