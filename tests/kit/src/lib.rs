//! What the end-to-end tests and the benchmark share: a throw-away machine, a scripted model
//! and a plain API client.

mod http;
mod interop;
mod model;
mod planned;
mod process;
mod rpc;
mod terminal;
mod world;

use std::time::{Duration, Instant};

pub use http::{HttpRequest, HttpServer};
pub use interop::interop;
pub use model::{MockModel, Reply, assert_extends, last_results, last_text};
pub use planned::{Plan, PlannedModel, Visit};
pub use process::{Outcome, Running, is_alive, kill};
pub use rpc::Rpc;
pub use terminal::Terminal;
pub use world::World;

/// How long a test waits for anything before it fails.
pub const DEADLINE: Duration = Duration::from_secs(60);

/// Waits for something that sends no event, such as a file appearing or a process dying.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < DEADLINE, "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

/// Says why a test does not run, past the harness's capture of its output.
pub fn skip(reason: &str) {
    let _ = std::io::Write::write_all(
        &mut std::io::stderr(),
        format!("skipped: {reason}\n").as_bytes(),
    );
}

/// A [`World`] with the binaries that Cargo built for the calling test.
#[macro_export]
macro_rules! world {
    () => {
        $crate::World::new(env!("CARGO_BIN_EXE_agent"))
    };
}
