//! Connections, redirects, proxies and keys.

use std::collections::HashSet;

use serde_json::json;

use super::{
    mock::{Api, KEY, Response, fields},
    replies::{Part, Protocol},
};

#[test]
fn connections_are_reused_across_runs_but_keys_are_not() {
    let api = Api::new(Protocol::Anthropic);
    api.respond(|_| Protocol::Anthropic.say("done"));
    let keys = ["key-one", "key-two", "key-three", "key-four", "key-five"];
    for key in keys {
        api.spawn_with(&[("TEST_KEY", &format!("{key}\r\n"))], &["-p", "go"]).finish().ok();
    }

    let requests = api.take_requests();
    assert_eq!(requests.iter().map(|r| &r.headers["x-api-key"]).collect::<Vec<_>>(), keys);
    assert_eq!(requests[0].headers["anthropic-version"], "2023-06-01");
    let ports: HashSet<u16> = api.log.lock().unwrap().ports.iter().copied().collect();
    assert!(ports.len() <= 2, "{ports:?}");
    api.world.run(&["-p", "go"]).fails(1, "TEST_KEY is not set");
}

#[test]
fn tools_never_see_the_key() {
    let api = Api::new(Protocol::Chat);
    let echo = Part::Call(r#"{"command": "echo [$TEST_KEY]"}"#);
    api.script([api.protocol.reply(&[echo]), api.protocol.say("done")]);

    assert_eq!(fields(&api.stream().finish().events(), "tool_result", "content"), ["[]\n"]);
}

#[test]
fn a_redirect_carries_nothing_to_another_server() {
    let (api, elsewhere) = (Api::new(Protocol::Anthropic), Api::new(Protocol::Anthropic));
    let location = elsewhere.server.url() + "/v1/messages";
    for status in [301, 302, 303, 307, 308] {
        api.script([Response::raw(status, "").header("location", &location)]);
        api.ask().fails(1, &location);
    }
    assert_eq!(elsewhere.take_requests().len(), 0);
}

#[test]
fn a_proxy_serves_only_the_run_that_names_it_and_never_loopback() {
    let (api, proxy) = (Api::new(Protocol::Chat), Api::new(Protocol::Chat));
    let proxied = [("HTTP_PROXY", &*proxy.server.url())];
    api.script([api.protocol.say("direct")]);
    assert_eq!(api.spawn_with(&proxied, &["-p", "go"]).finish().ok(), "direct\n");

    // Only a proxy is given this name, so nothing looks it up.
    api.configure(json!({"base_url": "http://model.invalid/v1"}));
    proxy.script([api.protocol.say("first proxy")]);
    api.script([api.protocol.say("second proxy")]);
    assert_eq!(api.spawn_with(&proxied, &["-p", "go"]).finish().ok(), "first proxy\n");
    let other = [("http_proxy", &*api.server.url())];
    assert_eq!(api.spawn_with(&other, &["-p", "go"]).finish().ok(), "second proxy\n");

    assert_eq!(proxy.take_requests()[0].path, "http://model.invalid/v1/chat/completions");
}

#[test]
fn certificates_are_read_only_for_https() {
    let api = Api::new(Protocol::Chat);
    let run = || api.spawn_with(&[("SSL_CERT_FILE", "/no/such.pem")], &["-p", "go"]).finish();
    api.script([api.protocol.say("plain")]);
    assert_eq!(run().ok(), "plain\n");

    api.configure(json!({"base_url": format!("https://{}/v1", api.server.address)}));
    run().fails(1, "found no certificate in /no/such.pem");
}

#[test]
fn a_base_url_works_with_or_without_its_tail() {
    let api = Api::new(Protocol::Anthropic);
    api.respond(|_| Protocol::Anthropic.say("done"));
    for tail in ["/gate?v=1", "/gate/?v=1", "/gate/v1/?v=1", "/gate/v1/messages?v=1"] {
        api.configure(json!({"base_url": api.server.url() + tail}));
        api.ask().ok();
        assert_eq!(api.take_requests()[0].path, "/gate/v1/messages?v=1");
    }
}

#[test]
fn a_server_that_hangs_up_is_named_without_the_secrets_in_its_address() {
    let api = Api::new(Protocol::Chat);
    let rude = testkit::HttpServer::start(|_, stream| stream.shutdown(std::net::Shutdown::Both));
    let base_url = format!("http://me:{KEY}@{}/v1?key={KEY}", rude.address);
    api.configure(json!({"base_url": base_url, "retries": 0}));

    api.ask().fails(1, &format!("cannot reach {}: ", rude.url()));
}
