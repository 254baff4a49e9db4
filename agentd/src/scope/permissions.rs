//! Where a run's permissions meet the project's trust.

use std::path::Path;

use anyhow::Result;
use protocol::{
    Mode,
    api::{Checked, Effect},
};
use serde_json::Value;

use super::Scope;
use crate::{
    permission::{Sources, Verdict},
    settings, trust,
};

const LOCAL_SETTINGS: &str = ".agent/settings.local.json";

impl Scope {
    /// What the rules and the mode say of a call. An error means that its input is bad.
    pub fn judge(&self, tool: &str, input: &Value) -> Result<Verdict> {
        self.permissions.judge(tool, input)
    }

    /// Answers `permission.check`. A project that waits for trust allows nothing.
    pub fn check(&self, tool: &str, argument: &str) -> Result<Checked> {
        let Self { workspace, settings, environment, locations, .. } = self;
        let refusal = self.require_trust().err();
        let follows_project = refusal.is_none();
        let tools = &self.shared.tool_names;
        let sources =
            Sources { workspace, settings, environment, locations, tools, follows_project };
        let mut checked = sources.check(self.options.mode, tool, argument)?;
        let left_out = |error| format!("the project's allow rules are left out: {error:#}");
        checked.notices.extend(refusal.map(left_out));
        Ok(checked)
    }

    /// Adds the `allowed-tools` (or, to deny, the `disallowed-tools`) of the command or skill in
    /// `file` for the rest of the run. Returns notices for the user.
    pub fn add_rules(&self, effect: Effect, rules: &[String], file: &Path) -> Result<Vec<String>> {
        if self.mode == Mode::Yes || rules.is_empty() {
            return Ok(Vec::new());
        }
        let shown = file.display();
        if effect == Effect::Allow && !self.trusts_file(file)? {
            let advice = "its allowed-tools grant nothing until you run `agent trust`";
            return Ok(vec![format!("{shown}: {advice}")]);
        }
        let errors = rules.iter().filter_map(|rule| self.permissions.add(rule, effect, file).err());
        Ok(errors.map(|error| format!("{shown}: {error:#}")).collect())
    }

    /// Allows from now on, in this run and in later ones.
    pub fn save_rules(&self, rules: &[String]) -> Result<()> {
        let file = self.workspace.project.join(LOCAL_SETTINGS);
        rules.iter().try_for_each(|rule| self.permissions.add(rule, Effect::Allow, &file))?;
        // The rule matters more than whether git sees it.
        let _ = settings::keep_local_out_of_git(&self.workspace.project.join(".agent"));
        trust::edit_settings(&self.workspace, &self.locations, &file, |settings| {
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
}
