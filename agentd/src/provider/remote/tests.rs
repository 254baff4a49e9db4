//! Whatever a server sends, nothing panics, and what was decoded can be sent back to any server.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use reqwest::{
    StatusCode,
    header::{HeaderMap, HeaderValue},
};
use serde_json::{Value, json};

use super::{
    anthropic::Anthropic,
    chat::Chat,
    rejection,
    responses::Responses,
    stream,
    wire::{Target, Wire},
};
use crate::{
    conversation::Message,
    provider::{
        Request,
        body::Body,
        encoded::{Encoded, Turn},
    },
};

const WIRES: [&dyn Wire; 3] = [&Anthropic, &Chat, &Responses];
const KEYS: &str = "type index id name text thinking signature input partial_json content \
    function arguments tool_calls reasoning reasoning_details summary call_id item error message";
const WORDS: &str = "text tool_use thinking reasoning reasoning.text message function_call { é";

fn words(list: &'static str) -> impl Strategy<Value = &'static str> {
    select(list.split(' ').collect::<Vec<_>>())
}

/// JSON in the protocols' own words, in any shape.
fn jumble() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        select(vec![0, 1, u64::MAX]).prop_map(Value::from),
        words(WORDS).prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 24, 6, |inner| {
        prop_oneof![
            1 => vec(inner.clone(), 0..3).prop_map(Value::from),
            3 => vec((words(KEYS), inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

/// Each place where an event carries part of a reply.
fn events_around(value: &Value) -> [Value; 7] {
    [
        json!({"type": "content_block_start", "content_block": value}),
        json!({"type": "content_block_delta", "delta": value}),
        json!({"type": "response.output_item.done", "item": value}),
        json!({"choices": [{"delta": {"tool_calls": [value], "reasoning_details": [value]}}]}),
        json!({"choices": [{"delta": value}], "usage": value}),
        json!({"type": "message_delta", "delta": value, "usage": value}),
        value.clone(),
    ]
}

fn decode_and_replay(wire: &dyn Wire, bytes: Vec<u8>) {
    let mut decoder = wire.decoder();
    let chunks = futures_util::stream::iter([Bytes::from(bytes)]);
    let _ = stream::decode(chunks, &mut *decoder, &drop).now_or_never().expect("nothing waits");
    let Ok(reply) = decoder.finish() else { return };
    let reply = Message::Assistant { content: reply.content, model: "p/m".into(), stale: false };
    let messages = [Message::user("go"), reply, Message::user("on")].map(Arc::new);
    for wire in WIRES {
        let (mut encoded, head) = (Encoded::new("p"), || Body::new(json!({}), "turns"));
        let request = Request { preamble: &Arc::default(), messages: &messages };
        let encode = |turn: Turn| wire.encode(&Target::new("m", ""), turn);
        let (mut body, turns) = encoded.update(&request, head, encode);
        wire.add_turns(&mut body, turns);
        serde_json::from_slice::<Value>(&body.finish().concat()).expect("a request is JSON");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn events_of_any_shape_are_survived(values in vec(jumble(), 1..5)) {
        for place in 0..7 {
            let frame = |value| format!("data: {}\n\n", events_around(value)[place]);
            let stream: String = values.iter().map(frame).collect();
            WIRES.iter().for_each(|wire| decode_and_replay(*wire, stream.clone().into()));
        }
    }

    #[test]
    fn any_bytes_are_survived(bytes in vec(select(b"data:{}\"\r\n \xff\xc3".to_vec()), 0..200)) {
        WIRES.iter().for_each(|wire| decode_and_replay(*wire, bytes.clone()));
    }

    #[test]
    fn any_error_is_survived(body in jumble(), wait in "[-0-9.e]{0,24}(m?s|é)?", tags in "[<>aé ]{0,20}") {
        let headers = HeaderMap::from_iter([("retry-after".parse()?, HeaderValue::from_bytes(wait.as_bytes())?)]);
        for body in [body.to_string(), format!("try again in {wait}"), tags] {
            rejection::of_response(StatusCode::TOO_MANY_REQUESTS, &headers, &body);
            rejection::not_a_stream(&body);
        }
    }
}
