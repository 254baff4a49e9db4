//! `cargo bench [AREA…]`: the real binaries against a model that answers at once, beside the
//! floors that the system sets. `docs/performance.md` explains the figures.
mod extensions;
mod files;
mod https;
mod interfaces;
mod load;
mod mcp;
mod measure;
mod peers;
mod project;
mod providers;
mod race;
mod safety;
mod scale;
mod sessions;
mod terminal;

use std::{env, process::Command};

use measure::Bench;

type Area = (&'static str, fn(&Bench));

const AREAS: &[Area] = &[
    ("race", race::run),
    ("sessions", sessions::run),
    ("scale", scale::run),
    ("interfaces", interfaces::run),
    ("https", https::run),
    ("providers", providers::run),
    ("safety", safety::run),
    ("extensions", extensions::run),
    ("mcp", mcp::run),
    ("load", load::run),
    ("files", files::run),
    ("terminal", terminal::run),
];

fn main() {
    peers::isolate();
    let wanted: Vec<String> = env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let names: Vec<&str> = AREAS.iter().map(|(name, _)| *name).collect();
    assert!(wanted.iter().all(|name| names.contains(&&**name)), "the areas are {names:?}");
    let chosen =
        AREAS.iter().filter(|(name, _)| wanted.is_empty() || wanted.contains(&name.to_string()));
    if let [(name, run)] = Vec::from_iter(chosen.clone())[..] {
        println!("\n{name}");
        return run(&Bench::start());
    }
    // What one area leaves in memory would slow the next one's forks.
    for (name, _) in chosen {
        assert!(Command::new(env::current_exe().unwrap()).arg(name).status().unwrap().success());
    }
}
