//! Which errors are retried, which are remedied, and what the user is told.

use serde_json::{Value, json};

use super::{
    mock::{Api, KEY, Response, fields},
    replies::{Part, Protocol, TOUCH, TRUE, anthropic_blocks},
};

#[test]
fn an_error_in_a_stream_counts_like_its_http_twin() {
    for api in Protocol::ALL.map(Api::new) {
        let failing = |code, message| {
            let mut events = api.protocol.unfinished(&[Part::Text("so far"), TOUCH]);
            events.push(api.protocol.error_event(code, message));
            Response::events(&events)
        };
        api.script([failing("overloaded_error", "Try again in 5ms."), api.protocol.say("fine")]);
        let events = api.stream().finish().events();
        assert_eq!(fields(&events, "retrying", "delay_ms"), [5]);
        assert_eq!(fields(&events, "run_finished", "result"), ["fine"]);

        for code in ["invalid_request_error", "insufficient_quota", "cyber_policy"] {
            api.script([failing(code, "not for you")]);
            api.ask().fails(1, "not for you");
        }
        assert!(!api.world.exists("ran"));
    }
}

#[test]
fn retries_are_bounded_and_wait_as_long_as_they_are_told() {
    let api = Api::new(Protocol::Anthropic);
    let busy = |status| Response::error(status, "overloaded_error", "busy");
    api.script([
        busy(429).header("retry-after-ms", "12").header("retry-after", "100"),
        busy(529).header("retry-after", "0.02"),
        busy(503).header("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"),
        busy(400).header("x-should-retry", "true").header("retry-after", "0"),
        busy(500),
    ]);

    let outcome = api.stream().finish();

    assert_eq!(fields(&outcome.events(), "retrying", "delay_ms"), [12, 20, 0, 0]);
    assert!(outcome.stderr.contains("ERROR: api/m failed 5 times"), "{outcome:?}");
}

#[test]
fn a_lasting_error_gets_one_request_and_a_readable_message_without_the_key() {
    let capped = json!({"error": {"type": "rate_limit_error", "message": "capped", "details": {"error_code": "enforced_spend_limit_reached"}}});
    let page = "<html><style>p{}</style><h1>Access\n denied</h1></html>";
    let long = format!("{}{KEY}", "x".repeat(1_400));
    let cases = [
        (Response::error(429, "insufficient_quota", "pay up"), "pay up"),
        (Response::raw(429, capped), "capped"),
        (
            Response::error(401, "authentication_error", &format!("bad {KEY}")),
            "TEST_KEY): bad [hidden]",
        ),
        (Response::error(400, "invalid_request_error", &long), "xxx"),
        (Response::error(500, "api_error", "broken").header("x-should-retry", "false"), "broken"),
        (Response::error(429, "", "slow").header("retry-after", "86400"), "again in 86400 s"),
        (Response::raw(403, page), "403 Forbidden: Access denied"),
        (Response::raw(404, ""), "/v1/chat/completions answered 404 Not Found (check"),
        (Response::raw(400, json!([{"error": {"code": 400, "message": "listed"}}])), ": listed"),
        (Response::raw(400, json!({"object": "error", "message": "flat", "code": 400})), ": flat"),
        (Response::raw(400, json!({"error": "bare"})), ": bare"),
        (Response::raw(200, json!({"error": {"code": 402, "message": "no credit"}})), "no credit"),
        (Response::raw(200, page), "not an event stream"),
    ];
    let api = Api::new(Protocol::Chat);
    for (response, cause) in cases {
        api.script([response]);
        let outcome = api.ask();
        outcome.fails(1, cause);
        assert!(!outcome.stderr.contains(&KEY[..8]), "{outcome:?}");
    }
    api.world.run(&["daemon", "stop"]).ok();
    let found = api.world.shell(&format!("grep -rl {KEY} \"$AGENT_HOME\""));
    assert_eq!((found.code, &*found.stdout), (Some(1), ""));
}

fn overflows() -> [(Protocol, Response); 6] {
    let too_big =
        json!({"error": {"code": 500, "type": "exceed_context_size_error", "message": "big"}});
    let failed = Protocol::Responses.error_event("context_length_exceeded", "big");
    let filled = anthropic_blocks(vec![], "model_context_window_exceeded");
    [
        (
            Protocol::Anthropic,
            Response::error(400, "invalid_request_error", "prompt is too long: 9 > 8"),
        ),
        (Protocol::Anthropic, Response::raw(413, "")),
        (Protocol::Anthropic, Response::events(&filled)),
        (Protocol::Chat, Response::raw(500, too_big)),
        (Protocol::Chat, Response::error(429, "tokens", "Request too large for m")),
        (Protocol::Responses, Response::events(&[failed])),
    ]
}

#[test]
fn each_form_of_overflow_compacts_once() {
    for (protocol, overflow) in overflows() {
        let api = Api::new(protocol);
        api.script([protocol.reply(&[TRUE]), overflow, protocol.say("GIST"), protocol.say("done")]);

        let events = api.stream().finish().events();

        assert_eq!(fields(&events, "compacted", "type").len(), 1);
        assert_eq!(fields(&events, "run_finished", "result"), ["done"]);
        assert!(api.last_body().to_string().contains("GIST"));
    }
}

#[test]
fn an_overflow_that_never_ends_is_an_error() {
    let [(protocol, overflow), ..] = overflows();
    let api = Api::new(protocol);
    api.script([protocol.reply(&[TRUE])]);
    api.respond(move |_| overflow.clone());

    api.ask().fails(1, "context window");

    assert!(api.take_requests().len() <= 6);
}

#[test]
fn a_cap_that_is_too_large_is_lowered_without_compacting() {
    let message = "'max_tokens' or 'max_completion_tokens' is too large: 9000. This model's \
                   maximum context length is 8192 tokens";
    for (protocol, lowered) in [(Protocol::Chat, Value::Null), (Protocol::Anthropic, json!(4500))] {
        let api = Api::new(protocol);
        api.configure(json!({"max_tokens": 9000}));
        let refusal = Response::raw(400, json!({"object": "error", "message": message}));
        api.script([refusal, protocol.reply(&[TRUE]), protocol.say("done")]);

        assert_eq!(api.ask().ok(), "done\n");

        let caps: Vec<_> =
            api.take_bodies().iter().map(|body| body["max_tokens"].clone()).collect();
        assert_eq!(caps, [json!(9000), lowered.clone(), lowered]);
    }
}

#[test]
fn a_server_that_silently_drops_most_of_the_prompt_is_named() {
    let api = Api::new(Protocol::Chat);
    let mut reply = api.protocol.say("what?");
    reply.body = reply.body.replace(r#""prompt_tokens":100"#, r#""prompt_tokens":4096"#);
    api.script([reply.clone(), reply]);

    assert_eq!(api.run(&["-p", &"word ".repeat(3_000)]).stderr, "");
    let outcome = api.run(&["-p", &"word ".repeat(20_000)]);

    assert!(outcome.stderr.contains("read only 4096 tokens"), "{outcome:?}");
}
