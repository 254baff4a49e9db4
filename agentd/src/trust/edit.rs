//! The product's own changes to a settings file.

use std::path::Path;

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstObject, CstRootNode};
use protocol::Locations;

use super::{History, claims, fingerprint, record::Records};
use crate::{
    files, paths,
    settings::{Dialect, Layer, Level, SYNTAX},
    workspace::Workspace,
};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Changes a settings file or `.mcp.json` in place, creating it if need be. Its comments and
/// layout stay, and no other such edit is lost. What `change` adds is trusted, and the rest of the
/// file is trusted no more and no less than before.
pub fn edit_settings<T>(
    workspace: &Workspace,
    locations: &Locations,
    path: &Path,
    change: impl FnOnce(&CstObject) -> Result<T>,
) -> Result<T> {
    let records = Records::lock(locations);
    let stored = String::from_utf8(files::read(path)?.unwrap_or_default());
    let stored =
        stored.with_context(|| format!("{} is not UTF-8; save it as such", path.display()))?;
    let old = stored.trim_start_matches(BYTE_ORDER_MARK);
    let claims = |text: &str| {
        let layer = Layer::parse(path.to_owned(), Level::Project, Dialect::Own, text.to_owned())?;
        anyhow::Ok(claims::of_layer(&layer).into_iter().map(|claim| claim.id).collect::<Vec<_>>())
    };
    let old_claims = claims(old)?;
    let tree = CstRootNode::parse(old, &SYNTAX)?;
    let outcome = change(&tree.object_value_or_set())?;
    let new = tree.to_string();
    if new == old {
        return Ok(outcome);
    }

    let mut history = History::load(&records, workspace)?;
    // Writing the file wipes out the times that show where it came from.
    let is_foreign =
        !history.has_remote && !old_claims.is_empty() && history.origin(path).is_some();
    let record = &mut history.own;
    let was_untouched = record.baseline.get(path) == Some(&fingerprint::of(path));
    record.foreign_files.extend(is_foreign.then(|| path.to_owned()));
    record.trusted.extend(claims(&new)?.into_iter().filter(|id| !old_claims.contains(id)));
    let new = [&stored[..stored.len() - old.len()], &new].concat();
    records.save(record)?;
    // Settings that are one person's own may come to hold a secret.
    let is_shared = path == workspace.project.join(".agent/settings.json");
    files::replace(&paths::real(path)?, new.as_bytes(), if is_shared { 0o644 } else { 0o600 })?;
    if was_untouched {
        record.baseline.insert(path.to_owned(), protocol::digest(new));
        records.save(record)?;
    }
    Ok(outcome)
}
