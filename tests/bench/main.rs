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
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let names: Vec<&str> = AREAS.iter().map(|(name, _)| *name).collect();
    assert!(wanted.iter().all(|name| names.contains(&&**name)), "the areas are {names:?}");
    let bench = Bench::start();
    for (name, run) in AREAS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("\n{name}");
            run(&bench);
        }
    }
}
