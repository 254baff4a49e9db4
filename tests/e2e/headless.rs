//! `agent -p` as a script sees it.

use serde_json::json;
use testkit::{Reply, world};

#[test]
fn prints_only_the_answer_after_running_the_calls() {
    let world = world!();
    world
        .model
        .script([Reply::bash("echo hi"), Reply::text("It said hi.").deltas(["It ", "said"])]);

    let outcome = world.run(&["--yes", "-p", "say hi"]);

    assert_eq!((outcome.ok(), &*outcome.stderr), ("It said hi.\n", ""));
    let first = json!([{"role": "user", "content": [{"type": "text", "text": "say hi"}]}]);
    assert_eq!(world.model.requests()[0]["messages"], first);
    assert_eq!(world.model.results()[0]["content"], "hi\n");
}
