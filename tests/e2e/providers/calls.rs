//! Tool calls that are cut off, malformed or streamed in odd ways.

use serde_json::{Value, json};

use super::{
    mock::{Api, Response, fields},
    replies::{End, Part, Protocol, TOUCH, anthropic_blocks, chat_deltas},
};

#[test]
fn a_call_that_was_cut_off_or_refused_never_runs() {
    for api in Protocol::ALL.map(Api::new) {
        let ending = |parts: &[Part], end| Response::events(&api.protocol.events(parts, end));
        let half = Part::Call(r#"{"command": "touch ran"#);
        api.script([ending(&[TOUCH], End::CutOff), ending(&[half], End::CutOff)]);
        api.script([ending(&[TOUCH], End::Refused), api.protocol.say("fine")]);

        api.ask().fails(1, "refused");
        assert_eq!(api.run(&["--continue", "-p", "and now?"]).ok(), "fine\n");

        assert!(!api.world.exists("ran"));
        assert_eq!(api.last_body().to_string().matches("cut off by the output limit").count(), 2);
    }
}

#[test]
fn a_reply_that_failed_its_schema_is_discarded() {
    let api = Api::new(Protocol::Anthropic);
    let call =
        json!({"type": "tool_use", "id": "a", "name": "bash", "input": {"command": "touch ran"}});
    let failed = anthropic_blocks(vec![(call, vec![])], "schema_enforcement_failed");
    api.script([Response::events(&failed), api.protocol.say("fine")]);

    assert_eq!(api.ask().ok(), "fine\n");

    assert!(!api.world.exists("ran"));
    assert_eq!(api.last_body()["messages"].as_array().unwrap().len(), 1);
}

#[test]
fn odd_arguments_get_an_error_result_and_go_back_as_an_object() {
    for api in Protocol::ALL.map(Api::new) {
        let calls = ["", r#"{"command": "touch ran",}"#, "[1]"].map(Part::Call);
        api.script([api.protocol.reply(&calls), api.protocol.say("sorry")]);

        let events = api.stream().finish().events();

        let asked = &fields(&events, "assistant_message", "content")[0];
        assert_eq!((&asked[0]["input"], asked[0].get("malformed")), (&json!({}), None));
        assert_eq!(fields(&events, "tool_result", "is_error"), [true, true, true]);
        assert!(fields(&events, "tool_result", "content")[1].to_string().contains("not JSON"));
        assert_eq!(fields(&events, "run_finished", "result"), ["sorry"]);
        assert!(!api.world.exists("ran"));
    }
}

#[test]
fn parallel_chat_calls_stay_apart_however_they_are_streamed() {
    let piece = |index: Option<u8>,
                 id: Option<&str>,
                 name: Option<&str>,
                 arguments: &str|
     -> Value {
        json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]})
    };
    let (start, one, two) = (r#"{"command": "echo "#, r#"one"}"#, r#"two"}"#);
    let (a, b, bash, blank) = (Some("a"), Some("b"), Some("bash"), Some(""));
    let in_turn = |index: [Option<u8>; 2], id: [Option<&str>; 2]| {
        vec![
            piece(index[0], id[0], bash, start),
            piece(index[0], blank, blank, one),
            piece(index[1], id[1], bash, start),
            piece(index[1], None, None, two),
        ]
    };
    let interleaved = |index: [Option<u8>; 2], id: [Option<&str>; 2]| {
        vec![
            piece(index[0], a, bash, start),
            piece(index[1], b, bash, start),
            piece(index[0], id[0], None, one),
            piece(index[1], id[1], None, two),
        ]
    };
    let ways = [
        interleaved([Some(0), Some(1)], [None, None]),
        interleaved([None, None], [a, b]),
        in_turn([Some(0), Some(0)], [a, b]),
        in_turn([None, None], [a, b]),
        in_turn([Some(0), Some(1)], [None, None]),
        in_turn([Some(0), Some(1)], [a, a]),
        in_turn([Some(0), Some(0)], [None, None]),
        in_turn([None, None], [None, None]),
    ];
    let api = Api::new(Protocol::Chat);
    for way in ways {
        api.script([Response::events(&chat_deltas(way.clone(), "stop")), api.protocol.say("done")]);

        let events = api.stream().finish().events();

        assert_eq!(fields(&events, "tool_result", "content"), ["one\n", "two\n"], "{way:#?}");
    }
}

#[test]
fn a_reply_that_fills_its_cap_was_cut_off_whatever_the_server_says() {
    let api = Api::new(Protocol::Responses);
    api.configure(json!({"max_tokens": 7}));
    api.respond(|_| Protocol::Responses.reply(&[TOUCH]));

    api.ask().fails(1, "cut off by the output limit");

    assert!(!api.world.exists("ran"));
}
