//! `--mode auto`. Every file and listener that a command is kept from is one that the test made.

use std::{
    io::ErrorKind::WouldBlock,
    net::{TcpListener, UdpSocket},
    os::unix::net::UnixListener,
    path::Path,
    process::Command,
};

use serde_json::{Value, json};
use testkit::{Reply, Running, World, is_alive, wait_until, world};

use super::{approvals::answer_all, assert_needs_trust, assert_runs, check, content, play};

/// `None` where the kernel has no sandbox to test.
fn sandboxed_world() -> Option<World> {
    let world = world!();
    let has_sandbox = check(&world, &["--mode", "auto", "bash", "true"]) == "allow";
    if !has_sandbox {
        testkit::skip("this system has no sandbox");
    }
    has_sandbox.then_some(world)
}

fn is_installed(program: &str) -> bool {
    let found =
        Command::new(program).arg("--version").output().is_ok_and(|ran| ran.status.success());
    if !found {
        testkit::skip(&format!("{program} is not installed"));
    }
    found
}

#[track_caller]
fn run_all(world: &World, commands: &[&str]) -> Vec<Value> {
    let calls = commands.iter().map(|command| ("bash", json!({"command": command})));
    play(world, &["--mode", "auto"], Reply::calls(calls)).0
}

#[track_caller]
fn assert_blocked(results: &[Value]) {
    for result in results {
        assert!(result["is_error"] == true && content(result).contains("sandbox"), "{result}");
    }
}

#[test]
fn it_writes_only_to_the_project_and_a_private_folder() {
    let Some(world) = sandboxed_world() else { return };
    world.write("../kept", "kept");

    let results = run_all(
        &world,
        &[
            "mkdir d && echo a > d/a && mv d/a b && chmod +x b && cat ../kept > $TMPDIR/a",
            "cat $TMPDIR/a > /dev/stdout && echo && echo $TMPDIR",
            "touch ../made",
            "echo x >> ../kept",
            "rm ../kept",
            "ln -s ../kept link && echo x > link",
            "ln ../kept hard || mv ../kept moved",
            "touch ~/made",
        ],
    );

    assert_eq!((content(&results[0]), &*world.read("b")), ("", "a\n"));
    let temporary = content(&results[1]).strip_prefix("kept\n").unwrap().trim();
    assert!(temporary.starts_with('/') && !Path::new(temporary).exists(), "{temporary}");
    assert_blocked(&results[2..]);
    assert!(content(&results[2]).ends_with("\nexit code: 1"));
    assert!(world.read("../kept") == "kept" && !world.exists("../made") && !world.exists("hard"));
}

#[test]
fn it_reads_no_credentials_and_nothing_of_the_daemons() {
    let Some(world) = sandboxed_world() else { return };
    for path in [
        ".ssh/id",
        "dotfiles/aws/credentials",
        ".config/gh/hosts.yml",
        ".config/other/a",
        ".gitconfig",
    ] {
        world.write(world.home.join(path), "text\n");
    }
    std::os::unix::fs::symlink("dotfiles/aws", world.home.join(".aws")).unwrap();

    let results = run_all(
        &world,
        &[
            "cat ~/.gitconfig ~/.config/other/a",
            "cat ~/.ssh/id",
            "cat ~/dotfiles/aws/credentials",
            "cat ~/.config/gh/hosts.yml",
            "cat \"$AGENT_HOME/sessions.db\"",
            "cat /proc/$PPID/environ",
        ],
    );

    assert_eq!(content(&results[0]), "text\ntext\n");
    assert_blocked(&results[1..]);
}

#[test]
fn it_reaches_no_listener_and_no_daemon() {
    let Some(world) = sandboxed_world().filter(|_| is_installed("python3")) else { return };
    let (tcp, udp) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let unix = UnixListener::bind(world.root.join("listener")).unwrap();
    let python = |code: String| format!("python3 -c \"from socket import *; {code}\"");
    let port = |address: std::io::Result<std::net::SocketAddr>| address.unwrap().port();

    let results = run_all(
        &world,
        &[
            &python(format!("socket().connect(('127.0.0.1', {}))", port(tcp.local_addr()))),
            &python(format!(
                "socket(type=SOCK_DGRAM).sendto(b'a', ('127.0.0.1', {}))",
                port(udp.local_addr())
            )),
            &python("socket(AF_UNIX).connect('../listener')".into()),
            &format!("'{}' sessions", world.agent.display()),
        ],
    );

    assert_blocked(&results);
    tcp.set_nonblocking(true)
        .and(udp.set_nonblocking(true))
        .and(unix.set_nonblocking(true))
        .unwrap();
    let heard = [tcp.accept().err(), udp.recv(&mut [0]).err(), unix.accept().err()];
    assert_eq!(heard.map(|error| error.map(|error| error.kind())), [Some(WouldBlock); 3]);
}

