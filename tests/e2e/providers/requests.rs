//! What is sent: settings, cache markers, images, and a valid conversation whatever happened.

use rustix::process::Signal;
use serde_json::{Value, json};
use testkit::kill;

use super::{
    mock::{Api, KEY, Response},
    replies::{Part, Protocol, TRUE},
    strict::turns,
};

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const MARKER: &str = r#","cache_control":{"type":"ephemeral"}"#;

pub fn without_markers(body: &Value) -> Value {
    serde_json::from_str(&body.to_string().replace(MARKER, "")).unwrap()
}

#[test]
fn each_request_extends_the_one_before_byte_for_byte_across_a_restart() {
    for api in Protocol::ALL.map(Api::new) {
        let large = Part::Call(r#"{"command": "seq 5000"}"#);
        api.script([&[Part::Signed("s"), large][..], &[TRUE, TRUE]].map(|p| api.protocol.reply(p)));
        api.script([api.protocol.say("one"), api.protocol.say("two")]);
        api.ask().ok();
        api.world.run(&["daemon", "stop"]).ok();
        api.run(&["--continue", "-p", "more"]).ok();

        let sent = api.take_requests().into_iter().map(|r| String::from_utf8(r.body).unwrap());
        let sent: Vec<_> = sent.map(|body| body.replace(MARKER, "")).collect();
        for pair in sent.windows(2) {
            assert!(pair[1].starts_with(pair[0].strip_suffix("]}\n").unwrap()), "{pair:#?}");
        }
    }
}

#[test]
fn the_system_prompt_and_the_last_two_turns_of_the_user_are_marked_for_the_cache() {
    let api = Api::new(Protocol::Anthropic);
    api.script([&[TRUE][..], &[TRUE, TRUE], &[Part::Text("done")]].map(|p| api.protocol.reply(p)));
    api.ask().ok();

    let body = api.last_body();

    for place in ["/system/0", "/messages/2/content/0", "/messages/4/content/1"] {
        assert_eq!(body.pointer(place).unwrap()["cache_control"]["type"], "ephemeral", "{place}");
    }
    assert_eq!(body.to_string().matches(MARKER).count(), 3);
}

#[test]
fn settings_and_effort_reach_the_request() {
    let places = [
        ("/max_tokens", "/output_config/effort"),
        ("/max_tokens", "/reasoning_effort"),
        ("/max_output_tokens", "/reasoning/effort"),
    ];
    for (api, (cap, effort)) in Protocol::ALL.map(Api::new).iter().zip(places) {
        api.configure(json!({
            "max_tokens": 777,
            "headers": {"X-Team": "blue", "X-API-Key": ""},
            "body": {"service_tier": "flex", "stream_options": null},
        }));
        api.script([api.protocol.say("done")]);

        api.run(&["--model", "api/vendor/m", "--effort", "high", "-p", "go"]).ok();

        let request = api.take_requests().remove(0);
        let body: Value = serde_json::from_slice(&request.body).unwrap();
        assert_eq!(
            (body.pointer(cap), body.pointer(effort)),
            (Some(&json!(777)), Some(&json!("high")))
        );
        assert_eq!([&body["model"], &body["service_tier"]], ["vendor/m", "flex"]);
        assert_eq!(body.get("stream_options"), None);
        assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
        assert_eq!((&*request.headers["x-team"], request.headers.get("x-api-key")), ("blue", None));
    }
}

#[test]
fn the_conversation_stays_valid_after_a_cancel_a_failure_and_empty_replies() {
    for api in Protocol::ALL.map(Api::new) {
        api.script([api.protocol.reply(&[Part::Call(r#"{"command": "sleep 100"}"#), TRUE])]);
        let mut run = api.stream();
        run.event("tool_started");
        kill(run.pid(), Signal::INT);
        assert_eq!(run.finish().code, Some(130));

        api.script([Response::error(400, "invalid_request_error", "no")]);
        api.run(&["--continue", "-p", "FAILED"]).fails(1, "no");
        let signed = Part::Signed("s");
        for parts in [&[][..], &[Part::Text(" \n")], &[signed], &[Part::Text("hi"), signed], &[]] {
            api.script([api.protocol.reply(parts)]);
            api.run(&["--continue", "-p", "AGAIN"]).ok();
        }

        let last = api.last_body().to_string();
        assert_eq!([last.matches("FAILED").count(), last.matches("AGAIN").count()], [1, 5]);
    }
}

/// Sends a prompt with an image, and returns how the run ended.
fn show_image(api: &Api, session: Option<&str>) -> Value {
    let mut rpc = api.world.rpc();
    let session = session.inspect(|id| drop(rpc.subscribe(id))).map(str::to_owned);
    let session = session.unwrap_or_else(|| rpc.open_session(&api.world.project));
    let images = json!([{"media_type": "image/png", "data": PIXEL}]);
    let env = json!({"TEST_KEY": KEY, "PATH": "/usr/bin:/bin"});
    let prompt =
        json!({"session_id": session, "text": "look", "images": images, "env": env, "mode": "yes"});
    rpc.call("session.prompt", prompt);
    rpc.event("run_finished")
}

#[test]
fn images_are_sent_in_prompts_and_in_results() {
    let places = [
        ["/0/content/1/source/data", "/2/content/0/content/1/source/data"],
        ["/1/content/1/image_url/url", "/4/content/1/image_url/url"],
        ["/0/content/1/image_url", "/2/output/1/image_url"],
    ];
    for (api, places) in Protocol::ALL.map(Api::new).iter().zip(places) {
        api.world.shell(&format!("echo {PIXEL} | base64 -d > a.png")).ok();
        let mut read = api.protocol.reply(&[Part::Call(r#"{"file_path": "a.png"}"#)]);
        read.body = read.body.replace(r#""bash""#, r#""read""#);
        api.script([read, api.protocol.say("a dot")]);

        assert_eq!(show_image(api, None)["result"], "a dot");

        let turns = Value::from(turns(&api.last_body()));
        for place in places {
            assert!(turns.pointer(place).is_some_and(|v| v.to_string().contains(PIXEL)), "{turns}");
        }
    }
}

#[test]
fn a_refused_image_is_left_out_and_spares_a_later_one() {
    let api = Api::new(Protocol::Anthropic);
    let refusal = Response::error(400, "invalid_request_error", "Could not process image");
    let images = |body: &Value| body.to_string().matches(PIXEL).count();
    api.script([
        refusal.clone(),
        api.protocol.say("one"),
        refusal.clone(),
        api.protocol.say("two"),
    ]);

    assert_eq!(show_image(&api, None)["result"], "one");
    assert_eq!(show_image(&api, Some(&api.world.last_session()))["result"], "two");
    assert_eq!(api.take_bodies().iter().map(images).collect::<Vec<_>>(), [1, 0, 2, 1]);

    api.respond(move |_| refusal.clone());
    api.run(&["--continue", "-p", "more"]).fails(1, "Could not process image");
    assert_eq!(api.take_bodies().iter().map(images).collect::<Vec<_>>(), [2, 0]);
}
