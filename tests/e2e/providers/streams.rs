//! Streams that are split, noisy, cut, slow or huge.

use rustix::process::Signal;
use serde_json::{Value, json};
use testkit::{kill, wait_until};

use super::{
    mock::{Api, Delivery, Response, fields},
    replies::{End, Part, Protocol, TOUCH, anthropic_blocks},
};

fn shown(events: &[Value]) -> String {
    fields(events, "text_delta", "text").iter().filter_map(Value::as_str).collect()
}

#[test]
fn a_stream_split_at_every_byte_gives_the_same_answer() {
    for api in Protocol::ALL.map(Api::new) {
        for line_end in ["\n", "\r\n", "\r"] {
            let mut response = api.protocol.say("héllo 日本語 🦀").delivered(Delivery::ByteByByte);
            response.body = response.body.replace('\n', line_end);
            api.script([response]);

            let events = api.stream().finish().events();

            assert_eq!(fields(&events, "text_delta", "text"), ["héllo ", "日本語 ", "🦀"]);
            assert_eq!(fields(&events, "run_finished", "result"), ["héllo 日本語 🦀"]);
        }
    }
}

#[test]
fn comments_unknown_events_and_loose_framing_are_harmless() {
    let noise = ": OPENROUTER PROCESSING\n\nevent: ping\ndata: alive\n\n\
                 event: news\ndata:{\"type\": \"news\",\ndata: \"delta\": [1], \"index\": \"x\"}\n\n";
    for api in Protocol::ALL.map(Api::new) {
        let mut response = api.protocol.say("all is well");
        let noisy = response.body.trim_end().replace("\n\n", &format!("\n\n{noise}"));
        response.body = noisy.replace("data: {\"", "data: {\"new\": {},\ndata:\"");
        api.script([response]);

        assert_eq!(api.ask().ok(), "all is well\n");
    }
}

#[test]
fn an_unknown_block_goes_back_and_an_unknown_stop_reason_ends_the_turn() {
    let api = Api::new(Protocol::Anthropic);
    let novel = json!({"type": "novel", "payload": [1, null]});
    let blocks = vec![(novel.clone(), vec![]), (json!({"type": "text", "text": "hi"}), vec![])];
    api.script([Response::events(&anthropic_blocks(blocks, "tired")), api.protocol.say("again")]);

    assert_eq!(api.ask().ok(), "hi\n");
    api.run(&["--continue", "-p", "more"]).ok();

    assert_eq!(api.last_body()["messages"][1]["content"][0], novel);
}

#[test]
fn a_cut_stream_runs_nothing_and_its_retry_repeats_no_text() {
    for api in Protocol::ALL.map(Api::new) {
        let cut = Response::events(&api.protocol.unfinished(&[Part::Text("first try"), TOUCH]));
        api.script([cut.clone(), api.protocol.say("second try")]);
        let events = api.stream().finish().events();

        assert_eq!(fields(&events, "retrying", "attempt"), [1]);
        assert_eq!(fields(&events, "run_finished", "result"), ["second try"]);
        assert_eq!(fields(&events, "run_finished", "turns"), [1]);

        api.configure(json!({"retries": 0}));
        api.script([cut.clone(), cut.delivered(Delivery::Broken)]);
        api.ask().fails(1, "the stream ended before the reply did");
        api.ask().fails(1, "the connection broke");
        assert!(!api.world.exists("ran"));
    }
}

#[test]
fn a_chat_reply_is_whole_once_it_has_a_finish_reason() {
    let api = Api::new(Protocol::Chat);
    let mut events = api.protocol.events(&[Part::Text("done")], End::Normal);
    events.truncate(events.len() - 2);
    api.script([Response::events(&events).delivered(Delivery::Broken)]);

    let printed = api.run(&["--output-format", "json", "-p", "go"]).json();

    assert_eq!(printed["result"], "done");
    assert_eq!(printed["usage"], json!({"input_tokens": 0, "output_tokens": 0}));
}

#[test]
fn cached_tokens_are_counted_once_and_totals_are_not_summed() {
    for api in Protocol::ALL.map(Api::new) {
        api.script([api.protocol.reply(&[TOUCH]), api.protocol.say("done")]);

        let printed = api.run(&["--output-format", "json", "-p", "go"]).json();

        let usage = json!({"input_tokens": 200, "output_tokens": 14, "cache_read_tokens": 120, "cache_write_tokens": 20});
        assert_eq!((&printed["usage"], &printed["turns"]), (&usage, &json!(2)));
    }
}

#[test]
fn silence_times_out_but_keep_alives_do_not() {
    let api = Api::new(Protocol::Anthropic);
    api.configure(json!({"idle_timeout": 0.2, "retries": 0}));
    let start = api.protocol.unfinished(&[Part::Text("so far")]);
    api.script([Response::events(&start).delivered(Delivery::Stalled)]);
    api.ask().fails(1, "sent nothing for 200ms");

    api.configure(json!({"idle_timeout": 2, "retries": 0}));
    api.script([api.protocol.say("at last").delivered(Delivery::AfterKeepAlives(25))]);
    assert_eq!(api.ask().ok(), "at last\n");
}

#[test]
fn the_answer_does_not_wait_for_the_body_to_end() {
    for api in Protocol::ALL.map(Api::new) {
        api.script([api.protocol.say("done").delivered(Delivery::Stalled)]);
        assert_eq!(api.ask().ok(), "done\n");
    }
}

#[test]
fn a_cancel_closes_the_connection_and_ends_a_wait() {
    let api = Api::new(Protocol::Chat);
    let stalled = Response::events(&api.protocol.unfinished(&[Part::Text("so far")]));
    let busy = Response::error(429, "rate_limit_error", "busy").header("retry-after", "200");
    api.script([stalled.delivered(Delivery::Stalled), busy]);

    for (index, sign) in ["text_delta", "retrying"].into_iter().enumerate() {
        let mut run = api.stream();
        run.event(sign);
        kill(run.pid(), Signal::INT);

        assert_eq!(run.finish().code, Some(130));
        wait_until("the response has ended", || api.log.lock().unwrap().ended > index);
    }
}

#[test]
fn a_backlog_of_deltas_is_passed_on_whole_in_few_events() {
    let api = Api::new(Protocol::Anthropic);
    let text: String = (0..5_000).map(|number| format!("{number} ")).collect();
    api.script([api.protocol.say(&text)]);

    let events = api.stream().finish().events();

    assert_eq!(shown(&events), text);
    assert!(events.len() < 2_500, "{} events", events.len());
}
