//! The reference servers of the protocol's own authors.

use std::net::{TcpListener, TcpStream};

use serde_json::json;
use testkit::{Running, World, interop, wait_until, world};

use super::*;

const EVERYTHING: &str = "node_modules/.bin/mcp-server-everything";
const FILESYSTEM: &str = "node_modules/.bin/mcp-server-filesystem";

/// On a loaded machine Node can take longer to start than a run waits.
fn wait_for_servers(world: &World) {
    wait_until("the servers are up", || !world.run(&["mcp", "list"]).ok().contains("still at it"));
}

#[test]
fn everything_and_filesystem_work_over_stdio() {
    let (Some(everything), Some(filesystem)) = (interop(EVERYTHING), interop(FILESYSTEM)) else {
        return;
    };
    let world = world!();
    world.write(
        ".mcp.json",
        json!({"mcpServers": {
            "all": {"command": everything, "env": {"MARK": "${UNSET:-marked}"}},
            "files": {"command": filesystem, "args": ["${CLAUDE_PROJECT_DIR}"]},
        }})
        .to_string(),
    );
    let note = world.project.join("note.txt");
    wait_for_servers(&world);

    let results = results(
        &world,
        &[
            ("mcp__all__get-sum", json!({"a": 2, "b": 3})),
            ("mcp__all__get-env", json!({})),
            ("mcp__all__get-tiny-image", json!({})),
            ("mcp__all__get-resource-reference", json!({"resourceType": "Text", "resourceId": 1})),
            ("mcp__all__trigger-long-running-operation", json!({"duration": 0.02, "steps": 2})),
            ("mcp__files__write_file", json!({"path": note, "content": "日本語"})),
            ("mcp__files__read_text_file", json!({"path": note})),
            ("mcp__files__read_text_file", json!({"path": world.root.join("model/model.sh")})),
            ("mcp__all__get-sum", json!({"a": "two"})),
        ],
    );

    let errors: Vec<_> = results.iter().map(|result| result["is_error"] == true).collect();
    assert_eq!(
        errors,
        [false, false, false, false, false, false, false, true, true],
        "{results:#?}"
    );
    assert_has(text(&results[0]), &["5"]);
    assert_has(text(&results[1]), &["\"MARK\": \"marked\""]);
    assert_has(&json!(world.stored_events(&world.last_session())).to_string(), &["image/png"]);
    assert_has(text(&results[3]), &["[resource demo://"]);
    assert_eq!((text(&results[6]), &*world.read(note)), ("日本語", "日本語"));
    let first = specs(&world);
    assert_eq!(offered(&world).1.stderr, "");
    assert_eq!(specs(&world), first);
}

#[test]
fn everything_works_over_http_and_after_its_restart() {
    let Some(everything) = interop(EVERYTHING) else { return };
    let world = world!();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let start = || {
        let mut command = world.program(&everything);
        let server =
            Running::start(command.arg("streamableHttp").env("PORT", address.port().to_string()));
        wait_until("it listens", || TcpStream::connect(address).is_ok());
        server
    };
    world.settings(json!({"mcpServers": {"all": {"url": format!("http://{address}/mcp")}}}));
    let echo = [("mcp__all__echo", json!({"message": "hi"}))];

    let server = start();
    assert_eq!(text(&results(&world, &echo)[0]), "Echo: hi");
    drop(server);
    let _server = start();

    assert_has(world.run(&["mcp", "list"]).ok(), &["all: ready"]);
    assert_eq!(text(&results(&world, &echo)[0]), "Echo: hi");
}
