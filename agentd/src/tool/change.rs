//! What `write` and `edit` share: one change to a file at a time, never over what the session
//! has not seen, with a snapshot for a rewind and a diff for clients.

use std::{
    collections::BTreeSet,
    io::Read,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    thread,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use anyhow::{Context as _, Result, ensure};
use parking_lot::{Condvar, Mutex};
use protocol::{FileState, digest};
use serde::de::DeserializeOwned;
use serde_json::Value;
use similar::TextDiff;

use super::{CANCELLED, Call, Context, Output};
use crate::{files, store::Snapshot, text};

/// A change holds the file in memory, and keeps a copy of it in the store.
pub const MAX_FILE_BYTES: usize = 64 << 20;
const MAX_DIFF_BYTES: usize = 256 << 10;
/// After this long the diff is finished coarsely: it stays right, but is not the shortest.
const DIFF_PATIENCE: Duration = Duration::from_millis(200);
const DEFAULT_UMASK: u32 = 0o022;

/// The input of a tool that changes a file.
pub trait Change: DeserializeOwned + Send + 'static {
    /// `before` is `None` if there is no such file. `name` is how messages name it.
    fn apply(self, name: &str, before: Option<&[u8]>) -> Result<Changed>;
}

pub struct Changed {
    pub bytes: Vec<u8>,
    /// What the model is told.
    pub report: String,
}

pub async fn run<C: Change>(call: &Call<'_>) -> Result<Output> {
    let (path, change) = (call.file()?, call.parse::<C>()?);
    let context = call.context.clone();
    tokio::task::spawn_blocking(move || {
        let _turn = Turn::wait_for(&path);
        Plan::new(&context, path, change)?.carry_out(&context)
    })
    .await?
}

pub async fn preview<C: Change>(context: &Context, input: &Value) -> Option<String> {
    let call = Call::direct(context, input);
    let (path, change) = (call.file().ok()?, call.parse::<C>().ok()?);
    context.look(|context| Ok(Plan::new(context, path, change)?.diff(context))).await.ok()
}

struct Plan {
    path: PathBuf,
    before: Option<Vec<u8>>,
    after: Changed,
}

impl Plan {
    fn new(context: &Context, path: PathBuf, change: impl Change) -> Result<Self> {
        let name = context.shown(&path);
        let before = load(&path).with_context(|| format!("cannot change {name}"))?;
        let seen = context.session.history(|history| history.files.get(&path).cloned());
        ensure!(
            seen.zip(before.as_ref()).is_none_or(|(seen, now)| seen == digest(now)),
            "{name} has changed since you last read it; read it again, then redo the change"
        );
        let after = change.apply(&name, before.as_deref())?;
        ensure_fits(after.bytes.len())?;
        Ok(Self { path, before, after })
    }

    fn carry_out(self, context: &Context) -> Result<Output> {
        let diff = Some(self.diff(context));
        let Self { path, before, after: Changed { bytes, report } } = self;
        let snapshot = Snapshot { path, before, after: digest(&bytes) };
        if snapshot.before.as_ref().is_some_and(|old| old.len() == bytes.len()) {
            thread::sleep(time_until_python_notices(&snapshot.path).unwrap_or_default());
        }
        ensure!(!context.cancel.is_cancelled(), CANCELLED);
        if snapshot.before.as_ref() != Some(&bytes) {
            context.session.save_snapshot(&snapshot)?;
            let umask = context.environment.umask.unwrap_or(DEFAULT_UMASK);
            files::replace_real(&snapshot.path, &bytes, 0o666 & !umask)?;
        }
        let file = FileState { path: snapshot.path, version: snapshot.after, diff };
        Ok(Output { file: Some(file), ..Output::text(report) })
    }

    fn diff(&self, context: &Context) -> String {
        let name = context.shown(&self.path);
        let [old, new] = [self.before.as_deref().unwrap_or_default(), &self.after.bytes]
            .map(|bytes| encoding_rs::UTF_8.decode(bytes).0);
        let old_name = if self.before.is_some() { &name } else { "/dev/null" };
        let diff = TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(&*old, &*new);
        let diff = diff.unified_diff().header(old_name, &name).to_string();
        if diff.len() <= MAX_DIFF_BYTES {
            return diff;
        }
        let mut start = text::head(&diff, MAX_DIFF_BYTES).to_owned();
        text::append_line(&mut start, &format!("\\ Cut: the diff has {} bytes\n", diff.len()));
        start
    }
}

/// Python reuses a module's bytecode while the source keeps its size and its second of
/// modification, so a quick second change would leave the tests running the old code.
fn time_until_python_notices(path: &Path) -> Option<Duration> {
    /// A second, and the most by which the clock that stamps files lags.
    const TICK: Duration = Duration::from_millis(1020);
    if path.extension()? != "py" || !path.with_file_name("__pycache__").is_dir() {
        return None;
    }
    let second = Duration::from_secs(path.metadata().ok()?.mtime().try_into().ok()?);
    let wait = (UNIX_EPOCH + second).checked_add(TICK)?.duration_since(SystemTime::now()).ok()?;
    Some(wait).filter(|wait| *wait <= TICK)
}

fn load(path: &Path) -> Result<Option<Vec<u8>>> {
    let Some(file) = files::open_real(path)? else { return Ok(None) };
    ensure_fits(file.metadata()?.len() as usize)?;
    let bytes = files::read_all(file.take(MAX_FILE_BYTES as u64 + 1))?;
    ensure_fits(bytes.len())?;
    Ok(Some(bytes))
}

pub fn ensure_fits(bytes: usize) -> Result<()> {
    let limit = MAX_FILE_BYTES >> 20;
    ensure!(bytes <= MAX_FILE_BYTES, "`write` and `edit` take files up to {limit} MB; use bash");
    Ok(())
}

/// The right to change one file, among all sessions.
struct Turn(PathBuf);

static TAKEN: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
static FREED: Condvar = Condvar::new();

impl Turn {
    fn wait_for(path: &Path) -> Self {
        let mut taken = TAKEN.lock();
        while !taken.insert(path.to_owned()) {
            FREED.wait(&mut taken);
        }
        Self(path.to_owned())
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        TAKEN.lock().remove(&self.0);
        FREED.notify_all();
    }
}
