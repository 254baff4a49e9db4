//! Choosing a model, its price and its window, and listing what can be used.

use serde_json::{Value, json};

use super::{
    mock::{Api, KEY, Response, fields},
    replies::{Protocol, TRUE},
};

fn without_default_model(api: &Api) {
    let path = api.world.agent_home.join("settings.json");
    let mut settings: Value = serde_json::from_str(&api.world.read(&path)).unwrap();
    settings["model"].take();
    api.world.write(path, settings.to_string());
}

#[test]
fn an_exported_key_is_all_the_set_up_there_is() {
    let api = Api::new(Protocol::Anthropic);
    without_default_model(&api);
    api.ask().fails(1, "export ANTHROPIC_API_KEY");
    let cases = [
        ("ANTHROPIC_API_KEY", Protocol::Anthropic, "claude-opus-5-6"),
        ("OPENAI_API_KEY", Protocol::Responses, "gpt-6.2-sol"),
        ("OPENROUTER_API_KEY", Protocol::Chat, "anthropic/claude-sonnet-5.6"),
    ];
    for (variable, protocol, model) in cases {
        api.script([protocol.say("hi")]);
        assert_eq!(api.spawn_with(&[(variable, KEY)], &["-p", "go"]).finish().ok(), "hi\n");
        assert_eq!(api.last_body()["model"], model);
    }
}

#[test]
fn a_built_in_name_with_a_type_inherits_no_key() {
    let api = Api::new(Protocol::Chat);
    let own = json!({"type": "openai", "base_url": api.server.url() + "/v1"});
    api.world.settings(json!({"providers": {"openai": own}, "model": "openai/m"}));
    api.script([api.protocol.say("hi")]);

    api.spawn_with(&[("OPENAI_API_KEY", KEY)], &["-p", "go"]).finish().ok();

    assert_eq!(api.take_requests()[0].headers.get("authorization"), None);
}

#[test]
fn bad_settings_are_named_before_any_request() {
    let api = Api::new(Protocol::Chat);
    let cases = [
        (json!({"api_key_env": "OTHER_KEY"}), "OTHER_KEY is not set"),
        (json!({"api_key_env": KEY}), "must be the name of a variable"),
        (json!({"base_url": "localhost/v1"}), "starts with http://"),
        (json!({"headers": {"a b": "c"}}), "header \"a b\""),
        (json!({"type": "gemini"}), "settings.json:1: \"providers.api.type\""),
        (json!({"context_window": 0}), "providers.api.context_window"),
        (json!({"idle_timeout": -1}), "seconds above 0"),
        (json!({"prices": {"input": -1}}), "cannot be negative"),
    ];
    for (settings, cause) in cases {
        api.configure(settings);
        api.ask().fails(1, cause);
    }
}

#[test]
fn an_unknown_key_is_a_notice() {
    let api = Api::new(Protocol::Chat);
    api.configure(json!({"max_token": 5}));
    api.script([api.protocol.say("hi")]);

    let outcome = api.ask();

    assert_eq!(outcome.ok(), "hi\n");
    assert!(outcome.stderr.contains(r#""max_token"; did you mean "max_tokens"?"#), "{outcome:?}");
}

#[test]
fn only_a_known_model_has_a_price_and_a_window() {
    let api = Api::new(Protocol::Anthropic);
    let run = |model, prompt_tokens: u64| {
        let mut reply = api.protocol.say("hi");
        reply.body = reply.body.replace(":30,", &format!(":{},", prompt_tokens - 70));
        api.script([reply]);
        let events =
            api.run(&["--model", model, "--output-format", "stream-json", "-p", "go"]).events();
        let cost = fields(&events, "run_finished", "usage")[0]["cost_usd"].as_f64();
        let window = fields(&events, "run_started", "context_window")[0].as_u64();
        (window, cost.map(|dollars| (dollars * 1e6).round() as u64))
    };

    assert_eq!(run("api/m", 100), (None, None));
    assert_eq!(run("api/claude-opus-5-6", 100), (Some(1_000_000), Some(30 * 4 + 12 + 50 + 7 * 20)));
    // Five times 20,000 + 0.6 + 1.25 + 3.5.
    assert_eq!(run("api/claude-haiku-5-5", 200_070).1, Some(100_027));
    api.configure(json!({"context_window": 9000, "prices": {"input": 1, "output": 2}}));
    assert_eq!(run("api/claude-opus-5-6", 100), (Some(9000), Some(114)));
}

#[test]
fn max_cost_stops_before_the_next_call_and_needs_a_price() {
    let api = Api::new(Protocol::Responses);
    let run = || api.run(&["--max-cost", "1.5", "-p", "go"]);
    run().fails(1, "needs the price of api/m");

    api.configure(json!({"prices": {"input": 10_000, "output": 0}}));
    api.script([api.protocol.reply(&[TRUE]), api.protocol.reply(&[TRUE])]);
    run().fails(1, "has cost $2.0000");

    let mut uncounted = api.protocol.reply(&[TRUE]);
    uncounted.body = uncounted.body.replace("usage", "other");
    api.script([uncounted]);
    run().fails(1, "reported no usage");
}

#[test]
fn the_default_model_is_learned_without_the_network() {
    let api = Api::new(Protocol::Chat);
    let list = |env: Value| {
        api.world.rpc().call("model.list", json!({"cwd": api.world.project, "env": env}))
    };
    assert!(list(json!({}))["problem"].as_str().unwrap().contains("TEST_KEY is not set"));
    without_default_model(&api);
    assert_eq!(list(json!({}))["default"], Value::Null);

    let listed = list(json!({"ANTHROPIC_API_KEY": KEY}));

    assert_eq!(
        (&listed["default"], &listed["problem"]),
        (&json!("anthropic/claude-opus-5-6"), &Value::Null)
    );
    let names = listed["models"].to_string();
    assert!(names.contains("anthropic/claude-haiku-4-5") && !names.contains("openai/"), "{names}");
}

#[test]
fn agent_models_asks_only_the_servers_that_can_be_used() {
    let api = Api::new(Protocol::Chat);
    api.script([Response::raw(200, json!({"data": [{"id": "qwen3"}, {"id": "evil\u{1b}[2J"}]}))]);

    let outcome = api.world.run(&["--model", "mock/m", "models"]);

    let lines: Vec<_> = outcome.ok().lines().map(str::trim_end).collect();
    assert!(lines.contains(&"* mock/m") && lines.contains(&"  ollama/qwen3"), "{lines:#?}");
    assert!(
        outcome.stdout.contains("OPENAI_API_KEY is not set") && !outcome.stdout.contains('\u{1b}')
    );
    assert_eq!(api.take_requests()[0].path, "/v1/models");

    api.script([Response::raw(500, "down")]);
    assert!(api.world.run(&["models"]).ok().contains("cannot list its models"));
    api.world.run(&["models", "--offline", "--output-format", "json"]).json();
}
