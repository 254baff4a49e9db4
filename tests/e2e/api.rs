//! The JSON-RPC interface, as a plugin author meets it.

use std::{io::Write, process::Stdio};

use serde_json::{Value, json};
use testkit::{Reply, Running, last_text, world};

const MANUAL: &str = include_str!("../../docs/api.md");

#[test]
fn bad_messages_get_errors_and_the_connection_goes_on() {
    let world = world!();
    let mut rpc = world.rpc();
    let oversized = "x".repeat(protocol::MAX_LINE_BYTES + 1);
    let cases: [(&[u8], i32); 7] = [
        (b"garbage", -32700),
        (b"\xff\xfe", -32700),
        (b"[]", -32600),
        (br#"{"id": 4, "method": "daemon.hello"}"#, -32600),
        (br#"{"jsonrpc": "2.0", "id": 4, "method": "nope"}"#, -32601),
        (
            br#"{"jsonrpc": "2.0", "id": 4, "method": "session.create", "params": {"cwd": 1}}"#,
            -32602,
        ),
        (oversized.as_bytes(), -32600),
    ];
    for (line, code) in cases {
        rpc.send_raw(&[line, b"\n"].concat());
        assert_eq!(rpc.receive().unwrap()["error"]["code"], code);
    }

    let unknown = json!({"session_id": "nope", "text": "go"});
    assert_eq!(rpc.try_call("session.prompt", unknown.clone()).unwrap_err()["code"], -32001);
    assert_eq!(rpc.try_call("session.subscribe", unknown).unwrap_err()["code"], -32001);
    let relative = json!({"cwd": "relative"});
    assert_eq!(rpc.try_call("session.create", relative).unwrap_err()["code"], -32602);
    assert_eq!(rpc.call("daemon.hello", json!({}))["pid"], world.daemon_pid());
}

#[test]
fn a_subscription_can_name_the_types_that_it_wants() {
    let world = world!();
    world.model.respond(|_| Reply::text("fine"));
    world.run(&["-p", "one"]).ok();
    let (session, mut rpc) = (world.last_session(), world.rpc());

    let types = ["user_message", "run_finished"];
    rpc.call("session.subscribe", json!({"session_id": session, "types": types}));
    let past = rpc.events_until("caught_up");
    rpc.call("session.prompt", json!({"session_id": session, "text": "two"}));

    let events = [past, rpc.events_until("run_finished")].concat();
    let kinds: Vec<_> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    assert_eq!(kinds, [&types[..], &["caught_up"], &types].concat());
}

#[test]
fn mangled_requests_never_harm_the_daemon() {
    let world = world!();
    let mut rpc = world.rpc();
    let session = rpc.open_session(&world.project);
    let odd =
        [json!(null), json!(-1), json!(u64::MAX), json!("\0'\"*"), json!([[]]), json!(session)];
    let methods =
        ["session.subscribe", "session.list", "session.rewind", "session.get", "approval.answer"];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..500 {
        let keys = ["session_id", "after", "last", "search", "limit", "prompts", "cwd"];
        let mut params = json!({"session_id": session});
        (0..2).for_each(|_| {
            params[random.choice(keys).unwrap()] = random.choice(&odd).unwrap().clone()
        });
        let request =
            json!({"jsonrpc": "2.0", "id": 0, "method": random.choice(methods), "params": params});
        let mut line = request.to_string().into_bytes();
        if random.bool() {
            let place = random.usize(..line.len());
            line[place] = random.u8(..);
        }
        rpc.send_raw(&[&line[..], b"\n"].concat());
        rpc.call("daemon.hello", json!({}));
    }
    assert!(!world.run(&["daemon", "logs"]).ok().contains("panic"));
}

#[test]
fn batches_and_notifications_follow_json_rpc() {
    let world = world!();
    let mut rpc = world.rpc();
    let create =
        json!({"jsonrpc": "2.0", "method": "session.create", "params": {"cwd": world.project}});
    let list = json!({"jsonrpc": "2.0", "id": "x", "method": "session.list"});

    rpc.send_raw(format!("{create}\r\n\n[{create}, {list}]\n").as_bytes());

    let replies = rpc.receive().unwrap();
    assert_eq!((replies.as_array().unwrap().len(), &replies[0]["id"]), (1, &json!("x")));
    assert_eq!(replies[0]["result"]["sessions"].as_array().unwrap().len(), 2);
}

#[test]
fn prompts_queue_and_a_subscriber_resumes_from_any_seq() {
    let world = world!();
    world.model.respond(|request| Reply::text(&last_text(request)));
    let mut rpc = world.rpc();
    let session = rpc.open_session(&world.project);

    let runs = ["a", "b", "c"]
        .map(|text| rpc.call("session.prompt", json!({"session_id": session, "text": text})));

    let mut live = Vec::new();
    for (run, text) in runs.iter().zip(["a", "b", "c"]) {
        live.extend(rpc.events_until("run_finished"));
        let end = live.last().unwrap();
        assert_eq!((&end["run_id"], &end["result"]), (&run["run_id"], &json!(text)));
    }
    assert!(live.iter().zip(1..).all(|(event, seq)| event["seq"] == seq));
    let mut late = world.rpc();
    let id = late.call("session.subscribe", json!({"session_id": &session[..6], "after": 4}));
    assert_eq!(late.events_until("caught_up").split_last().unwrap().1, &live[4..]);
    assert_eq!(late.call("session.unsubscribe", json!({"subscription": id})), true);
}

#[test]
fn a_stuck_subscriber_delays_nobody_and_misses_nothing_stored() {
    let world = world!();
    let (mut stuck, mut rpc) = (world.rpc(), world.rpc());
    let session = stuck.open_session(&world.project);
    let flood = Reply::bash("true").deltas(vec!["x".repeat(100_000); 60]);
    world.model.script([flood.clone(), flood, Reply::text("done")]);

    rpc.call("session.prompt", json!({"session_id": session, "text": "go", "mode": "yes"}));
    world.run(&["attach", &session]).ok();

    let mut seen = stuck.events_until("run_finished");
    seen.retain(|event| event["seq"].is_u64());
    assert_eq!(seen, world.stored_events(&session));
}

#[test]
fn a_crowd_sees_every_event_once_and_in_order() {
    let world = world!();
    world.model.script([Reply::bash("true"), Reply::text("done")]);
    let session = world.rpc().open_session(&world.project);
    let mut crowd: Vec<_> = (0..20).map(|_| world.rpc()).collect();
    crowd.iter_mut().for_each(|rpc| drop(rpc.subscribe(&session)));

    world.run(&["--yes", "--resume", &session, "-p", "go"]).ok();

    let stored = world.stored_events(&session);
    for mut rpc in crowd {
        let mut seen = rpc.events_until("run_finished");
        seen.retain(|event| event["seq"].is_u64());
        assert_eq!(seen, stored);
    }
}

#[test]
fn a_shell_command_joins_the_conversation() {
    let world = world!();
    world.model.script([Reply::text("seen")]);
    let mut rpc = world.rpc();
    let session = rpc.open_session(&world.project);

    rpc.call("session.shell", json!({"session_id": session, "command": "echo $((6 * 7))"}));

    assert_eq!(rpc.event("run_finished")["result"], "42\n");
    world.run(&["--resume", &session, "-p", "well?"]).ok();
    assert!(world.model.last_request()["messages"][0].to_string().contains("42"));
}

#[test]
fn the_manual_covers_all_that_discovery_lists() {
    let world = world!();
    let mut rpc = world.rpc();

    let document = rpc.call("rpc.discover", json!({}));

    let list = |value: &Value| value.as_array().unwrap().clone();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut names = Vec::new();
    for method in list(&document["methods"]) {
        names.push(text(&method["name"]));
        names.extend(list(&method["params"]).iter().map(|param| text(&param["name"])));
    }
    let events = list(&document["components"]["schemas"]["Envelope"]["oneOf"]);
    names.extend(events.iter().map(|event| text(&event["properties"]["type"]["const"])));
    let errors = document["components"]["errors"].as_object().unwrap();
    names.extend(errors.values().map(|error| error["code"].to_string()));
    names.retain(|name| {
        !MANUAL.contains(&format!("`{name}`")) && !MANUAL.contains(&format!("`{name}?`"))
    });
    assert_eq!(names, [""; 0], "missing from docs/api.md");
}

#[test]
fn the_example_client_works() {
    let world = world!();
    if world.shell("python3 --version").code != Some(0) {
        return testkit::skip("the example client needs python3");
    }
    world.model.script([Reply::bash("touch made"), Reply::text("done")]);
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/client.py");
    let mut command = world.program("sh");
    command.args(["-c", r#"PATH="${0%/*}:$PATH" python3 "$1" go"#]).arg(&world.agent).arg(example);
    let mut client = Running::start(command.stdin(Stdio::piped()));

    client.stdin().write_all(b"y\n").unwrap();

    assert!(client.finish().ok() == "done\n" && world.exists("made"));
}