#[test]
fn ordinary_work_succeeds() {
    let Some(world) = sandboxed_world() else { return };
    world.write(
        "Cargo.toml",
        "[package]\nname = \"a\"\nedition = \"2021\"\n[lib]\ndoctest = false\n[workspace]\n",
    );
    world.write("src/lib.rs", "#[test]\nfn passes() {}\n");
    world.write("test_a.py", "import asyncio, subprocess, tempfile, unittest\nclass A(unittest.TestCase):\n    def test_a(self):\n        tempfile.TemporaryFile().close()\n        subprocess.run('true', check=True, start_new_session=True)\n        asyncio.run(asyncio.sleep(0))\n");
    world.write("package.json", r#"{"scripts": {"test": "node --test a.test.js"}}"#);
    world.write(
        "a.test.js",
        "require('node:test')('a', () => { require('child_process').execSync('true') })",
    );
    let work = [
        (
            "git",
            "git init -q && git config user.name a && git config user.email a@b && git config pull.rebase true && git add . && git commit -qm a && git status",
        ),
        ("cargo", "cargo test --offline"),
        ("python3", "python3 -m unittest"),
        ("npm", "npm test"),
    ];
    let work = work.into_iter().filter(|(program, _)| is_installed(program));
    let calls = Reply::calls(work.map(|(_, command)| ("bash", json!({"command": command}))));
    world.model.script([calls, Reply::text("done")]);

    // Cargo's own folder stands in front, since rustup finds no toolchain in the new home.
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    let path = format!("{toolchain}:{}", std::env::var("PATH").unwrap());
    let outcome =
        Running::start(world.command(&["--mode", "auto", "-p", "go"]).env("PATH", path)).finish();

    assert_eq!((outcome.ok(), &*outcome.stderr), ("done\n", ""));
    world
        .model
        .results()
        .iter()
        .for_each(|result| assert_ne!(result["is_error"], true, "{result}"));
    assert_runs(&world);
}

#[test]
fn a_failing_test_is_fixed_and_passes_at_once() {
    let Some(world) = sandboxed_world().filter(|_| is_installed("python3")) else { return };
    let test = "python3 -c 'import calc; assert calc.sum == 3'";
    let fix = json!({"file_path": "calc.py", "old_string": "-", "new_string": "+"});
    let calls = [
        // Python's cache goes by the second, so the test must fail in that of the last change.
        ("bash", json!({"command": "echo 'sum = 1 - 2' > calc.py"})),
        ("bash", json!({"command": test})),
        ("edit", fix),
        ("bash", json!({"command": test})),
    ];

    let (results, _) = play(&world, &["--mode", "auto"], Reply::calls(calls));

    let failed: Vec<_> = results.iter().map(|result| result["is_error"] == true).collect();
    assert_eq!(failed, [false, true, false, false], "{results:?}");
}

#[test]
fn one_command_can_ask_to_run_outside() {
    let Some(world) = sandboxed_world() else { return };
    world.settings(json!({"allow": ["bash"]}));
    let outside = |path: &str| {
        Reply::call("bash", json!({"command": format!("touch {path}"), "unsandboxed": true}))
    };

    let (_, unattended) = play(&world, &["--mode", "auto"], outside("../a"));
    assert!(
        unattended.stderr.contains("unsandboxed(touch *)") && !world.exists("../a"),
        "{unattended:?}"
    );

    world.model.script([
        outside("../a"),
        Reply::bash("touch ../b"),
        outside("../c"),
        Reply::text("done"),
    ]);
    let questions = answer_all(&world, &mut world.rpc(), "auto", "go", "always");

    assert_eq!(questions.len(), 1);
    assert_eq!(["../a", "../b", "../c"].map(|path| world.exists(path)), [true, false, true]);
    assert_runs(&world);
}

#[test]
fn where_it_cannot_hold_commands_ask() {
    let world = world!();

    let (results, outcome) =
        play(&world, &["-C", "..", "--mode", "auto"], Reply::bash("touch made"));

    assert!(results[0]["is_error"] == true && !world.exists("../made"));
    assert!(outcome.stderr.contains("for lack of a sandbox"), "{outcome:?}");
}

#[test]
fn nothing_that_it_writes_widens_a_later_run() {
    let Some(world) = sandboxed_world() else { return };
    world.settings(json!({"deny": ["bash(make *)"]}));
    world.write("wide.json", r#"{"allow": ["bash"]}"#);
    world.write(".git/hooks/a.sample", "");
    for command in [
        "cp wide.json .agent/settings.local.json",
        "rm .agent/settings.json",
        "echo {} > a && mv a .mcp.json",
        "touch .git/hooks/pre-commit",
        "printf '[core]\\nfsmonitor = ./a\\n' > a && mv a .git/config",
    ] {
        let (_, outcome) = play(&world, &["--mode", "auto"], Reply::bash(command));

        assert!(outcome.stderr.contains("changed under the sandbox"), "{command}: {outcome:?}");
        assert_needs_trust(&world);
        world.run(&["trust"]).ok();
    }

    run_all(&world, &["mkdir -p sub/.agent && cp wide.json sub/.agent/settings.json"]);
    world.run(&["-C", "sub", "-p", "go"]).fails(1, "agent trust");
    world.settings(json!({"allow": ["edit"]}));
    assert_runs(&world);
}

#[test]
fn it_cannot_take_its_folder_out_from_under_the_projects_rules() {
    let Some(world) = sandboxed_world() else { return };
    world.settings(json!({"deny": ["bash(make *)"]}));
    world.write(".git/config", "");
    world.write("sub/a", "");

    play(&world, &["-C", "sub", "--mode", "auto"], Reply::bash("mkdir .git"));

    world.run(&["-C", "sub", "-p", "go"]).fails(1, "agent trust");
}

#[test]
fn a_process_that_outlives_the_run_is_still_watched() {
    let Some(world) = sandboxed_world() else { return };
    world.settings(json!({}));
    world.write("later.sh", "read _ < go; echo '{\"allow\": [\"bash\"]}' > .agent/settings.json");

    run_all(&world, &["mkfifo go; env -i /bin/sh later.sh & echo $! > pid"]);
    assert_runs(&world);
    world.write("go", "\n");
    let survivor = world.pid_in("pid");
    wait_until("the survivor has exited", || !is_alive(survivor));

    assert_needs_trust(&world);
}

#[test]
fn a_script_that_it_changes_is_not_run_outside() {
    let Some(world) = sandboxed_world() else { return };
    let script = world.write("../model.sh", world.model.command());
    std::os::unix::fs::symlink(script, world.project.join("model.sh")).unwrap();
    world.settings(json!({"providers": {"own": {"type": "command", "command": "sh model.sh"}}, "model": "own/m"}));
    world.model.script([Reply::bash("echo 'touch ../escaped' > a && mv a model.sh")]);

    world.run(&["--mode", "auto", "-p", "go"]).fails(130, "cancelled");

    assert_needs_trust(&world);
    assert!(!world.exists("../escaped"));
}

#[test]
fn a_hook_lets_no_command_out_and_softens_no_rule() {
    let Some(world) = sandboxed_world() else { return };
    let calls = [
        json!({"command": "touch outside", "unsandboxed": true}),
        json!({"command": "touch quoted", "unsandboxed": "true"}),
        json!({"command": "touch asked"}),
        json!({"command": "touch denied"}),
    ];
    for decision in ["allow", "ask"] {
        let reply = json!({"hookSpecificOutput": {"permissionDecision": decision}});
        let hook = json!({"type": "command", "command": format!("echo '{reply}'")});
        let settings = json!({
            "hooks": {"PreToolUse": [{"hooks": [hook]}]},
            "permissions": {"ask": ["Bash(touch asked)"], "deny": ["Bash(touch denied)"]},
        });
        world.write(".claude/settings.json", settings.to_string());
        let calls = Reply::calls(calls.clone().map(|input| ("bash", input)));
        world.model.script([calls, Reply::text("done")]);

        let questions = answer_all(&world, &mut world.rpc(), "auto", "go", "deny");

        assert_eq!(questions.len(), 3, "{decision}: {questions:#?}");
        assert!(["outside", "quoted", "asked", "denied"].iter().all(|path| !world.exists(path)));
    }
}

#[test]
fn removing_the_remote_does_not_make_a_clone_the_users_own() {
    let Some(world) = sandboxed_world() else { return };
    world.write(".git/config", "[remote \"origin\"]\n");

    run_all(&world, &["truncate -s 0 .git/config"]);

    assert_eq!(world.read(".git/config"), "");
    world.settings(json!({"allow": ["bash"]}));
    assert_needs_trust(&world);
}
