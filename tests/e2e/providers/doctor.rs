//! `agent doctor`.

use serde_json::{Value, json};

use super::{
    mock::{Api, KEY},
    replies::Protocol,
};

/// The exit code, and the status and detail of one check.
fn examine(api: &Api, variables: &[(&str, &str)], name: &str) -> (Option<i32>, String) {
    let outcome = api.spawn_with(variables, &["doctor", "--output-format", "json"]).finish();
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let check = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == name);
    let words = ["status", "detail"].map(|key| check.expect(name)[key].as_str().unwrap());
    (outcome.code, words.join(": "))
}

#[test]
fn a_sound_set_up_passes_without_any_request() {
    let api = Api::new(Protocol::Anthropic);

    let outcome = api.run(&["doctor"]);

    let names: Vec<_> = outcome.ok().lines().filter_map(|l| l.split_whitespace().nth(1)).collect();
    assert_eq!(names, ["daemon", "settings", "trust", "model", "key", "sandbox"]);
    assert!(outcome.stdout.contains("ok       model     api/m\n") && !outcome.stdout.contains(KEY));
}

#[test]
fn each_fault_is_named_with_its_fix() {
    let api = Api::new(Protocol::Anthropic);
    let expect = |variables: &[(&str, &str)], name, code, parts: [&str; 2]| {
        let (exit, said) = examine(&api, variables, name);
        assert!(
            exit == Some(code) && said.starts_with(parts[0]) && said.contains(parts[1]),
            "{said}"
        );
    };
    expect(&[("TEST_KEY", "")], "key", 1, ["error", "TEST_KEY is not set; `export"]);
    expect(&[("HOME", api.world.project.to_str().unwrap())], "sandbox", 0, ["warning", "will ask"]);
    let file = api.world.write("file", "");
    expect(
        &[("AGENT_HOME", file.join("home").to_str().unwrap())],
        "daemon",
        1,
        ["error", "file/home"],
    );

    api.configure(json!({"max_token": 5}));
    expect(&[], "settings", 0, ["warning", "did you mean \"max_tokens\""]);

    api.world.settings(json!({"model": "nowhere/m"}));
    expect(&[], "model", 1, ["error", "\"nowhere\" is not declared"]);

    api.world.add_remote();
    api.world.settings(json!({"providers": {"api": {"headers": {"a": "b"}}}}));
    expect(&[], "trust", 1, ["error", "`agent trust`"]);

    api.world.write(".agent/settings.json", "{\n  oops\n}");
    expect(&[], "settings", 1, ["error", "settings.json:2"]);
}
