//! All that `agent` and `agentd` share: methods, events, messages and file locations.
//! It holds no policy.

pub mod api;
mod error;
mod event;
pub mod locations;
mod message;

use std::collections::BTreeMap;

pub use error::{ApiError, ErrorCode};
pub use event::*;
pub use locations::Locations;
pub use message::*;

/// Changes only when a program that follows `docs/api.md` would break.
pub const PROTOCOL: u32 = 1;
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The longest message that a client may send.
pub const MAX_LINE_BYTES: usize = 64 << 20;

/// Set in the environment of every tool call, to a value that names the call.
pub const CALL_MARKER: &str = "AGENT_CALL";

/// The argument that makes `agentd` detach, say `ready` on stdout, and exit when idle.
pub const AUTO_STARTED: &str = "--auto-started";

pub type Variables = BTreeMap<String, String>;

/// This process's environment, less the variables that JSON cannot carry.
pub fn own_variables() -> Variables {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

/// A short fingerprint, the same in every release.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    digest_stream(bytes.as_ref()).expect("reading memory cannot fail")
}

/// The [`digest`] of all that `reader` gives, in flat memory.
pub fn digest_stream(mut reader: impl std::io::BufRead) -> std::io::Result<String> {
    use sha2::{Digest, Sha256};
    let mut hasher = Sha256::new();
    while let chunk @ [_, ..] = reader.fill_buf()? {
        hasher.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    Ok(hasher.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect())
}

fn is_false(value: &bool) -> bool {
    !value
}
