//! Links the client at a fixed address. Otherwise every start would relocate tables that only
//! the terminal UI uses, which costs as much as the rest of a headless run's start-up.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |name| env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    if target("OS") == "linux"
        && target("ENV") == "gnu"
        && !target("FEATURE").contains("crt-static")
    {
        println!("cargo::rustc-link-arg-bin=agent=-no-pie");
    }
}
