//! The `hooks` key of the settings. A hook that cannot be understood stops the run, since it may
//! be a guard.

use std::{path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use parking_lot::Mutex;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value, json};
use strum::{VariantArray, VariantNames};

use super::{Event, Form, Hook, Matcher};
use crate::settings::{Dialect, Layer, Level, Settings};

const EVENT_NAMES: &[&str] = <Event as VariantNames>::VARIANTS;
const FLAT_TIMEOUT_SECONDS: f64 = 60.0;
const NESTED_TIMEOUT_SECONDS: f64 = 600.0;

#[derive(Default)]
pub struct Hooks {
    /// In the order in which they run.
    pub all: Vec<Hook>,
    /// Those that skills, commands and agents have brought along so far.
    pub(super) adopted: Mutex<Vec<Hook>>,
    pub notices: Vec<String>,
    /// What Claude Code would act on, and this product does not.
    pub unsupported: Vec<String>,
}

/// A hook in the flat form.
#[derive(Deserialize)]
struct FlatHook {
    /// A glob on the tool's name. Default: every tool.
    matcher: Option<String>,
    /// Run with `sh -c`, with one JSON object on stdin.
    command: String,
    /// Seconds. Default: 60.
    timeout: Option<f64>,
}

/// Hooks in Claude Code's form, which speak its dialect.
#[derive(Deserialize)]
struct NestedHooks {
    /// Tool names such as `Edit|Write`, or a regular expression.
    matcher: Option<String>,
    hooks: Vec<Handler>,
}

#[derive(Deserialize)]
struct Handler {
    /// Only `command` is supported.
    #[serde(rename = "type")]
    kind: Option<String>,
    command: Option<String>,
    /// Run `command` with these arguments and no shell.
    args: Option<Vec<String>>,
    /// Seconds. Default: 600.
    timeout: Option<f64>,
    /// A permission rule that the call must match, such as `Bash(git push *)`.
    #[serde(rename = "if")]
    condition: Option<String>,
    /// Do not wait for it.
    #[serde(default, rename = "async")]
    is_async: bool,
}

/// Claude Code's other types of hook.
const OTHER_TYPES: &[&str] = &["agent", "http", "mcp_tool", "prompt"];
const FLAT_KEYS: &[&str] = &["matcher", "command", "timeout", "type", "description"];
const GROUP_KEYS: &[&str] = &["matcher", "hooks", "description"];
const HANDLER_KEYS: &[&str] =
    &["type", "command", "args", "timeout", "if", "async", "description", "statusMessage"];

impl Hooks {
    pub fn load(settings: &Settings) -> Result<Self> {
        let mut hooks = Self::default();
        for layer in &settings.layers {
            if layer.dialect == Dialect::Claude && is_disabled(layer, settings)? {
                continue;
            }
            hooks.add_layer(layer)?;
        }
        Ok(hooks)
    }

    /// Adds the `hooks` in the front matter of `file` for the rest of the run, for every loop or
    /// only those of `agent`. Returns notices for the user.
    pub fn adopt(
        &self,
        file: &Path,
        level: Level,
        hooks: &Value,
        agent: Option<&str>,
    ) -> Result<Vec<String>> {
        let text = json!({"hooks": hooks}).to_string();
        let mut new = Self::default();
        new.add_layer(&Arc::new(Layer::parse(file.to_owned(), level, Dialect::Claude, text)?))?;
        let mut adopted = self.adopted.lock();
        adopted.retain(|hook| hook.layer.path != file);
        adopted.extend(new.all.into_iter().map(|hook| Hook {
            event: if agent.is_some() && hook.event == Event::Stop {
                Event::SubagentStop
            } else {
                hook.event
            },
            agent: agent.map(str::to_owned),
            ..hook
        }));
        Ok(new.unsupported)
    }

    fn add_layer(&mut self, layer: &Arc<Layer>) -> Result<()> {
        let events: Map<String, Value> = layer.get(&["hooks"])?.unwrap_or_default();
        if events.is_empty() {
            return Ok(());
        }
        for (&name, &event) in EVENT_NAMES.iter().zip(<Event as VariantArray>::VARIANTS) {
            let entries: Vec<IgnoredAny> = layer.get(&["hooks", name])?.unwrap_or_default();
            for index in 0..entries.len() {
                self.add_entry(layer, event, &["hooks", name, &index.to_string()])?;
            }
        }

        match layer.dialect {
            Dialect::Own => self.notices.extend(layer.unknown_keys(&["hooks"], EVENT_NAMES)),
            Dialect::Claude => {
                for name in events.keys().filter(|name| !EVENT_NAMES.contains(&name.as_str())) {
                    self.lacks(layer, &["hooks", name], &format!("the hook event {name}"));
                }
            }
        }
        Ok(())
    }

