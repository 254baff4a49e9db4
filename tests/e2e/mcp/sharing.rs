//! A server's life in the daemon: who shares it, and when it ends.

use rustix::process::Signal;
use serde_json::json;
use testkit::{Reply, World, assert_extends, is_alive, wait_until, world};

use super::*;

#[test]
fn sessions_share_one_start_even_when_they_race_for_it() {
    let world = world!();
    declare(&world, &["a"]);
    world.model.respond(|_| Reply::text("ok"));

    let runs: Vec<_> = (0..6).map(|_| world.spawn(&["-p", "hi"])).collect();

    runs.into_iter().for_each(|run| assert_eq!(run.finish().stderr, ""));
    assert!(
        world.model.requests().iter().all(|one| one["tools"].to_string().contains("mcp__a__pid"))
    );
    assert_eq!(pids(&world, "a"), [call(&world, "mcp__a__pid").parse::<u32>().unwrap()]);
}

#[test]
fn a_server_gets_only_what_is_declared_and_clients_that_differ_in_it_get_their_own() {
    let world = world!();
    let mut entry = server(&world, "a");
    entry["env"] = json!({"TOKEN": "${MINE}", "PORT": 80});
    world.settings(json!({"mcpServers": {"a": entry}}));
    let seen_by = |client: &str| {
        world.model.script([Reply::call("mcp__a__env", json!({})), Reply::text("ok")]);
        world.shell(&format!(r#"{client} "$AGENT" --yes -p go"#)).ok();
        text(&world.model.results()[0]).to_owned()
    };

    let first = seen_by("umask 077; MINE=one UNRELATED=leak");
    assert_has(&first, &["TOKEN=one ", "PORT=80 ", "umask=0077", "CLAUDE_PROJECT_DIR=/"]);
    assert!(!first.contains("leak") && !first.contains("MINE"), "{first}");
    assert_has(&seen_by("umask 077; MINE=two"), &["TOKEN=two "]);
    assert_eq!(seen_by("umask 077; MINE=one UNRELATED=other"), first);
    assert_eq!(pids(&world, "a").len(), 2);
}

#[test]
fn the_request_prefix_survives_a_restart_and_a_new_order_of_tools() {
    let world = world!();
    declare(&world, &["b", "a"]);
    world.write("a.tools", json!([{"name": "x"}, {"name": "y"}]).to_string());
    offered(&world);
    world.signal_daemon(Signal::TERM);
    declare(&world, &["a", "b"]);
    world.write("a.tools", json!([{"name": "y"}, {"name": "x"}]).to_string());

    world.model.script([Reply::text("ok")]);
    world.run(&["--yes", "--continue", "-p", "again"]).ok();

    assert_extends(&world.model.requests());
}

#[test]
fn editing_a_declaration_stops_the_server_that_it_replaces() {
    let world = world!();
    declare(&world, &["a"]);
    offered(&world);
    world.settings(json!({"mcpServers": {"a": server(&world, "edited")}}));

    offered(&world);

    wait_until("the old server has ended", || !is_alive(pids(&world, "a")[0]));
    assert!(is_alive(pids(&world, "edited")[0]));
}

/// A server and a child of it that heed neither the end of their input nor SIGTERM.
fn stubborn(world: &World) -> [u32; 2] {
    declare(world, &["a"]);
    world.write("a.sh", "trap '' TERM; sleep 300 & echo $! > child; trap wait EXIT");
    offered(world);
    [pids(world, "a")[0], world.pid_in("child")]
}

#[test]
fn servers_end_with_the_daemon_however_it_ends() {
    for signal in [Signal::TERM, Signal::KILL] {
        let world = world!();
        let processes = stubborn(&world);

        world.signal_daemon(signal);

        wait_until("the server has ended", || !processes.into_iter().any(is_alive));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn two_hundred_runs_leave_no_more_than_twenty_do() {
    use testkit::{Plan, PlannedModel, Running};
    let (world, model) = (world!(), PlannedModel::start());
    world.use_http(&model);
    declare(&world, &["a"]);
    let daemon = world.daemon_pid();
    let play = |runs| {
        for _ in 0..runs {
            let prompt = model.prompt(Plan::repeat(1, "mcp__a__pid", json!({})));
            Running::start(&mut world.command(&["--yes", "-p", &prompt])).finish().ok();
        }
    };
    let descriptors = || std::fs::read_dir(format!("/proc/{daemon}/fd")).unwrap().count();
    let heap_kb = || {
        let status = world.read(format!("/proc/{daemon}/status"));
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        line.trim_end_matches("kB").trim().parse::<u64>().unwrap()
    };

    play(20);
    let (early_descriptors, early_kb) = (descriptors(), heap_kb());
    play(180);

    wait_until("the descriptors have levelled off", || descriptors() <= early_descriptors + 3);
    assert!(heap_kb() < early_kb + 6_000, "{early_kb} kB, then {}", heap_kb());
    assert_eq!(pids(&world, "a").len(), 1);
    assert_eq!(world.read("a.log").matches("tools/call").count(), 200);
}
