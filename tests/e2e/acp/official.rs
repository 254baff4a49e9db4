//! A client on the official SDK, which also holds every message to the official schema.

use serde_json::json;
use testkit::{Reply, Running, interop, last_text, world};

#[test]
fn a_client_on_the_official_sdk_works_through_a_session() {
    let Some(client) = interop("acp-client.js") else { return };
    let world = world!();
    let provider =
        json!({"type": "command", "command": world.model.command(), "context_window": 1_000_000});
    world.user_settings(json!({"providers": {"mock": provider}}));
    world.write(".agent/commands/fix.md", "---\ndescription: Fixes\n---\nFix $ARGUMENTS");
    world.write("a.txt", "old\n");
    world.model.script([
        Reply::call(
            "edit",
            json!({"file_path": "a.txt", "old_string": "old", "new_string": "new"}),
        ),
        Reply::call("mcp__everything__get-tiny-image", json!({})),
        Reply::text("Fixed.").deltas(["Fix", "ed."]),
        Reply::bash("echo started; sleep 300"),
    ]);

    Running::start(world.program("node").arg(client).arg(&world.agent)).finish().ok();

    assert_eq!(last_text(&world.model.requests()[0]), "Fix a.txt");
    assert_eq!(world.read("a.txt"), "new\n");
}
