//! The layers of settings, `agent config` and `agent init`.

use serde_json::json;
use testkit::world;

use super::*;

#[test]
fn lists_add_up_and_the_local_scalars_win() {
    let world = world!();
    let hooks = |word: &str| json!({"UserPromptSubmit": [{"command": format!("echo {word}")}]});
    world.user_settings(json!({"hooks": hooks("user")}));
    world.settings(json!({"model": "mock/shared", "hooks": hooks("project"), "deny": ["bash(a)"]}));
    let local = format!(
        "\u{feff}// mine\r\n{{\"model\": \"mock/mine\", \"hooks\": {}, \"deny\": [\"bash(b)\",],}}",
        hooks("local")
    );
    let local = world.write(".agent/settings.local.json", local);

    let request = request(&world, "hi");

    assert_eq!(request["model"], "mine");
    assert_eq!(last_text(&request), "hi\nuser\nproject\nlocal\n");
    let found = config(&world);
    assert_eq!(found["settings"]["deny"], json!(["bash(a)", "bash(b)"]));
    assert_eq!(found["settings"]["model"], "mock/mine");
    assert_eq!([&found["origins"]["/model"], &found["hooks"][2]["path"]], [&json!(local); 2]);
}

#[test]
fn a_hook_that_cannot_be_understood_stops_the_run_with_its_line() {
    let world = world!();
    let wrong = [
        r#"[{"command": 5}]"#,
        r#"[{"comand": "x"}]"#,
        r#"{"command": "x"}"#,
        r#"["x"]"#,
        r#"[{"command": "x", "timeout": -1}]"#,
        r#"[{"command": "x", "matcher": "["}]"#,
        r#"[{"matcher": "(", "hooks": []}]"#,
        r#"[{"hooks": [{"type": "command"}]}]"#,
        r#"[{"hooks": [{"type": "comand", "command": "x"}]}]"#,
        r#"[{"command": "x"} {"command": "y"}]"#,
    ];
    for hooks in wrong {
        world.write(
            ".agent/settings.json",
            format!("{{\"hooks\": {{\n\"PreToolUse\": {hooks}\n}}}}"),
        );
        world.run(&["--yes", "-p", "hi"]).fails(1, "settings.json:2");
    }
    world.run(&["config"]).fails(1, "settings.json:2");
}

#[test]
fn an_unknown_key_is_a_notice() {
    let world = world!();
    world.settings(json!({"modle": "x", "hooks": {"PreToolUsed": [], "Stop": [{"command": ":", "timout": 1}]}}));
    world.model.script([Reply::text("ok")]);
    let outcome = world.run(&["-p", "hi"]);
    assert_eq!(outcome.ok(), "ok\n");
    assert_has(&outcome.stderr, &["mean \"model\"", "mean \"PreToolUse\"", "mean \"timeout\""]);
}

#[test]
fn config_names_what_is_not_supported_and_shows_no_secret() {
    let world = world!();
    let provider = json!({"type": "openai", "base_url": "http://localhost:1/v1", "api_key_env": "sk-s3cret", "headers": {"X-Auth": "s3cret"}});
    world.settings(json!({"providers": {"openai": provider}}));
    let claude = json!({"statusLine": {}, "permissions": {"disableAutoMode": 1}, "env": {"A": "s3cret"}, "hooks": {
        "Notification": [],
        "Stop": [{"hooks": [{"type": "prompt", "prompt": "Done?"}]}],
    }});
    world.write(".claude/settings.json", claude.to_string());
    let agent = "---\ndescription: \"\\e[2J\"\nmodel: opus\ntools: WebFetch\nmaxTurns: 3\nhooks: {PreCompact: []}\n---\nx";
    world.write(".claude/agents/a.md", agent);

    let (text, found) = (world.run(&["config"]), config(&world));

    let named =
        ["statusLine", "env", "Notification", "type prompt", "opus", "WebFetch", "maxTurns"];
    for shown in [text.ok(), &found["unsupported"].to_string()] {
        assert_has(shown, &named);
        assert_has(shown, &["disableAutoMode", "PreCompact"]);
    }
    assert_lacks(&format!("{}{found}", text.ok()), &["s3cret", "\x1b", "OPENAI_API_KEY"]);
}

