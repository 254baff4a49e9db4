//! Many runs through one daemon.

use std::time::Duration;

use serde_json::json;
use testkit::{Plan, PlannedModel, Rpc, Running, wait_until, world};

#[test]
fn runs_queue_rather_than_fail_when_descriptors_are_few() {
    let (world, model) = (world!(), PlannedModel::start());
    world.use_http(&model);
    let mut command = world.program("sh");
    let _daemon = Running::start(command.args([
        "-c",
        r#"ulimit -n 100; exec "$0""#,
        env!("CARGO_BIN_EXE_agentd"),
    ]));
    let socket = world.agent_home.join("agentd.sock");
    wait_until("it listens", || world.run(&["daemon", "status"]).code == Some(0));
    let mut rpc = Rpc::connect(&socket);
    let plan = Plan {
        delay: Duration::from_millis(20),
        ..Plan::repeat(1, "bash", json!({"command": "true"}))
    };
    let sessions: Vec<_> = (0..120).map(|_| rpc.open_session(&world.project)).collect();

    let mut expected = serde_json::Map::new();
    for session in sessions {
        let text = model.prompt(plan.clone());
        let run =
            rpc.call("session.prompt", json!({"session_id": session, "text": text, "mode": "yes"}));
        expected.insert(run["run_id"].as_str().unwrap().into(), format!("Done: {text}").into());
    }

    for _ in 0..expected.len() {
        let events = rpc.events_until("run_finished");
        let end = events.last().unwrap();
        assert_eq!(end["result"], expected[end["run_id"].as_str().unwrap()], "{end}");
        assert!(events.iter().all(|event| event["is_error"] != true));
    }
}
