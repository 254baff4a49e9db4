//! Reasoning goes back intact, only to its origin, and only while its signature holds.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};
use testkit::Reply;

use super::{
    mock::{Api, Response, fields},
    replies::{End, Part, Protocol, TRUE, anthropic_blocks, chat_deltas},
    requests::without_markers,
    strict::turns,
};

/// Plays a reply that makes a call, restarts the daemon, and returns the turns sent after that.
fn replayed(api: &Api, events: &[Value]) -> Vec<Value> {
    api.script([Response::events(events), api.protocol.say("one"), api.protocol.say("two")]);
    api.ask().ok();
    api.world.run(&["daemon", "stop"]).ok();
    api.run(&["--continue", "-p", "more"]).ok();
    turns(&api.last_body()).to_vec()
}

#[test]
fn anthropic_thinking_returns_unchanged_after_a_restart() {
    let thinking =
        |text, signature| json!({"type": "thinking", "thinking": text, "signature": signature});
    let signed = |signature| json!({"type": "signature_delta", "signature": signature});
    let thought = json!({"type": "thinking_delta", "thinking": "hm"});
    let redacted = json!({"type": "redacted_thinking", "data": "opaque"});
    let call = json!({"type": "tool_use", "id": "a", "name": "bash", "input": {"command": "true"}});
    let blocks = vec![
        (thinking("", ""), vec![signed("s1")]),
        (redacted.clone(), vec![]),
        (json!({"type": "text", "text": ""}), vec![]),
        (thinking("", ""), vec![thought.clone(), thought.clone(), signed("s2")]),
        (thinking("", ""), vec![thought]),
        (call.clone(), vec![]),
    ];

    let turns = replayed(&Api::new(Protocol::Anthropic), &anthropic_blocks(blocks, "tool_use"));

    assert_eq!(
        turns[1]["content"],
        json!([thinking("", "s1"), redacted, thinking("hmhm", "s2"), call])
    );
}

