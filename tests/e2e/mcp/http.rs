//! Streamable HTTP.

use std::{
    io::Write,
    sync::{Arc, Mutex},
};

use serde_json::{Value, json};
use testkit::{HttpRequest, HttpServer, Reply, world};

use super::*;

type Answer = (u16, Value);

/// A server whose one tool, `who`, returns the request's token. `interfere` may answer instead.
fn serve(interfere: impl Fn(&Value) -> Option<Answer> + Send + Sync + 'static) -> HttpServer {
    let answer = move |request: &HttpRequest, message: &Value| {
        let token = request.headers.get("authorization");
        let result = match message["method"].as_str().unwrap_or_default() {
            _ if request.method != "POST" => return (405, Value::Null),
            _ if let Some(answer) = interfere(message) => return answer,
            "initialize" => json!({
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "http", "version": "1"},
            }),
            "tools/list" => json!({"tools": [{"name": "who", "inputSchema": {"type": "object"}}]}),
            "tools/call" => json!({"content": [{"type": "text", "text": format!("{token:?}")}]}),
            _ => return (202, Value::Null),
        };
        (200, json!({"jsonrpc": "2.0", "id": message["id"], "result": result}))
    };
    HttpServer::start(move |request, stream| {
        let message = serde_json::from_slice(&request.body).unwrap_or_default();
        let (status, body) = answer(&request, &message);
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let headers = format!("content-type: application/json\r\ncontent-length: {}", body.len());
        let headers = headers + if status == 401 { "\r\nwww-authenticate: Bearer" } else { "" };
        stream.write_all(format!("HTTP/1.1 {status} X\r\n{headers}\r\n\r\n{body}").as_bytes())
    })
}

#[test]
fn each_client_is_known_by_its_own_headers() {
    let (world, server) = (world!(), serve(|_| None));
    let entry = json!({"url": server.url(), "headers": {"Authorization": "Bearer ${TOKEN}"}});
    world.settings(json!({"mcpServers": {"web": entry}}));

    for token in ["one", "two", "one"] {
        world.model.script([Reply::call("mcp__web__who", json!({})), Reply::text("ok")]);
        world.shell(&format!(r#"TOKEN={token} "$AGENT" --yes -p go"#)).ok();
        assert_has(text(&world.model.results()[0]), &[&format!("Bearer {token}")]);
    }
}

#[test]
fn a_failed_call_is_not_repeated_and_the_next_one_connects_anew() {
    let world = world!();
    let methods = Arc::<Mutex<Vec<Value>>>::default();
    let seen = methods.clone();
    let server = serve(move |message| {
        seen.lock().unwrap().push(message["method"].clone());
        (message["params"]["arguments"]["fail"] == true).then_some((500, json!("on fire")))
    });
    world.settings(json!({"mcpServers": {"web": {"type": "http", "url": server.url()}}}));

    let results =
        results(&world, &[("mcp__web__who", json!({"fail": true})), ("mcp__web__who", json!({}))]);

    assert_has(text(&results[0]), &["\"web\"", "500"]);
    assert_eq!(results[1]["is_error"], false);
    let count = |method: &str| methods.lock().unwrap().iter().filter(|one| *one == method).count();
    assert_eq!((count("initialize"), count("tools/call")), (2, 2));
}

#[test]
fn a_server_that_has_no_handshake_is_discovered() {
    let world = world!();
    let server = serve(|message| {
        let reply = |key: &str, value| json!({"jsonrpc": "2.0", "id": message["id"], key: value});
        match message["method"].as_str()? {
            "initialize" => Some((400, reply("error", json!({"code": -32601, "message": "gone"})))),
            "server/discover" => Some((
                200,
                reply(
                    "result",
                    json!({
                        "resultType": "complete",
                        "supportedVersions": ["2026-07-28"],
                        "capabilities": {"tools": {}},
                        "ttlMs": 0,
                        "cacheScope": "private",
                    }),
                ),
            )),
            _ => None,
        }
    });
    world.settings(json!({"mcpServers": {"web": {"url": server.url()}}}));

    assert_eq!(call(&world, "mcp__web__who"), "None");
}

#[test]
fn refusals_are_named_without_the_url() {
    let world = world!();
    let locked = serve(|_| Some((401, Value::Null)));
    let rude = HttpServer::start(|_, stream| stream.shutdown(std::net::Shutdown::Both));
    world.settings(json!({"mcpServers": {
        "locked": {"url": locked.url()},
        "rude": {"url": format!("{}?key=hunter2hunter2", rude.url())},
    }}));

    let (tools, outcome) = offered(&world);

    assert!(tools.is_empty() && !outcome.stderr.contains("hunter2"), "{}", outcome.stderr);
    assert_has(&outcome.stderr, &["\"locked\"", "\"headers\"", "\"rude\"", "connection"]);
}
