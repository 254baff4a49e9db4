//! What a project's Markdown files may do only with the user's trust: allow calls, run hooks, and
//! put files that are not the project's into the prompt.

use std::{cell::RefCell, path::Path};

use protocol::api::Effect;
use serde_json::json;

use crate::{
    extensions::instructions::{self, Instructions, Objection},
    permission::is_env_file,
    scope::Scope,
    trust::Granting,
};

/// The instructions that a run is given.
pub fn instructions(scope: &Scope) -> Instructions {
    load(scope, &|source, file| {
        let verdict = scope.judge("read", &json!({"file_path": file.to_string_lossy()}));
        if let Ok(verdict) = verdict
            && verdict.effect != Effect::Allow
            && verdict.rule.is_some()
        {
            return Some(verdict.reason);
        }
        let is_held =
            reaches_far(scope, source, file) && !scope.trusts_file(source).unwrap_or(false);
        is_held
            .then(|| format!("{} may not include it until you run `agent trust`", source.display()))
    })
}

/// Every file that asks for something, whether or not it is trusted.
pub fn granting(scope: &Scope) -> Vec<Granting> {
    let claims = scope.catalog.iter().filter_map(|extension| {
        Some(Granting { what: extension.claims()?, file: extension.path.clone() })
    });
    let found = RefCell::new(claims.collect::<Vec<_>>());
    load(scope, &|source, file| {
        if reaches_far(scope, source, file) {
            let what = format!("put {} into the prompt", file.display());
            found.borrow_mut().push(Granting { file: source.to_owned(), what });
        }
        None
    });
    found.into_inner()
}

fn load(scope: &Scope, objection: Objection) -> Instructions {
    let home = scope.environment.get("HOME");
    instructions::load(&scope.workspace, &scope.locations, home, objection)
}

/// Whether a file of the project asks for one that a clone of it would not hold.
fn reaches_far(scope: &Scope, source: &Path, file: &Path) -> bool {
    let top = scope.workspace.top();
    let is_shipped =
        file.starts_with(top) && !file.starts_with(top.join(".git")) && !is_env_file(file);
    source.starts_with(top) && !is_shipped
}
