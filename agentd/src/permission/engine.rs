//! The decision: a pure function from rules, mode and request to allow, ask or deny.

use std::{path::PathBuf, sync::Arc};

use protocol::{Mode, api::Effect};

use super::{
    places::Places,
    request::{Access, Need, Request, Target},
    rule::{Rule, UNSANDBOXED},
    shell::Command,
    suggest,
};
use crate::text;

const MAX_QUOTED_BYTES: usize = 200;

#[derive(Debug, Clone)]
pub struct Policy {
    pub mode: Mode,
    pub rules: Vec<Arc<Rule>>,
    pub places: Places,
}

#[derive(Debug, Clone)]
pub struct Verdict {
    pub effect: Effect,
    pub reason: String,
    pub rule: Option<Arc<Rule>>,
    /// For `ask`: the rules that together would allow the call. Empty if no rule can.
    pub remedy: Vec<String>,
    /// For a file tool: the real path that was judged.
    pub judged_path: Option<PathBuf>,
}

impl Verdict {
    pub fn new(effect: Effect, reason: impl Into<String>) -> Self {
        Self { effect, reason: reason.into(), rule: None, remedy: Vec::new(), judged_path: None }
    }

    fn ask(reason: String, remedy: Option<String>) -> Self {
        Self { remedy: remedy.into_iter().collect(), ..Self::new(Effect::Ask, reason) }
    }

    fn by_rule(rule: &Arc<Rule>) -> Self {
        let reason = format!("the {} rule {} in {}", rule.effect, rule.text, rule.file.display());
        Self { rule: Some(rule.clone()), ..Self::new(rule.effect, reason) }
    }
}

impl Policy {
    /// The strictest verdict on any part of the request. `is_sandboxed` says that its commands
    /// would run in the sandbox. Mode `yes` has no use for a verdict.
    pub fn judge(&self, request: &Request, is_sandboxed: bool) -> Verdict {
        let case = Case { policy: self, tool: &request.tool, is_sandboxed };
        let parts: Vec<Verdict> =
            request.needs.iter().filter_map(|need| case.judge(need)).collect();
        let strictest = parts.iter().rev().max_by_key(|part| (part.effect, part.rule.is_some()));
        let mut verdict = strictest.cloned().unwrap_or_else(|| case.unruled_call());

        let open = || parts.iter().filter(|part| part.effect != Effect::Allow);
        if open().any(|part| part.remedy.is_empty()) {
            verdict.remedy.clear();
        } else {
            for rule in open().flat_map(|part| &part.remedy) {
                if !verdict.remedy.contains(rule) {
                    verdict.remedy.push(rule.clone());
                }
            }
        }
        if let [Need::File(_, target)] = &request.needs[..] {
            verdict.judged_path = Some(target.real.clone());
        }
        verdict
    }
}

struct Case<'a> {
    policy: &'a Policy,
    tool: &'a str,
    is_sandboxed: bool,
}