#[test]
fn init_writes_valid_settings_and_never_overwrites() {
    let world = world!();
    world.write(".agent/.gitignore", "notes");

    assert_has(world.run(&["init"]).ok(), &["settings.json", ".gitignore"]);

    assert_eq!(world.read(".agent/.gitignore"), "notes\nsettings.local.json\n");
    let examples = world.read(".agent/settings.json").replace("// \"", "\"");
    assert_eq!(config(&world)["hooks"], json!([]));
    world.write(".agent/settings.json", &examples);
    assert_eq!(
        (&config(&world)["notices"], &config(&world)["hooks"][0]["matcher"]),
        (&json!([]), &json!("bash"))
    );
    assert_has(world.run(&["init"]).ok(), &["set up already"]);
    assert_eq!(world.read(".agent/settings.json"), examples);
}

/// A value of the type that `schema` asks for, with every key that it allows.
fn sample(schema: &Value, root: &Value) -> Value {
    if let Some(pointer) = schema["$ref"].as_str() {
        return sample(root.pointer(&pointer[1..]).unwrap(), root);
    }
    let of = |schema| sample(schema, root);
    match (schema["type"].as_str(), schema["properties"].as_object()) {
        (_, Some(keys)) => keys.iter().map(|(key, value)| (key.clone(), of(value))).collect(),
        (Some("object"), _) if schema["additionalProperties"].is_null() => json!({}),
        (Some("object"), _) => json!({"name": of(&schema["additionalProperties"])}),
        (Some("array"), _) => match schema["items"]["anyOf"].as_array() {
            Some(forms) => forms.iter().map(of).collect(),
            None => json!([of(&schema["items"])]),
        },
        (Some("string"), _) => json!("bash"),
        (Some("number"), _) => json!(1.5),
        (Some("integer"), _) => json!(2),
        (Some("boolean"), _) => json!(true),
        _ => schema.get("const").unwrap_or(&schema["enum"][0]).clone(),
    }
}

#[test]
fn what_the_schema_allows_is_accepted() {
    let world = world!();
    let schema = serde_json::from_str(include_str!("../../../docs/settings.schema.json")).unwrap();
    world.settings(sample(&schema, &schema));
    let found = config(&world);
    assert_eq!((&found["notices"], found["hooks"].as_array().unwrap().len()), (&json!([]), 12));
}

#[test]
fn this_repositorys_own_examples_load_cleanly() {
    let world = world!();
    let arguments = ["-C", env!("CARGO_MANIFEST_DIR"), "config", "--output-format", "json"];
    let found = world.run(&arguments).json();
    assert_has(&found.to_string(), &["e2e-test", "[test filter]", "reviewer", "check-sources.sh"]);
    assert_eq!(found["notices"], json!([]));
}

#[test]
fn config_shows_what_an_agent_may_use_and_a_command_grants() {
    let world = world!();
    world.write(".claude/agents/a.md", described("Reads. Example: a\ntools: Read, Grep", "x"));
    world.write(".claude/commands/c.md", described("Adds\nallowed-tools: Bash(git add *)", "x"));

    let found = config(&world);

    assert_eq!(found["agents"][0]["tools"], json!(["Read", "Grep"]));
    assert_eq!(found["agents"][1].get("tools"), None, "the built-in one has every tool");
    assert_eq!(found["commands"][0]["allowed_tools"], json!(["Bash(git add *)"]));
}

#[test]
fn config_names_the_settings_that_a_nearer_project_hides() {
    let world = world!();
    world.write(".git/HEAD", "");
    world.write(".claude/settings.json", "{}");
    world.write(".mcp.json", "{}");
    world.write("app/.claude/commands/go.md", "Go");

    let found = world.run(&["-C", "app", "config", "--output-format", "json"]).json();

    let hidden = [".claude/settings.json: not read", ".mcp.json: not read"];
    assert_has(&found["unsupported"].to_string(), &hidden);
    assert_eq!(config(&world)["unsupported"], json!([]));
}
