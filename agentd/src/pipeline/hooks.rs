//! Where a loop meets the user's hooks.

use anyhow::{Result, bail};
use serde_json::Value;

use super::Pipeline;
use crate::{
    hooks::{Call, Event, Occasion, Site, Subject, Verdict},
    tool::capture,
};

impl Pipeline {
    /// Runs the hooks of an [`Occasion`], and passes on what they have to tell the user.
    pub async fn fire(
        &self,
        event: Event,
        subject: Subject<'_>,
        details: &(dyn Fn() -> Value + Sync),
    ) -> Result<Verdict> {
        let (context, scope) = (&self.context, &self.context.scope);
        let site = Site {
            workspace: &scope.workspace,
            environment: &context.environment,
            cancel: &context.cancel,
            mode: scope.mode,
            session_id: context.session.root().id(),
            subagent: self.subagent.as_deref().map(|name| (name, context.session.id())),
            // A guard whose rule makes no sense runs for every call.
            matches_rule: &|rule, call: Call| {
                scope.permissions.rule_matches(rule, call.tool, call.input).unwrap_or(true)
            },
        };
        let mut verdict = scope.hooks.fire(Occasion { event, subject, details }, &site).await;
        verdict.notices.drain(..).try_for_each(|notice| context.session.notice(notice))?;
        for text in verdict.additions.iter_mut().chain(&mut verdict.block) {
            *text = capture::cap(std::mem::take(text), &scope.locations);
        }
        if let Some(reason) = &verdict.halt {
            scope.halt.get_or_init(|| reason.clone());
        }
        Ok(verdict)
    }

    /// Fails once a hook of this run, in any of its loops, has asked for its end.
    pub fn ensure_not_halted(&self) -> Result<()> {
        match self.context.scope.halt.get() {
            Some(reason) => bail!("a hook ended the run: {reason}"),
            None => Ok(()),
        }
    }
}
