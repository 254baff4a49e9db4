//! The file tools, as a model meets them.

mod change;
mod read;
mod rewind;
mod search;

use serde_json::{Value, json};
use testkit::{Reply, World, last_results};

type Call = (&'static str, Value);

fn read(path: &str) -> Call {
    ("read", json!({"file_path": path}))
}

fn write(path: &str, content: &str) -> Call {
    ("write", json!({"file_path": path, "content": content}))
}

fn edit(path: &str, old: &str, new: &str) -> Call {
    ("edit", json!({"file_path": path, "old_string": old, "new_string": new}))
}

fn bash(command: &str) -> Call {
    ("bash", json!({"command": command}))
}

/// Makes the calls in one reply of a new session. An error's content starts with `error: `.
#[track_caller]
fn results<const N: usize>(world: &World, calls: [Call; N]) -> [String; N] {
    prompt(world, &[], calls)
}

#[track_caller]
fn prompt<const N: usize>(world: &World, flags: &[&str], calls: [Call; N]) -> [String; N] {
    world.model.script([Reply::calls(calls), Reply::text("done")]);
    world.run(&[flags, &["--yes", "-p", "go"]].concat()).ok();
    let results = last_results(&world.model.last_request());
    std::array::from_fn(|index| {
        let Value::String(content) = &results[index]["content"] else {
            return results[index]["content"].to_string();
        };
        if results[index]["is_error"] == true {
            format!("error: {content}")
        } else {
            content.clone()
        }
    })
}

#[track_caller]
fn assert_error(result: &str, cause: &str) {
    assert!(result.starts_with("error: ") && result.contains(cause), "{cause}: {result}");
}

#[test]
fn the_five_definitions_are_small() {
    let world = testkit::world!();
    results(&world, [read("x")]);
    let mut tools = world.model.last_request()["tools"].as_array().unwrap().clone();
    tools.retain(|tool| {
        ["read", "write", "edit", "glob", "grep"].iter().any(|n| tool["name"] == *n)
    });
    assert_eq!(tools.len(), 5);
    let bytes = json!(tools).to_string().len();
    assert!(bytes < 2100, "{bytes}");
}

#[test]
fn pipes_devices_folders_and_bad_input_get_clear_errors() {
    let world = testkit::world!();
    world.shell("mkfifo pipe; mkdir folder; ln -s loop loop; echo x > file").ok();
    let cases = [
        (read("pipe"), "not a regular file"),
        (write("pipe", "x"), "not a regular file"),
        (edit("pipe", "x", "y"), "not a regular file"),
        (("grep", json!({"pattern": "x", "path": "pipe"})), "not a regular file"),
        (read("/dev/null"), "not a regular file"),
        (read("folder"), "it is a folder"),
        (write("folder", "x"), "it is a folder"),
        (write("new/", "x"), "names a folder"),
        (write("file/under", "x"), "is a file, not a folder"),
        (read("loop"), "loop of symbolic links"),
        (read("fiel"), "no such file; did you mean file?"),
        (edit("missing", "x", "y"), "does not exist"),
        (("read", json!({})), "missing field `file_path`"),
        (("write", json!({"file_path": "x"})), "missing field `content`"),
        (("read", json!({"file_path": "file", "offset": -1})), "offset"),
        (("glob", json!({"pattern": "*", "path": "missing"})), "cannot search missing"),
        (("grep", json!({"pattern": "f("})), "unclosed group"),
    ];
    let results = results(&world, cases.clone().map(|(call, _)| call));
    results.iter().zip(cases).for_each(|(result, (_, cause))| assert_error(result, cause));
}

#[test]
fn numbers_and_booleans_may_come_as_strings() {
    let world = testkit::world!();
    world.write("a", "1\n1\n1\n1\n");
    let [_, page, echoed] = results(
        &world,
        [
            (
                "edit",
                json!({"path": "a", "old_string": "1", "new_string": "2", "replace_all": "true"}),
            ),
            ("read", json!({"path": "a", "offset": "2", "limit": "2"})),
            ("bash", json!({"command": "echo 3", "timeout": "60"})),
        ],
    );
    assert!(page.starts_with("2\t2\n3\t2\n[More"), "{page}");
    assert_eq!(echoed, "3\n");
}
