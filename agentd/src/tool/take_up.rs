//! What the front matter of a skill, command or agent brings into a run once it is used.

use anyhow::Result;
use protocol::api::Effect;

use super::Context;
use crate::extensions::{Extension, Kind};

impl Context {
    /// Puts all of it in force but `allowed-tools`, which only the user's own `/NAME` grants.
    pub fn take_up(&self, extension: &Extension) -> Result<()> {
        let (scope, Extension { path, definition, kind, .. }) = (&self.scope, extension);
        let mut notices: Vec<String> = extension.ignored_patterns().collect();
        if *kind == Kind::Skill {
            scope.permissions.allow_reading(extension.folder());
        }
        if *kind != Kind::Agent {
            notices.extend(scope.add_rules(Effect::Deny, &definition.disallowed_tools, path)?);
        }
        match &definition.hooks {
            Some(hooks) if scope.trusts_file(path)? => {
                let agent = (*kind == Kind::Agent).then_some(&*extension.name);
                notices.extend(scope.hooks.adopt(path, extension.level, hooks, agent)?);
            }
            Some(_) => {
                notices.push(format!(
                    "{}: its hooks do not run until you run `agent trust`",
                    path.display()
                ));
            }
            None => {}
        }
        notices.into_iter().try_for_each(|notice| self.session.notice(notice))
    }
}
