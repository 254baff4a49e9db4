//! Which calls may run. [`engine`] decides; this is the state that one run and its subagents
//! share. Asking the user is left to the pipeline's gate.

mod check;
mod command_pattern;
mod engine;
mod load;
pub mod names;
mod path_pattern;
mod places;
mod request;
mod rule;
mod shell;
mod suggest;
#[cfg(test)]
mod tests;

use std::{path::Path, sync::Arc};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use protocol::{Mode, api::Effect};
use serde_json::Value;

pub use check::check;
pub use engine::Verdict;
pub use load::{KEYS, Sources};
pub use places::is_env_file;
pub use rule::UNSANDBOXED;

use crate::{paths, sandbox::Sandbox, scope::Scope, trust};
use engine::Policy;
use request::{Access, Need, Origin, Request, Target};
use rule::Rule;

const LOCAL_SETTINGS: &str = ".agent/settings.local.json";

pub struct Permissions {
    policy: Mutex<Arc<Policy>>,
    /// In mode `auto`, where the system can enforce it.
    sandbox: Option<Sandbox>,
    /// What is wrong in the settings, or why there is no sandbox.
    pub notices: Vec<String>,
}

impl Permissions {
    /// `mode` is the one that the user named.
    pub fn load(sources: Sources, mode: Option<Mode>) -> Result<Self> {
        let (policy, mut notices) = sources.policy(mode)?;
        let sandbox = (policy.mode == Mode::Auto).then(|| {
            Sandbox::plan(sources.workspace, sources.environment, sources.locations).map_err(
                |why| notices.push(format!("commands will ask, for lack of a sandbox: {why}")),
            )
        });
        let sandbox = sandbox.and_then(Result::ok);
        Ok(Self { policy: Mutex::new(Arc::new(policy)), sandbox, notices })
    }

    pub fn mode(&self) -> Mode {
        self.policy().mode
    }

    /// The sandbox that a `bash` call with this input runs in.
    pub fn sandbox_for(&self, input: &Value) -> Option<&Sandbox> {
        self.sandbox.as_ref().filter(|_| input[UNSANDBOXED] != true)
    }

    pub fn leaves_sandbox(&self, tool: &str, input: &Value) -> bool {
        tool == "bash" && self.sandbox.is_some() && self.sandbox_for(input).is_none()
    }

    /// Lets the run read a skill's folder, wherever it is.
    pub fn allow_reading(&self, folder: &Path) {
        if self.mode() != Mode::Yes {
            self.change(|policy| policy.places.readable.extend(paths::real(folder)));
        }
    }

    fn policy(&self) -> Arc<Policy> {
        self.policy.lock().clone()
    }

    fn change(&self, change: impl FnOnce(&mut Policy)) {
        change(Arc::make_mut(&mut self.policy.lock()));
    }
}

impl Scope {
    /// What the rules and the mode say of a call. Input that cannot be judged is denied.
    pub fn judge(&self, tool: &str, input: &Value) -> Verdict {
        judge(&self.permissions, self.origin(), tool, input)
    }

    /// Whether a rule, such as the `if` of a hook, is about any part of a call.
    pub fn rule_matches(&self, rule: &str, tool: &str, input: &Value) -> Result<bool> {
        let rule = self.rule(rule, Effect::Ask, Path::new(""))?;
        let Ok(request) = Request::new(tool, input, self.origin()) else { return Ok(false) };
        Ok(request.needs.iter().any(|need| match need {
            Need::Doubt(_) => rule.binds_command(tool),
            Need::Mention(..) => false,
            _ => engine::matches(&rule, tool, need),
        }))
    }

