//! `glob` and `grep` on real trees.

use serde_json::json;
use testkit::world;

use super::{Call, assert_error, results};

fn glob(pattern: &str, path: &str) -> Call {
    ("glob", json!({"pattern": pattern, "path": path}))
}

fn grep(pattern: &str, path: &str) -> Call {
    ("grep", json!({"pattern": pattern, "path": path}))
}

#[test]
fn what_git_ignores_is_left_out_with_or_without_a_repository() {
    let world = world!();
    world.write(world.root.join(".gitignore"), "*");
    world.write(".gitignore", "built/\n/src/*.gen.rs\n");
    for path in ["b.rs", "src/a.rs", "src/x.gen.rs", ".github/c.rs", "built/d.rs", "e.md"] {
        world.write(path, "needle\n");
    }
    for is_repository in [false, true] {
        if is_repository {
            world.write(".git/f.rs", "needle\n");
        }
        assert_eq!(results(&world, [glob("*.rs", "src")]), ["src/a.rs\n"]);
        let only_rust = ("grep", json!({"pattern": "ne+dle", "glob": "*.rs"}));
        let [listed, found, named, outside] =
            results(&world, [glob("**/*.rs", ""), only_rust, glob("*", "built"), glob("../*", "")]);

        assert_eq!(listed, ".github/c.rs\nb.rs\nsrc/a.rs\n");
        assert_eq!(found, ".github/c.rs:1:needle\nb.rs:1:needle\nsrc/a.rs:1:needle\n");
        let either = ("grep", json!({"pattern": "ne+dle", "glob": "*.none,*.rs"}));
        assert_eq!(results(&world, [either]), [found]);
        assert_eq!(named, "built/d.rs\n");
        assert_error(&outside, "give its folder as `path`");
    }
}

#[test]
fn grep_reads_text_however_it_was_saved_and_passes_over_the_rest() {
    let world = world!();
    world.write("bom", "\u{feff}word\n");
    world.write("crlf", "x\r\nword\r\n");
    world.write("latin1", b"\xe9\nword");
    world.write("utf16", b"\xff\xfew\0o\0r\0d\0");
    world.write("binary", b"\0\nword\n");
    world.write("dashes", "--flag\n");
    let elsewhere = world.write(world.home.join("other"), "word\n");
    world.shell("mkfifo pipe; ln -s . cycle; ln -s ~/other link").ok();

    let [all, one, named_binary, outside, dashes, none] = results(
        &world,
        [
            grep("^word$", ""),
            grep("(?i)WORD", "crlf"),
            grep("word", "binary"),
            grep("word", "~"),
            grep("--flag", ""),
            grep("zzz", ""),
        ],
    );

    assert_eq!(all, "bom:1:word\ncrlf:2:word\nlatin1:2:word\nutf16:1:word\n");
    assert_eq!(one, "crlf:2:word\n");
    assert_eq!(named_binary, "binary:2:word\n");
    assert_eq!(outside, format!("{}:1:word\n", elsewhere.display()));
    assert_eq!(dashes, "dashes:1:--flag\n");
    assert!(none.starts_with("No matches"), "{none}");
}

#[test]
fn a_hit_in_a_huge_line_is_shown_with_what_is_around_it() {
    let world = world!();
    let filler = "\u{65e5}".repeat(350_000);
    world.write("one-line.js", format!("{filler}needle{filler}"));
    let [found] = results(&world, [grep("needle", "")]);
    let around = |count| "\u{65e5}".repeat(count);
    assert_eq!(found, format!("one-line.js:1:[…]{}needle{}[…]\n", around(33), around(99)));
}

#[test]
fn a_long_result_is_the_same_start_each_time_and_says_so() {
    let world = world!();
    for number in 0..200 {
        world.write(format!("{}/{number:0>200}", number % 7), "hit\nhit\n");
    }
    let [listed, found, again] = results(&world, [glob("*", ""), grep("hit", ""), grep("hit", "")]);

    assert_eq!(found, again);
    for result in [listed, found] {
        let (lines, note) = result.rsplit_once('\n').unwrap();
        assert!((29_000..30_000).contains(&result.len()) && lines.lines().is_sorted());
        assert!(lines.starts_with(&format!("0/{:0>200}", 0)));
        assert_eq!(note, "[Cut. Matching files in all: 200. Narrow the pattern or `path`]");
    }
}

#[test]
fn a_flag_to_ignore_case_is_honoured() {
    let world = world!();
    world.write("a.txt", "Needle\n");

    let found = results(&world, [("grep", json!({"pattern": "needle", "-i": true}))]);

    assert_eq!(found, ["a.txt:1:Needle\n"]);
}
