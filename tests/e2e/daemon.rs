//! Starting, finding, replacing and stopping the daemon.

use std::{collections::BTreeSet, fs, os::unix::fs::PermissionsExt};

use rustix::process::Signal;
use serde_json::json;
use testkit::{Reply, Running, is_alive, wait_until, world};

#[test]
fn start_status_logs_and_stop() {
    let world = world!();
    world.run(&["daemon", "status"]).fails(1, "no daemon");

    let started = world.daemon();

    assert_eq!(world.run(&["daemon", "status", "--output-format", "json"]).json(), started);
    assert_eq!(started["version"], env!("CARGO_PKG_VERSION"));
    for file in ["agentd.sock", "sessions.db", "agentd.log"] {
        assert_eq!(world.agent_home.join(file).metadata().unwrap().permissions().mode() & 0o77, 0);
    }
    world.run(&["daemon", "stop"]).ok();
    world.run(&["daemon", "status"]).fails(1, "no daemon");
    assert!(world.run(&["daemon", "logs"]).ok().contains("stopped"));
}

#[test]
fn twenty_clients_get_one_daemon_after_a_crash() {
    let world = world!();
    world.model.respond(|_| Reply::text("hi"));
    world.signal_daemon(Signal::KILL);

    let script = r#""$AGENT" -p go >/dev/null && "$AGENT" daemon status"#;
    let seen: BTreeSet<String> = std::thread::scope(|scope| {
        let clients: Vec<_> =
            (0..20).map(|_| scope.spawn(|| world.shell(script).ok().into())).collect();
        clients.into_iter().map(|client| client.join().unwrap()).collect()
    });

    assert_eq!(seen.len(), 1, "{seen:?}");
}

