//! A project's set-up as a whole: starting one, and saying what is in force.

mod grants;
mod init;
mod merged;
pub mod servers;
mod unsupported;

use std::sync::Arc;

use anyhow::Result;
use protocol::api::{self, Config, Configuration, HookInfo, RunOptions};

pub use grants::{granting, instructions};
pub use init::init;

use crate::{
    extensions::{Extension, Kind},
    hooks::Hook,
    scope::{Scope, Shared},
};

pub fn describe(shared: &Arc<Shared>, Config { cwd, env }: Config) -> Result<Configuration> {
    let scope = Scope::resolve(shared, &cwd, RunOptions { env, ..RunOptions::default() })?;
    // What would stop a run is an error here too.
    scope.models()?;
    let (catalog, instructions) = (&scope.catalog, instructions(&scope));
    let (settings, origins) = merged::merge(&scope.settings);
    Ok(Configuration {
        project: scope.workspace.project.clone(),
        settings,
        files: scope.settings.layers.iter().map(|layer| layer.path.clone()).collect(),
        origins,
        skills: catalog.skills.iter().map(extension).collect(),
        commands: catalog.commands.iter().map(extension).collect(),
        agents: catalog.agents.iter().map(extension).collect(),
        mode: scope.mode,
        mcp_servers: servers::declared(&scope.settings)?,
        hooks: scope.hooks.all.iter().map(hook).collect(),
        unsupported: unsupported::list(&scope, &instructions.passed_over),
        instructions: instructions.files.into_iter().map(|(path, _)| path).collect(),
        notices: scope.notices().chain(instructions.notices).collect(),
    })
}

fn extension(extension: &Extension) -> api::Extension {
    let definition = &extension.definition;
    let is_agent = extension.kind == Kind::Agent;
    api::Extension {
        name: extension.name.clone(),
        description: definition.description.clone(),
        path: extension.path.clone(),
        argument_hint: definition.argument_hint.clone(),
        tools: definition.tools.clone().filter(|_| is_agent),
        allowed_tools: if is_agent { Vec::new() } else { definition.allowed_tools.clone() },
        user_invocable: definition.user_invocable && !is_agent,
        model_invocable: extension.model_invocable,
    }
}

fn hook(hook: &Hook) -> HookInfo {
    HookInfo {
        event: hook.event.to_string(),
        matcher: hook.matcher.text.clone(),
        command: merged::masked(&hook.command),
        path: hook.layer.path.clone(),
    }
}