#[test]
fn responses_items_return_unchanged_after_a_restart() {
    let parts = [Part::Signed("blob"), Part::Text("Looking."), Part::Call(r#"{"command":"true"}"#)];
    let events = Protocol::Responses.events(&parts, End::Normal);

    let turns = replayed(&Api::new(Protocol::Responses), &events);

    assert_eq!(turns[1..4], fields(&events, "response.output_item.done", "item"));
}

#[test]
fn chat_reasoning_returns_in_the_form_it_came_in() {
    let extra = json!({"google": {"thought_signature": "g"}});
    let call =
        json!({"tool_calls": [{"id": "a", "function": {"name": "bash", "arguments": "{}"}}]});
    let text = |text, signature: Option<&str>| json!({"type": "reasoning.text", "text": text, "signature": signature});
    let encrypted = json!({"type": "reasoning.encrypted", "data": "e"});
    let cases = [
        (
            vec![
                json!({"reasoning_content": "a"}),
                json!({"reasoning_content": "b"}),
                call.clone(),
            ],
            "/reasoning_content",
            json!("ab"),
        ),
        (vec![json!({"reasoning_content": ""}), call.clone()], "/reasoning_content", json!("")),
        (
            vec![
                json!({"reasoning": "a", "reasoning_details": [text("a", None)]}),
                json!({"reasoning": "b", "reasoning_details": [text("b", Some("s")), encrypted]}),
                call.clone(),
            ],
            "/reasoning_details",
            json!([text("ab", Some("s")), encrypted]),
        ),
        (
            vec![call, json!({"tool_calls": [{"extra_content": extra}]})],
            "/tool_calls/0/extra_content",
            extra,
        ),
    ];
    let api = Api::new(Protocol::Chat);
    for (deltas, place, expected) in cases {
        let turns = replayed(&api, &chat_deltas(deltas, "tool_calls"));
        assert_eq!(turns[2].pointer(place), Some(&expected), "{}", turns[2]);
    }
}

/// Signs a reply with all that came before it, and refuses a signature whose past has changed.
fn binding_server(body: &Value) -> Response {
    let body = without_markers(body);
    let signature = |before: &[Value]| {
        let mut hasher = DefaultHasher::new();
        json!([body["system"], body["tools"], before]).to_string().hash(&mut hasher);
        hasher.finish().to_string()
    };
    let turns = turns(&body);
    let is_void = |(index, turn): (usize, &Value)| {
        turn["content"][0].get("signature").is_some_and(|s| *s != signature(&turns[..index]))
    };
    if turns.iter().enumerate().any(is_void) {
        return Response::error(400, "invalid_request_error", "Invalid `signature` in block");
    }
    Protocol::Anthropic.reply(&[Part::Signed(&signature(turns)), Part::Text("fine")])
}

#[test]
fn signatures_bound_to_the_prefix_survive_every_change_to_it() {
    let api = Api::new(Protocol::Anthropic);
    api.respond(binding_server);
    // How many signatures each request of one more run holds.
    let go_on = |variables: &[(&str, &str)]| -> Vec<usize> {
        api.take_requests();
        api.spawn_with(variables, &["--continue", "-p", "more"]).finish().ok();
        let count = |body: &Value| body.to_string().matches(r#""signature""#).count();
        api.take_bodies().iter().map(count).collect()
    };
    api.run(&["-p", &"long ".repeat(500)]).ok();
    api.world.run(&["daemon", "stop"]).ok();

    assert_eq!(go_on(&[]), [1]);
    // The two zones never share a date.
    assert_eq!([go_on(&[("TZ", "EAST-14")]), go_on(&[("TZ", "WEST+12")])], [[2], [3]]);

    api.world.write("AGENTS.md", "Be brief.");
    assert_eq!([go_on(&[]), go_on(&[])], [[0], [1]]);

    // The loop cannot foresee this change of tools, so it costs one refused request.
    api.configure(
        json!({"body": {"tools": [{"name": "new", "input_schema": {"type": "object"}}]}}),
    );
    assert_eq!([go_on(&[]), go_on(&[])], [vec![2, 0], vec![1]]);

    api.script([Response::raw(413, "")]);
    let compacting = go_on(&[]);
    assert_eq!((compacting.len(), compacting[2], go_on(&[])), (3, 0, vec![1]));
}

#[test]
fn rejected_reasoning_is_dropped_for_good_in_one_retry() {
    let cases = [
        (Protocol::Anthropic, "Invalid `signature` in `thinking` block"),
        (Protocol::Responses, "The encrypted content for item rs_1 could not be verified"),
    ];
    for (protocol, message) in cases {
        let api = Api::new(protocol);
        let rejection = Response::error(400, "invalid_request_error", message);
        api.script([protocol.reply(&[Part::Signed("OLD"), TRUE]), rejection.clone()]);
        api.script([protocol.reply(&[Part::Signed("NEW"), TRUE]), protocol.say("done")]);

        assert_eq!(api.ask().ok(), "done\n");
        let last = api.last_body().to_string();
        assert!(last.contains("NEW") && !last.contains("OLD"), "{last}");
        assert!(last.matches("fc_").count() <= 1, "{last}");

        api.script([rejection.clone(), rejection]);
        api.run(&["--continue", "-p", "more"]).fails(1, message);
    }
}

#[test]
fn no_provider_is_sent_what_another_signed() {
    let api = Api::new(Protocol::Anthropic);
    let odd_call = json!({"type": "tool_use", "id": "f.bash:0", "name": "no such", "input": 1, "mine": "SIGNED"});
    let own = json!([{"type": "novel", "mark": "SIGNED"}, odd_call, odd_call]);
    api.world.model.script([
        Reply::blocks(own, "tool_use"),
        Reply::text("one"),
        Reply::text("two"),
    ]);
    api.run(&["--model", "mock/m", "-p", "go"]).ok();

    for protocol in Protocol::ALL.into_iter().chain([Protocol::Anthropic]) {
        let signature = format!("SIGNED by {protocol:?}");
        let signed = Part::Signed(&signature);
        api.script([protocol.reply(&[signed, TRUE]), protocol.reply(&[signed, Part::Text("ok")])]);

        api.run(&["--model", &format!("{protocol:?}/m"), "--continue", "-p", "more"]).ok();

        let count = |body: &Value| body.to_string().matches("SIGNED").count();
        assert_eq!(api.take_bodies().iter().map(count).collect::<Vec<_>>(), [0, 1]);
    }

    api.run(&["--model", "mock/m", "--continue", "-p", "more"]).ok();
    let back_home = api.world.model.last_request()["messages"].to_string();
    assert_eq!(back_home.matches("SIGNED").count(), 3);
    assert!(!back_home.contains("SIGNED by") && !back_home.contains("\"item\""), "{back_home}");
}

#[test]
fn a_command_gets_its_signed_reasoning_back_until_it_is_void() {
    let world = testkit::world!();
    let thinking = json!({"type": "thinking", "thinking": "hm", "signature": "s"});
    let text = json!({"type": "text", "text": "hi", "mine": 1});
    world.model.respond({
        let content = json!([thinking, text]);
        move |_| Reply::blocks(content.clone(), "end_turn")
    });
    let first_reply = |model| {
        world.run(&["--model", model, "--continue", "-p", "more"]).ok();
        world.model.last_request()["messages"][1]["content"].clone()
    };
    world.run(&["-p", "go"]).ok();

    assert_eq!(first_reply("mock/m"), json!([thinking, text]));
    assert_eq!(first_reply("mock/other"), json!([text]));
}