#[test]
fn the_daemon_keeps_nothing_of_whoever_started_it() {
    let world = world!();
    world.model.script([Reply::text("hi"), Reply::bash("env"), Reply::text("done")]);

    assert_eq!(world.shell(r#"x=$(SECRET=1 "$AGENT" -p go 2>&1 3>&1); echo $x"#).ok(), "hi\n");

    let mut rpc = world.rpc();
    let session = rpc.open_session(&world.project);
    rpc.call("session.prompt", json!({"session_id": session, "text": "go", "mode": "yes"}));
    let variables = rpc.event("tool_result")["content"].to_string();
    assert!(variables.contains("PATH=") && !variables.contains("SECRET"));
    rpc.event("run_finished");
    let pid = rustix::process::Pid::from_raw(world.daemon_pid() as i32);
    assert_eq!(rustix::process::getsid(pid).ok(), pid, "it leads a session of its own");
}

#[test]
fn files_follow_xdg_and_one_store_has_one_daemon() {
    let world = world!();
    let script = r#"unset AGENT_HOME; mkdir run
        XDG_RUNTIME_DIR="$PWD/run" "$AGENT" daemon start; "$AGENT" daemon start
        "$AGENT" daemon stop; "$AGENT" daemon start; "$AGENT" daemon stop"#;

    let outcome = world.shell(script);

    let lines: Vec<_> = outcome.ok().lines().collect();
    assert!(lines[0].ends_with("run/agent/agentd.sock") && lines[0] == lines[1], "{lines:?}");
    assert!(lines[2].ends_with(".local/state/agent/agentd.sock"));
}

#[test]
fn a_home_may_be_long_or_relative() {
    let world = world!();
    let script = format!(
        r#"export AGENT_HOME={}; "$AGENT" sessions && "$AGENT" daemon stop"#,
        "x".repeat(200)
    );

    world.shell(&script).ok();

    assert!(world.exists(format!("{}/sessions.db", "x".repeat(200))));
}

#[test]
fn a_home_that_cannot_be_written_is_named() {
    let world = world!();
    world.write("file", "");

    world.shell(r#"AGENT_HOME=file/home "$AGENT" -p go"#).fails(1, "file/home");
}

#[test]
fn it_exits_when_its_socket_is_deleted() {
    let world = world!();
    let pid = world.daemon_pid();

    fs::remove_file(world.agent_home.join("agentd.sock")).unwrap();

    wait_until("the daemon has exited", || !is_alive(pid));
    assert_ne!(world.daemon_pid(), pid);
}

#[test]
fn another_build_is_replaced_only_when_idle() {
    let world = world!();
    let other = world.root.join("agentd");
    // Copied by another process: a file that this one has written may still be open in a child.
    world.program("cp").arg(env!("CARGO_BIN_EXE_agentd")).arg(&other).status().unwrap();
    let old = Running::start(&mut world.program(other));
    wait_until("it listens", || world.run(&["daemon", "status"]).code == Some(0));
    let mut rpc = testkit::Rpc::connect(&world.agent_home.join("agentd.sock"));
    rpc.open_session(&world.project);

    assert!(world.run(&["sessions"]).stderr.contains("another build"));
    assert!(is_alive(old.pid()));

    drop(rpc);
    wait_until("it is replaced", || world.daemon_pid() != old.pid());
    old.finish().ok();
}

#[test]
fn a_second_daemon_is_refused() {
    let world = world!();
    let pid = world.daemon_pid();

    Running::start(&mut world.program(env!("CARGO_BIN_EXE_agentd"))).finish().fails(1, "already");

    assert_eq!(world.daemon_pid(), pid);
}

#[test]
fn proxy_answers_everything_that_was_piped_in() {
    let world = world!();
    let hello = r#"{"jsonrpc":"2.0","id":1,"method":"daemon.hello"}"#;

    let outcome = world.shell(&format!(r#"printf '%s\n' '{hello}' '{hello}' | "$AGENT" proxy"#));

    let protocols: Vec<_> =
        outcome.events().iter().map(|reply| reply["result"]["protocol"].clone()).collect();
    assert_eq!(protocols, [1, 1]);
}

#[test]
#[cfg(target_os = "linux")]
fn it_takes_an_activated_socket_reports_readiness_and_never_deletes_it() {
    use std::os::{fd::OwnedFd, unix::net};
    let world = world!();
    let socket = world.agent_home.join("agentd.sock");
    let listener = OwnedFd::from(net::UnixListener::bind(&socket).unwrap());
    let manager = net::UnixDatagram::bind(world.root.join("notify")).unwrap();
    manager.set_read_timeout(Some(testkit::DEADLINE)).unwrap();
    let mut command = world.program("sh");
    command.args(["-c", r#"LISTEN_PID=$$ LISTEN_FDS=1 exec "$0" 3<&0 </dev/null"#]);
    command.arg(env!("CARGO_BIN_EXE_agentd")).env("NOTIFY_SOCKET", world.root.join("notify"));
    let daemon = Running::start(command.stdin(listener));
    drop(command);

    let mut message = [0; 64];
    let length = manager.recv(&mut message).unwrap();
    assert_eq!(&message[..length], b"READY=1\n");
    assert_eq!(world.daemon_pid(), daemon.pid());
    testkit::kill(daemon.pid(), Signal::TERM);

    daemon.finish().ok();
    assert!(socket.exists());
}

#[test]
fn each_client_gets_the_settings_that_its_own_environment_names() {
    let world = world!();
    world.model.respond(|request| Reply::text(request["model"].as_str().unwrap()));
    let settings = world.read(world.agent_home.join("settings.json"));
    world.write("work/agent/settings.json", settings.replace("mock/m", "mock/work"));
    world.write(world.home.join(".config/agent/settings.json"), settings);
    let script = r#"unset AGENT_HOME
        XDG_CONFIG_HOME="$PWD/work" "$AGENT" -p go; "$AGENT" -p go; "$AGENT" daemon stop"#;

    assert_eq!(world.shell(script).ok(), "work\nm\n");
}

#[test]
fn a_starter_that_ignores_its_children_does_not_pass_that_on() {
    let world = world!();
    world.model.script([Reply::bash("exit 3"), Reply::text("done")]);

    world.shell(r#"exec bash -c 'trap "" CHLD; exec "$AGENT" --yes -p go'"#).ok();

    assert_eq!(world.model.results()[0]["content"], "exit code: 3");
}

#[test]
fn a_runtime_folder_that_cannot_be_used_is_passed_over() {
    let world = world!();
    let script = r#"unset AGENT_HOME; export XDG_RUNTIME_DIR=/dev/null/run
        "$AGENT" daemon start && "$AGENT" daemon stop"#;

    assert!(world.shell(script).ok().ends_with(".local/state/agent/agentd.sock\n"));
}
