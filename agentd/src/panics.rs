//! Keeping a bug in one piece of work from ending any other.

use std::panic::AssertUnwindSafe;

use anyhow::{Result, anyhow};
use futures_util::FutureExt;

/// Turns a panic in `work` into its error. The panic's own message is in the log.
pub async fn contain<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = AssertUnwindSafe(work).catch_unwind().await;
    outcome
        .unwrap_or_else(|_| Err(anyhow!("agentd hit a bug; `agent daemon logs` has the details")))
}
