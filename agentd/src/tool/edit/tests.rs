//! Edits as functions of bytes: tables for the edge cases, and properties for the rest.

use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use super::*;

fn edit(file: &[u8], old: &str, new: &str, all: bool) -> Result<Vec<u8>, String> {
    let input = Input { old_string: old.into(), new_string: new.into(), replace_all: Some(all) };
    input.apply("f", Some(file)).map(|changed| changed.bytes).map_err(|error| error.to_string())
}

#[test]
fn only_the_bytes_asked_for_change() {
    let cases: &[(&[u8], &str, &str, &[u8])] = &[
        (b"a\r\nb\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\r\nb\r\n", "a\nb", "x\r\ny", b"x\r\ny\r\n"),
        (b"a\r\nb\r\n", "a\r\n", "a\n", b"a\nb\r\n"),
        (b"a\nb\n", "a\r\nb", "x\r\ny", b"x\ny\n"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nx\nb\nc\nd", b"a\r\nx\nb\nc\r\nd\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nc\n", "b\nc\n", b"b\nc\r\n"),
        (b"x=1\n# caf\xe9\n", "x=1", "x=2", b"x=2\n# caf\xe9\n"),
        (b"\xef\xbb\xbfx=1", "x=1", "\u{e9}", b"\xef\xbb\xbf\xc3\xa9"),
        (b"\xff\xfea\0\r\0\n\0", "a", "\u{e9}\nb", b"\xff\xfe\xe9\0\r\0\n\0b\0\r\0\n\0"),
        (b"\xfe\xff\0a", "a", "b", b"\xfe\xff\0b"),
        (b"<.*>", ".*", "$$ $& $1 ${a} $' \\1", b"<$$ $& $1 ${a} $' \\1>"),
        (b"", "", "new", b"new"),
    ];
    for (file, old, new, expected) in cases {
        for all in [false, true] {
            assert_eq!(edit(file, old, new, all).as_deref(), Ok(*expected), "{old:?} {new:?}");
        }
    }
}

#[test]
fn a_failed_edit_says_how_to_get_it_right() {
    let code = b"fn main() {\n    let total = add(1, 2);\n    print(total);\n}\n";
    let cases: &[(&[u8], &str, &str, &str)] = &[
        (b"x\ny\nx\n", "x", "z", "more than once in f, at lines 1, 3."),
        (b"aaa", "aa", "b", "more than once"),
        (b"all:\n\tcc a.c\n", "all:\n    cc a.c", "", "with 1 tab, old_string with 4 spaces"),
        (b"a \nb\n", "a\nb", "", r#"Line 1 is "a " where old_string has "a"."#),
        (b"a\xc2\xa0b", "a b", "", r#""a\u{a0}b""#),
        (b"a\nb", "b\n", "", "line breaks before and after"),
        (code, "2\t    let total = add(1, 2);", "", "Leave out the line numbers"),
        (code, "let total = add(1, 3);", "", "2\t    let total = add(1, 2);"),
        (
            code,
            "    let total = add(1, 2);\n    show(total);",
            "",
            "Line 3 is \"    print(total);\"",
        ),
        (code, "let sum = 3;", "let total = add(1, 2);", "has new_string already"),
        (code, "qqqq", "", "Nothing in it comes close"),
        (code, "", "x", "old_string is empty"),
        (code, "main", "main", "are the same"),
        (b"caf\xe9", "caf\u{fffd}", "", "only stands in"),
        (b"x # caf\xe9", "x", "\u{e9}", "would mix two encodings"),
        (b"\xff\xfea\0\0\xd8", "a", "b", "damaged UTF-16"),
        (b"a\0", "a", "b", "binary"),
    ];
    for (file, old, new, expected) in cases {
        let error = edit(file, old, new, false).unwrap_err();
        assert!(error.contains(expected), "{old:?} gave: {error}");
    }
}

#[test]
fn a_replacement_that_would_be_huge_is_refused_before_it_is_built() {
    let error = edit(&[b'a'; 10_000], "a", &"b".repeat(1 << 20), true).unwrap_err();
    assert!(error.contains("up to 64 MB"), "{error}");
}

fn text(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    vec(select(pieces), 0..most).prop_map(|pieces| pieces.concat())
}

fn bytes() -> impl Strategy<Value = Vec<u8>> {
    let pieces: &[&[u8]] = &[b"a", b"\n", b"\r\n", b"\r", b"\xe9", b"\xef\xbb\xbf", b"\t"];
    vec(select(pieces), 0..12).prop_map(|pieces| pieces.concat())
}

const PLAIN: &[&str] = &["a", "b", "\n", " ", "$1", "\u{65e5}"];
const WILD: &[&str] = &["a", "long enough to tell", "\n", "\r", "\r\n", " ", "1\t", "\u{a0}"];

proptest! {
    #![proptest_config(Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn bytes_outside_the_match_never_change(
        before in bytes(),
        after in bytes(),
        inside in text(&["a", "\n", "\r\n"], 6),
        new in text(&["a", "\n", "$0"], 6),
    ) {
        let file = [&before, format!("<{inside}>").as_bytes(), &after].concat();
        let old = format!("<{}>", inside.replace('\r', ""));
        let edited = edit(&file, &old, &new, false).unwrap();
        let middle = edited.strip_prefix(&*before).and_then(|rest| rest.strip_suffix(&*after));
        prop_assert_eq!(str::from_utf8(middle.unwrap()).unwrap().replace("\r\n", "\n"), new);
    }

    #[test]
    fn replacing_all_agrees_with_the_standard_library_in_either_line_ending(
        file in text(PLAIN, 30),
        old in text(PLAIN, 3),
        new in text(PLAIN, 4),
        ending in select(&["\n", "\r\n"][..]),
    ) {
        let file = file + "\n";
        if !old.is_empty() && old != new {
            let edited = edit(file.replace('\n', ending).as_bytes(), &old, &new, true).ok();
            let expected = file.replace(&old, &new).replace('\n', ending).into_bytes();
            prop_assert_eq!(edited, file.contains(&old).then_some(expected));
        }
    }

    #[test]
    fn any_edit_ends_in_a_file_or_a_short_error(
        file in text(WILD, 20),
        old in text(WILD, 6),
        new in text(WILD, 6),
        all: bool,
    ) {
        match edit(file.as_bytes(), &old, &new, all) {
            Ok(edited) => prop_assert!(str::from_utf8(&edited).is_ok()),
            Err(error) => prop_assert!(error.len() < 2000),
        }
    }
}

#[test]
fn indentation_is_not_blamed_where_old_string_leaves_it_out() {
    let hint = super::hint::why(b"def f():\n    return a - b\n", "return a-b", "");
    assert!(hint.contains("only in whitespace") && !hint.contains("indents"), "{hint}");
}
