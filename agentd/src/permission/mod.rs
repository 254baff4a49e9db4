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

use aho_corasick::AhoCorasick;
use anyhow::{Context, Result};
use parking_lot::Mutex;
use protocol::{Mode, api::Effect};
use serde_json::Value;

pub use engine::Verdict;
pub use load::{KEYS, Sources};
pub use places::is_env_file;
pub use rule::UNSANDBOXED;

use crate::{paths, sandbox::Sandbox, workspace::Workspace};
use engine::Policy;
use path_pattern::Anchors;
use request::{Access, Need, Origin, Request, Target};
use rule::Rule;

pub struct Permissions {
    policy: Mutex<Arc<Policy>>,
    workspace: Workspace,
    home: Option<String>,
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
        Ok(Self {
            policy: Mutex::new(Arc::new(policy)),
            workspace: sources.workspace.clone(),
            home: sources.environment.get("HOME").map(Into::into),
            sandbox,
            notices,
        })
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

    /// Adds a rule for the rest of the run.
    pub fn add(&self, rule: &str, effect: Effect, file: &Path) -> Result<()> {
        let rule = Arc::new(self.parse(rule, effect, file)?);
        self.change(|policy| policy.rules.push(rule));
        Ok(())
    }

    /// What the rules and the mode say of a call. An error means that its input is bad.
    pub fn judge(&self, tool: &str, input: &Value) -> Result<Verdict> {
        let policy = self.policy();
        if policy.mode == Mode::Yes {
            return Ok(Verdict::new(Effect::Allow, "mode yes allows everything"));
        }
        let is_sandboxed = tool == "bash" && self.sandbox_for(input).is_some();
        let tool = if self.leaves_sandbox(tool, input) { UNSANDBOXED } else { tool };
        Ok(policy.judge(&self.request(tool, input)?, is_sandboxed))
    }

    /// Whether a rule, such as the `if` of a hook, is about any part of a call.
    pub fn rule_matches(&self, rule: &str, tool: &str, input: &Value) -> Result<bool> {
        let rule = self.parse(rule, Effect::Ask, Path::new(""))?;
        let Ok(request) = self.request(tool, input) else { return Ok(false) };
        Ok(request.needs.iter().any(|need| match need {
            Need::Doubt(_) => rule.binds_command(tool),
            Need::Mention(..) => false,
            _ => engine::matches(&rule, tool, need),
        }))
    }

    /// Whether a search by `tool` may show a file. `root` has passed the permission check, and
    /// whatever asked about it is not asked again for what is in it.
    pub fn search_filter(&self, tool: &'static str, root: &Path) -> impl Fn(&Path) -> bool + use<> {
        let mut policy = Policy::clone(&self.policy());
        let root = Target::at(root);
        policy.rules.retain(|rule| {
            rule.binds_file(tool, Access::Read)
                && !(rule.effect == Effect::Ask && rule.matches_file(tool, Access::Read, &root))
        });
        policy.places.readable.push(root.real.clone());
        let restrictions = policy.rules.iter().filter(|rule| rule.restricts());
        let clues = AhoCorasick::new(restrictions.flat_map(|rule| rule.clues())).ok();
        move |path| {
            let has_clue =
                || clues.as_ref().is_none_or(|all| all.is_match(&*path.to_string_lossy()));
            let is_caught = || {
                let target = Target::at(path);
                let mut restrictions = policy.rules.iter().filter(|rule| rule.restricts());
                restrictions.any(|rule| rule.matches_file(tool, Access::Read, &target))
            };
            // Most files need no verdict, whose words cost more than the walk.
            let is_plain = || {
                path.starts_with(&root.real) && !is_env_file(path) && !(has_clue() && is_caught())
            };
            policy.mode == Mode::Yes || is_plain() || {
                let needs = vec![Need::File(Access::Read, Target::at(path))];
                policy.judge(&Request { tool: tool.into(), needs }, false).effect == Effect::Allow
            }
        }
    }

    fn parse(&self, rule: &str, effect: Effect, file: &Path) -> Result<Rule> {
        let anchors = Anchors::new(&self.workspace, self.home.as_deref());
        Rule::parse(rule, effect, file, &anchors).with_context(|| format!("bad rule \"{rule}\""))
    }

    fn request(&self, tool: &str, input: &Value) -> Result<Request> {
        Request::new(tool, input, Origin { cwd: &self.workspace.cwd, home: self.home.as_deref() })
    }

    fn policy(&self) -> Arc<Policy> {
        self.policy.lock().clone()
    }

    fn change(&self, change: impl FnOnce(&mut Policy)) {
        change(Arc::make_mut(&mut self.policy.lock()));
    }
}