    /// Adds the `allowed-tools` (or, to deny, the `disallowed-tools`) of the command or skill in
    /// `file` for the rest of the run. Returns notices for the user.
    pub fn add_rules(&self, effect: Effect, rules: &[String], file: &Path) -> Result<Vec<String>> {
        if self.mode == Mode::Yes || rules.is_empty() {
            return Ok(Vec::new());
        }
        let shown = file.display();
        if effect == Effect::Allow && !self.trusts_file(file)? {
            return Ok(vec![format!(
                "{shown}: its allowed-tools grant nothing until you run `agent trust`"
            )]);
        }
        let mut notices = Vec::new();
        for text in rules {
            match self.rule(text, effect, file) {
                Ok(rule) => self.permissions.change(|policy| policy.rules.push(Arc::new(rule))),
                Err(error) => notices.push(format!("{shown}: {error:#}")),
            }
        }
        Ok(notices)
    }

    /// Allows from now on, in this run and in later ones.
    pub fn save_rules(&self, rules: &[String]) -> Result<()> {
        let file = self.workspace.project.join(LOCAL_SETTINGS);
        for text in rules {
            let rule = self.rule(text, Effect::Allow, &file)?;
            self.permissions.change(|policy| policy.rules.push(Arc::new(rule)));
        }
        trust::edit_settings(&self.workspace, &self.shared.locations, &file, |settings| {
            let list = settings.array_value("allow").unwrap_or_else(|| {
                settings.object_value_or_set("permissions").array_value_or_set("allow")
            });
            let saved: Vec<_> = list.elements().iter().flat_map(|e| e.to_serde_value()).collect();
            for rule in rules.iter().filter(|rule| saved.iter().all(|saved| saved != *rule)) {
                list.ensure_multiline();
                list.append(rule.into());
            }
            Ok(())
        })
    }

    /// Whether a search by `tool` may show a file. `root` has passed the permission check, and
    /// whatever asked about it is not asked again for what is in it.
    pub fn search_filter(&self, tool: &'static str, root: &Path) -> impl Fn(&Path) -> bool + use<> {
        let mut policy = Policy::clone(&self.permissions.policy());
        let root = Target::at(root);
        policy.rules.retain(|rule| {
            rule.binds_file(tool, Access::Read)
                && !(rule.effect == Effect::Ask && rule.matches_file(tool, Access::Read, &root))
        });
        policy.places.readable.insert(0, root.real.clone());
        let has_restrictions = policy.rules.iter().any(|rule| rule.restricts());
        move |path| {
            let judge = || {
                let needs = vec![Need::File(Access::Read, Target::at(path))];
                policy.judge(&Request { tool: tool.into(), needs }, false).effect == Effect::Allow
            };
            let is_plain = || path.starts_with(&root.real) && !places::is_env_file(path);
            let is_restricted = || {
                let target = Target::at(path);
                policy
                    .rules
                    .iter()
                    .any(|rule| rule.restricts() && rule.matches_file(tool, Access::Read, &target))
            };
            policy.mode == Mode::Yes
                || is_plain() && !(has_restrictions && is_restricted())
                || judge()
        }
    }

    fn rule(&self, text: &str, effect: Effect, file: &Path) -> Result<Rule> {
        Rule::parse(text, effect, file, &self.sources().anchors())
            .with_context(|| format!("bad rule \"{text}\""))
    }

    fn origin(&self) -> Origin<'_> {
        Origin { cwd: &self.workspace.cwd, home: self.environment.get("HOME") }
    }

    fn sources(&self) -> Sources<'_> {
        let Self { workspace, settings, environment, shared, .. } = self;
        Sources {
            workspace,
            settings,
            environment,
            locations: &shared.locations,
            follows_project: true,
        }
    }
}

fn judge(permissions: &Permissions, origin: Origin, tool: &str, input: &Value) -> Verdict {
    let policy = permissions.policy();
    if policy.mode == Mode::Yes {
        return Verdict::new(Effect::Allow, "mode yes allows everything");
    }
    let is_sandboxed = tool == "bash" && permissions.sandbox_for(input).is_some();
    let tool = if permissions.leaves_sandbox(tool, input) { UNSANDBOXED } else { tool };
    match Request::new(tool, input, origin) {
        Ok(request) => policy.judge(&request, is_sandboxed),
        Err(error) => Verdict::new(Effect::Deny, format!("{error:#}")),
    }
}
