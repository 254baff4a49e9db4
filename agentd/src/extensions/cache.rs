//! Definitions that were parsed for an earlier run. Every file is still looked at for every run,
//! so an edit shows at once.

use std::{
    collections::HashMap,
    fs::Metadata,
    os::unix::fs::MetadataExt,
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use parking_lot::Mutex;

use super::definition::Definition;

/// Of the files behind the entries, which are far smaller.
const MAX_SOURCE_BYTES: u64 = 128 << 20;
/// What a file counts for at least.
const MIN_FILE_BYTES: u64 = 8 << 10;

#[derive(Default)]
pub struct Cache(Mutex<Parsed>);

#[derive(Default)]
struct Parsed {
    definitions: HashMap<Version, Arc<Definition>>,
    source_bytes: u64,
}

/// Differs after any write: no program can set a change time.
#[derive(PartialEq, Eq, Hash)]
struct Version {
    file: (u64, u64),
    bytes: u64,
    changed: Duration,
}

impl Cache {
    pub fn definition(&self, path: &Path, metadata: &Metadata) -> Result<Arc<Definition>> {
        let changed = Duration::new(metadata.ctime() as u64, metadata.ctime_nsec() as u32);
        let version =
            Version { file: (metadata.dev(), metadata.ino()), bytes: metadata.len(), changed };
        if let Some(known) = self.0.lock().definitions.get(&version) {
            return Ok(known.clone());
        }
        let is_settled = is_settled(changed);
        let definition = Arc::new(Definition::read(path)?);
        if is_settled {
            let mut parsed = self.0.lock();
            if parsed.source_bytes > MAX_SOURCE_BYTES {
                *parsed = Parsed::default();
            }
            parsed.source_bytes += metadata.len().max(MIN_FILE_BYTES);
            parsed.definitions.insert(version, definition.clone());
        }
        Ok(definition)
    }
}

/// Whether another write would get a later time. The clock of a file system moves in steps, and
/// in some those are whole seconds.
fn is_settled(changed: Duration) -> bool {
    let step = Duration::from_millis(if changed.subsec_nanos() == 0 { 2_000 } else { 50 });
    SystemTime::UNIX_EPOCH.elapsed().is_ok_and(|now| now.saturating_sub(step) > changed)
}
