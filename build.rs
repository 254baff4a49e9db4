//! Link options that keep a short run from touching pages it has no use for.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

/// Code that a plain run never enters, by parts of its symbols' names.
const RARE: &str = "rmcp similar regex aho_corasick globset 6ignore ignore.. grep_ walkdir \
    rustls webpki _ZN4ring ring_core _ZN2h2 h2.. image zune png gif fdeflate flate2 miniz_oxide \
    granit saphyr annotate_snippets schemars JsonSchema openrpc describe_methods ts_lex ts_parser \
    fts3 rtree 3cst ..cst.. seccompiler landlock chrono 4sort gimli addr2line backtrace \
    rustc_demangle ratatui crossterm syntect pulldown nucleo agent_client_protocol serde_with \
    clap_complete clap_mangen 6output4help 3mcp 3tui ..tui.. 3acp ..acp.. 9agent_cli8commands";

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

    // The rest takes linker scripts. Not every linker reads them; the toolchain's own does.
    let has_own_linker = variable("TARGET").starts_with("x86_64")
        && variable("RUSTC_LINKER").is_empty()
        && !variable("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if has_own_linker && variable("PROFILE") == "release" {
        let folder = PathBuf::from(variable("OUT_DIR"));
        set_apart(RARE, "agent", &folder);
        set_apart(&format!("{RARE} clap"), "agentd", &folder);
        link_client_statically(&folder);
    }
}

/// The kernel maps the neighbours of a page too, so rare code goes where none is in use.
fn set_apart(rare: &str, program: &str, folder: &Path) {
    let patterns: Vec<_> = rare.split(' ').map(|name| format!(".text.*{name}*")).collect();
    let patterns = patterns.join(" ");
    let script = folder.join(format!("{program}.ld"));
    let text = format!("SECTIONS {{ .text.rare : {{ *({patterns}) }} }} INSERT AFTER .text;");
    fs::write(&script, text).expect("OUT_DIR is writable");
    println!("cargo::rustc-link-arg-bin={program}=-T{}", script.display());
}

/// Loading libraries takes a tenth of a short run. `crt-static` cannot be set for one binary, and
/// the daemon needs the system's resolver; so the client is given scripts in the libraries' place.
fn link_client_statically(folder: &Path) {
    // Some systems keep the static C library in a package of its own.
    let found = Command::new("cc").arg("-print-file-name=libc.a").output();
    if !found.is_ok_and(|found| found.stdout.starts_with(b"/")) {
        return;
    }
    let of_libc =
        ["c", "dl", "m", "pthread", "rt", "util"].map(|name| (name, format!("-l:lib{name}.a")));
    for (name, archives) in of_libc.into_iter().chain([("gcc_s", "-lgcc_eh -lgcc".into())]) {
        let script = folder.join(format!("lib{name}.so"));
        fs::write(script, format!("INPUT({archives})")).expect("OUT_DIR is writable");
    }
    println!("cargo::rustc-link-arg-bin=agent=-L{}", folder.display());
    println!("cargo::rustc-link-arg-bin=agent=-static");
}