impl Case<'_> {
    /// `None` if nothing speaks against a need that wants no permission of its own.
    fn judge(&self, need: &Need) -> Option<Verdict> {
        let restriction = self.strictest(|rule| rule.restricts() && matches(rule, self.tool, need));
        if restriction.as_ref().is_some_and(|verdict| verdict.effect == Effect::Deny) {
            return restriction;
        }
        let changes = matches!(need, Need::Script(_) | Need::File(Access::Edit, _));
        if changes && self.policy.mode == Mode::Plan {
            return Some(Verdict::new(Effect::Deny, "mode plan runs no command and edits no file"));
        }
        restriction.or_else(|| match need {
            Need::Call(_) if matches!(self.tool, "bash" | UNSANDBOXED) => None,
            Need::Call(_) => self
                .strictest(|rule| matches(rule, self.tool, need))
                .or_else(|| Some(self.unruled_call())),
            Need::Script(_) => None,
            Need::Command(command) => self.command(command),
            Need::File(access, target) => self.file(*access, target),
            Need::Mention(Access::Read, target) if self.guards(Access::Read, target) => {
                self.file(Access::Read, target).filter(|verdict| verdict.effect != Effect::Allow)
            }
            Need::Mention(..) => None,
            Need::UnknownFile if self.is_sandboxed => None,
            Need::UnknownFile => Some(Verdict::ask("it redirects to a computed path".into(), None)),
            Need::Doubt(why) => self.doubt(why),
        })
    }

    fn strictest(&self, applies: impl Fn(&Rule) -> bool) -> Option<Verdict> {
        let rules = self.policy.rules.iter().filter(|rule| applies(rule));
        rules.max_by_key(|rule| rule.effect).map(Verdict::by_rule)
    }

    fn unruled_call(&self) -> Verdict {
        match self.tool {
            // A call that `mcp_call` can pass on is judged under its tool's own name instead.
            "skill" | "task" | "mcp_load" | "mcp_call" => {
                Verdict::new(Effect::Allow, format!("{} needs no permission", self.tool))
            }
            tool => Verdict::ask(format!("no rule allows {tool}"), Some(tool.to_owned())),
        }
    }

    fn command(&self, command: &Command) -> Option<Verdict> {
        let may_catch = |rule: &&Arc<Rule>| {
            rule.forbidden_commands(self.tool).is_some_and(|pattern| pattern.may_catch(command))
        };
        if let Some(rule) = self.policy.rules.iter().find(may_catch) {
            return Some(unsure("an argument is computed", rule));
        }
        if command.is_implied {
            return None;
        }
        if self.is_sandboxed {
            return Some(Verdict::new(Effect::Allow, "mode auto runs commands in the sandbox"));
        }
        self.strictest(|rule| rule.matches_command(self.tool, command)).or_else(|| {
            let written = command.as_written();
            let outside = if self.tool == UNSANDBOXED { " outside the sandbox" } else { "" };
            let reason =
                format!("no rule allows `{}`{outside}", text::head(&written, MAX_QUOTED_BYTES));
            Some(Verdict::ask(reason, suggest::for_command(self.tool, command)))
        })
    }

    /// In the sandbox, a script that cannot be read matters only if it could hide from a rule.
    fn doubt(&self, why: &str) -> Option<Verdict> {
        let is_at_stake = |rule: &&Arc<Rule>| rule.restricts() && rule.binds_command(self.tool);
        match self.policy.rules.iter().find(is_at_stake) {
            Some(rule) => Some(unsure(why, rule)),
            None if self.is_sandboxed => None,
            None => Some(Verdict::ask(format!("no rule can vouch for the command: {why}"), None)),
        }
    }

    fn guards(&self, access: Access, target: &Target) -> bool {
        self.policy.places.guard(access, target).is_some()
    }

    fn file(&self, access: Access, target: &Target) -> Option<Verdict> {
        let Policy { mode, places, .. } = self.policy;
        let (guard, is_inside) = (places.guard(access, target), places.holds(&target.real));
        // A broad rule reaches neither out of the project nor into what is guarded.
        let reaches = |rule: &Rule| {
            (is_inside || rule.has_pattern())
                && guard.as_ref().is_none_or(|guard| {
                    rule.text.to_lowercase().contains(&guard.name.to_lowercase())
                })
        };
        let tool = file_tool(self.tool);
        let allowed =
            self.strictest(|rule| reaches(rule) && rule.matches_file(tool, access, target));
        let shown = target.real.strip_prefix(&places.project).unwrap_or(&target.real).display();
        let ask = |reason| Verdict::ask(reason, suggest::for_file(access, target, places));
        allowed.or_else(|| match (access, &guard) {
            (_, Some(guard)) => Some(ask(format!("{shown} {}", guard.reason))),
            (Access::Read, _) if places.is_readable(&target.real) => {
                Some(Verdict::new(Effect::Allow, "reading it needs no permission"))
            }
            // The sandbox refuses the write, and says why.
            _ if self.is_sandboxed => None,
            _ if !is_inside => Some(ask(format!("{shown} is outside the project"))),
            _ if matches!(mode, Mode::Edits | Mode::Auto) => Some(Verdict::new(
                Effect::Allow,
                format!("mode {mode} allows edits in the project"),
            )),
            _ => Some(ask(format!("no rule allows editing {shown}"))),
        })
    }
}

/// Whether a rule is about a need.
pub fn matches(rule: &Rule, tool: &str, need: &Need) -> bool {
    match need {
        Need::Call(_) if tool == UNSANDBOXED => !rule.has_pattern() && rule.binds_command(tool),
        Need::Call(name) => rule.matches_call(tool, name.as_deref()),
        Need::Script(source) => {
            rule.forbidden_commands(tool).is_some_and(|pattern| pattern.catches_script(source))
        }
        Need::Command(command) => rule.matches_command(tool, command),
        Need::File(access, target) => rule.matches_file(file_tool(tool), *access, target),
        Need::Mention(access, target) => {
            rule.has_pattern() && rule.matches_file(file_tool(tool), *access, target)
        }
        Need::UnknownFile => matches!(&*rule.tool, "edit" | "write") && !rule.has_pattern(),
        Need::Doubt(_) => false,
    }
}

fn file_tool(tool: &str) -> &str {
    if tool == UNSANDBOXED { "bash" } else { tool }
}

fn unsure(why: &str, rule: &Arc<Rule>) -> Verdict {
    let verdict = Verdict::by_rule(rule);
    let reason = format!("the command cannot be checked against {}: {why}", verdict.reason);
    Verdict { effect: Effect::Ask, reason, ..verdict }
}
