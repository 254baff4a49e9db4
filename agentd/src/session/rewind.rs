//! Going back: a copy of a session without its last prompts, with their edits undone.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use protocol::{Event, Source, api::Rewound, digest};

use super::Sessions;
use crate::{files, store::Key};

/// A file's content, or `None` for no file.
type Content = Option<Vec<u8>>;

struct Undo {
    now: Content,
    then: Content,
}

impl Sessions {
    pub fn rewind(&self, id: &str, count: usize) -> Result<Rewound> {
        let session = self.get(id)?;
        session.ensure_idle()?;
        let key = session.record.key;
        let mut prompts = self.prompts(key)?;
        ensure!(
            (1..=prompts.len()).contains(&count),
            "cannot drop {count} of this session's {} prompts; `agent show {id}` shows them",
            prompts.len()
        );
        let (last_kept, prompt) = prompts.swap_remove(prompts.len() - count);
        let undos = self.plan(key, last_kept)?;
        let copy = apply(&undos).and_then(|()| self.store.copy(&session.record, last_kept));
        if copy.is_err() {
            for (path, undo) in &undos {
                let _ = put(path, &undo.now);
            }
        }
        Ok(Rewound { session_id: copy?.id, restored: undos.into_keys().collect(), prompt })
    }

    /// Each prompt as it was typed, with the last seq before its run.
    fn prompts(&self, session: Key) -> Result<Vec<(u64, String)>> {
        let (mut prompts, mut before_run) = (Vec::new(), 0);
        self.store.replay(session, |seq, event| match event {
            Event::RunStarted(_) => before_run = seq - 1,
            Event::UserMessage(message) if message.source == Source::Prompt => {
                prompts.push((before_run, message.as_typed().to_owned()));
            }
            _ => {}
        })?;
        Ok(prompts)
    }

    /// Walks back through each file's changes. Any gap in that chain is someone else's work.
    fn plan(&self, session: Key, after: u64) -> Result<BTreeMap<PathBuf, Undo>> {
        let mut undos = BTreeMap::<PathBuf, Undo>::new();
        self.store.snapshots(session, after, |snapshot| {
            let undo = match undos.entry(snapshot.path.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let now = files::read(&snapshot.path)?;
                    new.insert(Undo { then: now.clone(), now })
                }
            };
            if undo.then.as_ref().is_some_and(|content| digest(content) == snapshot.after) {
                undo.then = snapshot.before;
            } else if undo.then != snapshot.before {
                bail!(
                    "{} has changed since the session wrote it, so nothing was rewound. \
                     Undo that change first, or use `agent fork`, which leaves files alone",
                    snapshot.path.display()
                );
            }
            Ok(())
        })?;
        undos.retain(|_, undo| undo.then != undo.now);
        Ok(undos)
    }
}

fn apply(undos: &BTreeMap<PathBuf, Undo>) -> Result<()> {
    undos.iter().try_for_each(|(path, undo)| put(path, &undo.then))
}

fn put(path: &Path, content: &Content) -> Result<()> {
    match content {
        Some(bytes) => files::replace_real(path, bytes, 0o600),
        None => fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display())),
    }
}
