//! From the settings to a [`Policy`].

use std::{path::PathBuf, sync::Arc};

use anyhow::{Result, bail};
use protocol::{Locations, Mode, api::Effect};

use super::{
    engine::Policy,
    path_pattern::Anchors,
    places::Places,
    rule::{Rule, UNSANDBOXED},
};
use crate::{
    paths,
    process::Environment,
    settings::{Dialect, Layer, Level, Settings},
    text, trust,
    workspace::Workspace,
};

const LISTS: [(&str, Effect); 3] =
    [("allow", Effect::Allow), ("ask", Effect::Ask), ("deny", Effect::Deny)];
pub const KEYS: &[&str] = &["additionalDirectories", "allow", "ask", "defaultMode", "deny"];

/// What a policy is made from.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub workspace: &'a Workspace,
    pub settings: &'a Settings,
    pub environment: &'a Environment,
    pub locations: &'a Locations,
    /// The names of the built-in tools.
    pub tools: &'a [String],
    /// Whether the project's files may allow anything. They may always forbid.
    pub follows_project: bool,
}

impl Sources<'_> {
    /// The policy, and what is wrong in the settings but does not stop a run.
    pub fn policy(&self, mode: Option<Mode>) -> Result<(Policy, Vec<String>)> {
        let (mut rules, mut notices) = (Vec::new(), Vec::new());
        let mode = match mode {
            Some(mode) => mode,
            None => self.default_mode(&mut notices)?,
        };
        if mode == Mode::Yes {
            return Ok((Policy { mode, rules, places: Places::default() }, notices));
        }
        for layer in &self.settings.layers {
            layer.get::<serde_json::Map<_, _>>(&["permissions"])?;
            if layer.dialect == Dialect::Own {
                notices.extend(layer.unknown_keys(&["permissions"], KEYS));
            }
            for (list, effect) in LISTS {
                if effect != Effect::Allow || self.may_allow(layer) {
                    rules.extend(self.rules(layer, &[list], effect, &mut notices)?);
                    rules.extend(self.rules(
                        layer,
                        &["permissions", list],
                        effect,
                        &mut notices,
                    )?);
                }
            }
        }
        Ok((Policy { mode, rules, places: self.places()? }, notices))
    }

    /// Why `tool` names none, if it does not.
    pub fn unknown_tool(&self, tool: &str) -> Option<String> {
        let known = || self.tools.iter().map(String::as_str).chain([UNSANDBOXED]);
        let is_known =
            tool.starts_with("mcp__") || tool.contains('*') || known().any(|k| k == tool);
        (!is_known)
            .then(|| format!("there is no tool \"{tool}\"; {}", text::choices(tool, known())))
    }

    fn may_allow(&self, layer: &Layer) -> bool {
        self.follows_project || layer.level < Level::Project
    }

    fn default_mode(&self, notices: &mut Vec<String>) -> Result<Mode> {
        const KEY: &[&str] = &["permissions", "defaultMode"];
        for layer in self.settings.layers.iter().rev().filter(|layer| self.may_allow(layer)) {
            let Some(name) = layer.get::<String>(KEY)? else { continue };
            let is_users_own = layer.level == Level::User && layer.dialect == Dialect::Own;
            let problem = match &*name {
                "default" | "dontAsk" => return Ok(Mode::Ask),
                "acceptEdits" => return Ok(Mode::Edits),
                "yes" | "bypassPermissions" if is_users_own => return Ok(Mode::Yes),
                "yes" | "bypassPermissions" => "only --yes or your own user settings can choose it",
                name => match name.parse() {
                    Ok(mode) => return Ok(mode),
                    Err(_) => "the modes are plan, ask, edits and auto",
                },
            };
            notices
                .push(format!("{}: the mode \"{name}\" is ignored: {problem}", layer.place(KEY)));
        }
        Ok(Mode::default())
    }

    fn rules(
        &self,
        layer: &Layer,
        keys: &[&str],
        effect: Effect,
        notices: &mut Vec<String>,
    ) -> Result<Vec<Arc<Rule>>> {
        let is_own = layer.dialect == Dialect::Own;
        let mut anchors = Anchors::new(self.workspace, self.environment.get("HOME"));
        anchors.is_slash_absolute = is_own;
        if !is_own && layer.level == Level::User {
            anchors.slash = layer.path.parent().unwrap_or(anchors.slash);
        }
        let mut rules = Vec::new();
        for (index, text) in layer.get::<Vec<String>>(keys)?.iter().flatten().enumerate() {
            let place = || layer.place(&[keys, &[&index.to_string()]].concat());
            match Rule::parse(text, effect, &layer.path, &anchors) {
                Ok(rule) => {
                    let typo = is_own.then(|| self.unknown_tool(&rule.tool)).flatten();
                    notices.extend(typo.map(|typo| format!("{}: {typo}", place())));
                    rules.push(Arc::new(rule));
                }
                // Going on without it would allow what the user meant to stop.
                Err(error) if effect != Effect::Allow && is_own => {
                    bail!("{}: bad {effect} rule \"{text}\": {error:#}", place())
                }
                Err(error) => notices.push(format!(
                    "{}: the {effect} rule \"{text}\" is ignored: {error:#}",
                    place()
                )),
            }
        }
        Ok(rules)
    }

    fn places(&self) -> Result<Places> {
        let Self { workspace, settings, environment, locations, .. } = self;
        let project = &workspace.project;
        let mut additional = Vec::new();
        for layer in settings.layers.iter().filter(|layer| self.may_allow(layer)) {
            let folders = layer.get::<Vec<String>>(&["permissions", "additionalDirectories"])?;
            let resolve =
                |folder: &String| paths::resolve(folder, project, environment.get("HOME"));
            additional.extend(folders.iter().flatten().flat_map(resolve));
        }
        let others = locations.other_agents_home.iter();
        let skills =
            others.flat_map(|home| [".claude/skills", ".agents/skills"].map(|s| home.join(s)));
        let readable = skills.chain([locations.config.join("skills"), locations.saved_output()]);
        let guarded = (trust::SETTINGS_FILES.iter().map(|name| project.join(name)))
            .chain([locations.config.clone(), locations.state.clone()])
            .filter(|place| !project.starts_with(place))
            .chain([locations.config.join("settings.json")])
            .chain(trust::scripts(settings, workspace, environment));
        Ok(Places {
            project: project.clone(),
            additional,
            readable: real(readable),
            guarded: real(guarded),
        })
    }
}

fn real(places: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    places.flat_map(|place| paths::real(&place)).collect()
}

#[test]
fn the_schema_has_every_key() {
    use crate::settings::schema::assert_describes;
    assert_describes("/properties/permissions", KEYS);
}
