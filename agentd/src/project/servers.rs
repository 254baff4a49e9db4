//! Listing, adding and removing MCP servers.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures_util::future::join_all;
use jsonc_parser::cst::CstInputValue;
use protocol::{
    ErrorCode,
    api::{
        AddServer, Edited, Health, ListServers, RemoveServer, RunOptions, ServerInfo, ServerStatus,
        Servers, SettingsScope,
    },
};
use serde_json::Value;

use crate::{
    mcp::{
        declaration::{Declaration, Declarations, Entry, KEY, Source, sources},
        definition::{Offer, plain},
        launch::Resolver,
    },
    scope::{Scope, Shared},
    settings::{self, Level, Settings},
    trust,
    workspace::Workspace,
};

pub async fn list(shared: &Arc<Shared>, request: ListServers) -> Result<Servers> {
    let options = RunOptions { env: request.env, umask: request.umask, ..RunOptions::default() };
    let scope = Scope::resolve(shared, &request.cwd, options)?;
    let Scope { workspace, settings, environment, .. } = &scope;
    let Declarations { servers, mut notices } = Declarations::load(settings)?;
    // Even the user's own servers run in the project, and may load code from it.
    let distrust = trust::require(workspace, settings, &scope.locations).err();
    let checks = servers.iter().map(|(name, declaration)| {
        let (server, tools) = (info(name, declaration), Vec::new());
        let health = if declaration.is_disabled() { Health::Disabled } else { Health::Untrusted };
        let started = (health != Health::Disabled && distrust.is_none()).then(|| {
            shared.mcp.start(name, declaration, environment, &workspace.project, &mut notices)
        });
        async move {
            let mut status = ServerStatus { server, health, tools, problems: Vec::new() };
            if let Some(started) = started {
                fill_in(&mut status, async { started?.0.check().await }.await);
            }
            status
        }
    });
    let statuses = join_all(checks.collect::<Vec<_>>()).await;
    notices.extend(distrust.filter(|_| !servers.is_empty()).map(|error| format!("{error:#}")));
    Ok(Servers { servers: statuses, notices })
}

fn fill_in(status: &mut ServerStatus, checked: Result<Arc<Offer>>) {
    match checked {
        Ok(offer) => {
            (status.health, status.problems) = (Health::Ready, offer.warnings.clone());
            status.tools = offer.tools.iter().map(|tool| tool.spec.name.clone()).collect();
        }
        Err(error) => {
            (status.health, status.problems) = (Health::Failed, vec![format!("{error:#}")])
        }
    }
}

/// What is declared, without starting anything.
pub fn declared(settings: &Settings) -> Result<Vec<ServerInfo>> {
    let Declarations { servers, .. } = Declarations::load(settings)?;
    Ok(servers.iter().map(|(name, declaration)| info(name, declaration)).collect())
}

/// Arguments, and a URL's user, path and query, are where people put keys.
fn info(name: &str, declaration: &Declaration) -> ServerInfo {
    let target = match &declaration.entry {
        Ok(Entry { command: Some(command), .. }) => {
            command.split_whitespace().next().unwrap_or_default().to_owned()
        }
        Ok(Entry { url: Some(url), .. }) => {
            let (scheme, rest) = url.split_at(url.find("://").map_or(0, |place| place + 3));
            let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
            format!("{scheme}{}", authority.rsplit('@').next().unwrap_or_default())
        }
        _ => String::new(),
    };
    ServerInfo { name: name.to_owned(), target, path: declaration.path.clone().unwrap_or_default() }
}

pub fn add(shared: &Shared, request: AddServer) -> Result<Edited> {
    let AddServer { cwd, name, server, scope, env } = request;
    let locations = shared.locations.for_caller(env.as_ref());
    let workspace = Workspace::open(&cwd, &locations)?;
    check(&workspace, &name, &server).map_err(|error| {
        ErrorCode::InvalidParams.error(format!("cannot add \"{name}\": {error}"))
    })?;
    let path = match scope.unwrap_or(SettingsScope::Local) {
        SettingsScope::Local => {
            settings::keep_local_out_of_git(&workspace.project.join(".agent"))?;
            workspace.project.join(".agent/settings.local.json")
        }
        SettingsScope::Project => workspace.project.join(".agent/settings.json"),
        SettingsScope::User => locations.config.join("settings.json"),
    };
    trust::edit_settings(&workspace, &locations, &path, |settings| {
        let servers = settings.object_value_or_set(KEY);
        let file = path.display();
        ensure!(
            servers.get(&name).is_none(),
            "{file} has a server {name}; `agent mcp remove {name}` first"
        );
        servers.append(&name, syntax(server));
        Ok(())
    })?;
    Ok(Edited { path })
}

fn check(workspace: &Workspace, name: &str, server: &Value) -> Result<()> {
    ensure!(
        !name.is_empty() && plain(name) == name && !name.contains("__"),
        "a name is made of letters, digits, - and single _"
    );
    let entry = Entry::parse(server)?;
    // A variable may stand for any part of a URL, and has its value only in a run.
    if entry.url.as_ref().is_none_or(|url| !url.contains("${")) {
        Resolver::new(&Default::default(), &workspace.project, true).launch(name, &entry)?;
    }
    Ok(())
}

fn syntax(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(syntax).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.into_iter().map(|(key, one)| (key, syntax(one))).collect())
        }
    }
}

pub fn remove(shared: &Shared, request: RemoveServer) -> Result<Edited> {
    let RemoveServer { cwd, name, scope, env } = request;
    let locations = shared.locations.for_caller(env.as_ref());
    let workspace = Workspace::open(&cwd, &locations)?;
    let settings = Settings::load(&workspace, &locations)?;
    let level = scope.map(|scope| match scope {
        SettingsScope::Local => Level::Local,
        SettingsScope::Project => Level::Project,
        SettingsScope::User => Level::User,
    });
    let sources = sources(&settings);
    let has_it = |(layer, keys): &&Source| {
        level.is_none_or(|level| layer.level == level)
            && layer.at(keys).is_some_and(|servers| servers.get(&name).is_some())
    };
    let (layer, keys) = sources.iter().rfind(has_it).ok_or_else(|| {
        let problem = format!("there is no MCP server \"{name}\" to remove; see `agent mcp list`");
        ErrorCode::NotFound.error(problem)
    })?;
    trust::edit_settings(&workspace, &locations, &layer.path, |settings| {
        let servers =
            keys.iter().try_fold(settings.clone(), |object, key| object.object_value(key));
        let entry = servers.and_then(|servers| servers.get(&name));
        entry.map(|entry| entry.remove()).context("the file has just changed; try again")
    })?;
    shared.mcp.retire(&workspace.project, &name);
    Ok(Edited { path: layer.path.clone() })
}