    fn add_entry(&mut self, layer: &Arc<Layer>, event: Event, keys: &[&str]) -> Result<()> {
        if layer.at(&[keys, &["hooks"]].concat()).is_some() {
            return self.add_group(layer, event, keys);
        }
        let Some(FlatHook { matcher, command, timeout }) = layer.get(keys)? else { return Ok(()) };
        self.check_keys(layer, keys, FLAT_KEYS);
        // In Claude Code's file a hook expects Claude Code's names, however it is laid out.
        let (form, matcher) = match layer.dialect {
            Dialect::Own => (Form::Flat, Matcher::flat(matcher)),
            Dialect::Claude => (Form::Nested, Matcher::nested(matcher)),
        };
        self.all.push(Hook {
            event,
            command,
            layer: layer.clone(),
            matcher: matcher.map_err(|error| wrong(layer, keys, "matcher", error))?,
            form,
            arguments: None,
            condition: None,
            timeout: duration(layer, keys, timeout.unwrap_or(FLAT_TIMEOUT_SECONDS))?,
            is_async: false,
            agent: None,
        });
        Ok(())
    }

    fn add_group(&mut self, layer: &Arc<Layer>, event: Event, keys: &[&str]) -> Result<()> {
        let NestedHooks { matcher, hooks } = layer.get(keys)?.context("a group was found here")?;
        let matcher = Matcher::nested(matcher).map_err(|e| wrong(layer, keys, "matcher", e))?;
        self.check_keys(layer, keys, GROUP_KEYS);
        if event == Event::SessionStart && !["startup", "resume"].iter().any(|s| matcher.matches(s))
        {
            self.lacks(layer, keys, "a SessionStart hook for anything but startup and resume");
        }
        for (index, handler) in hooks.into_iter().enumerate() {
            let index = index.to_string();
            let keys = &[keys, &["hooks", &index]].concat();
            let kind = handler.kind.map(|kind| kind.trim().to_lowercase());
            if let Some(kind) = kind.filter(|kind| kind != "command") {
                if !OTHER_TYPES.contains(&&*kind) {
                    return Err(wrong(layer, keys, "type", "it must be \"command\""));
                }
                self.lacks(layer, keys, &format!("a {event} hook of type {kind}"));
                if event == Event::PreToolUse {
                    // The user may be counting on it as a guard.
                    self.notices.extend(self.unsupported.last().cloned());
                }
                continue;
            }
            let command =
                handler.command.ok_or_else(|| wrong(layer, keys, "command", "missing"))?;
            self.check_keys(layer, keys, HANDLER_KEYS);
            if command.contains("CLAUDE_ENV_FILE") {
                self.lacks(layer, keys, "$CLAUDE_ENV_FILE");
            }
            self.all.push(Hook {
                event,
                command,
                layer: layer.clone(),
                matcher: matcher.clone(),
                form: Form::Nested,
                arguments: handler.args,
                condition: handler.condition,
                timeout: duration(layer, keys, handler.timeout.unwrap_or(NESTED_TIMEOUT_SECONDS))?,
                is_async: handler.is_async,
                agent: None,
            });
        }
        Ok(())
    }

    fn check_keys(&mut self, layer: &Layer, keys: &[&str], known: &[&str]) {
        let list = match layer.dialect {
            Dialect::Own => &mut self.notices,
            Dialect::Claude => &mut self.unsupported,
        };
        list.extend(layer.unknown_keys(keys, known));
    }

    fn lacks(&mut self, layer: &Layer, keys: &[&str], what: &str) {
        self.unsupported.push(format!("{}: {what} is not supported", layer.place(keys)));
    }
}

/// Claude Code's `disableAllHooks`, except that a project cannot turn off the user's own guards.
fn is_disabled(layer: &Layer, settings: &Settings) -> Result<bool> {
    let has_say = |other: &&Arc<Layer>| {
        other.dialect == Dialect::Claude
            && (layer.level > Level::User || other.level == Level::User)
    };
    let mut layers = settings.layers.iter().rev().filter(has_say);
    let found = layers.find_map(|other| other.get(&["disableAllHooks"]).transpose());
    found.unwrap_or(Ok(false))
}

fn duration(layer: &Layer, keys: &[&str], seconds: f64) -> Result<Duration> {
    let duration = Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
    duration.ok_or_else(|| wrong(layer, keys, "timeout", "give a positive number of seconds"))
}

fn wrong(layer: &Layer, keys: &[&str], key: &str, problem: impl ToString) -> anyhow::Error {
    let keys = [keys, &[key]].concat();
    anyhow!("{}: \"{}\": {}", layer.place(&keys), keys.join("."), problem.to_string())
}

#[test]
fn the_schema_has_every_key() {
    use crate::settings::schema::assert_describes;
    assert_describes("/properties/hooks", EVENT_NAMES);
    assert_describes("/$defs/hook", FLAT_KEYS);
    assert_describes("/$defs/nested_hooks", GROUP_KEYS);
    assert_describes("/$defs/nested_hook", HANDLER_KEYS);
}
