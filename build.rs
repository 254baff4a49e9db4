//! Link options that keep a short run from touching pages it has no use for.

use std::{env, fs, path::Path};

/// Code that a plain run never enters, by parts of its symbols' names.
const RARE: &str = "rmcp similar regex aho_corasick globset ignore grep rustls webpki _ZN4ring \
    _ZN2h2 h2.. image zune png gif granit saphyr schemars ratatui crossterm syntect pulldown \
    nucleo agent_client_protocol clap_complete clap_mangen 3mcp 3tui ..tui.. 3acp ..acp..";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name| env::var(name).unwrap_or_default();
    if !variable("TARGET").ends_with("linux-gnu")
        || variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static")
    {
        return;
    }
    // Otherwise each start, and each sandboxed command, relocates some 20,000 pointers.
    println!("cargo::rustc-link-arg-bins=-no-pie");

    // The kernel maps the neighbours of a page too, so rare code goes where none is in use.
    // Not every linker reads scripts; the toolchain's own for this target does.
    let has_own_linker = variable("TARGET").starts_with("x86_64")
        && variable("RUSTC_LINKER").is_empty()
        && !variable("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if has_own_linker && variable("PROFILE") == "release" {
        let patterns: Vec<_> = RARE.split(' ').map(|name| format!(".text.*{name}*")).collect();
        let patterns = patterns.join(" ");
        let script = Path::new(&variable("OUT_DIR")).join("rare.ld");
        let text = format!("SECTIONS {{ .text.rare : {{ *({patterns}) }} }} INSERT AFTER .text;");
        fs::write(&script, text).expect("OUT_DIR is writable");
        println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    }
}
