//! From a model's name, or the lack of one, to a [`Model`].

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use protocol::ErrorCode;

use super::{
    Model, Provider,
    catalog::{self, KnownModel},
    command::CommandProvider,
    config::{self, Config},
    kind::Kind,
    prices::Prices,
    remote::{Endpoint, Remote},
};
use crate::{http::Clients, process::Environment, settings::Settings, workspace::Workspace};

const COMMAND_VARIABLE: &str = "AGENT_MODEL_CMD";

const NO_MODEL: &str = "no model is set up. The shortest ways to get one:
  export ANTHROPIC_API_KEY=...      (or OPENAI_API_KEY, or OPENROUTER_API_KEY)
  agent --model ollama/MODEL ...    (a model that Ollama serves on this machine)
  export AGENT_MODEL_CMD=...        (any program that speaks the command protocol)";

pub struct Registry<'a> {
    pub(super) providers: BTreeMap<String, Config>,
    pub(super) default: Option<String>,
    workspace: &'a Workspace,
    environment: &'a Environment,
    clients: &'a Clients,
}

impl<'a> Registry<'a> {
    pub fn new(
        settings: &Settings,
        workspace: &'a Workspace,
        environment: &'a Environment,
        clients: &'a Clients,
    ) -> Result<Self> {
        let mut providers = config::providers(settings)?;
        let mut default = settings.scalar("model")?;
        if let Some(command) = environment.get(COMMAND_VARIABLE) {
            let config = providers.entry(COMMAND_VARIABLE.to_owned()).or_default();
            (config.kind, config.command) = (Some(Kind::Command), Some(command.to_owned()));
            config.command_origin = None;
            default = Some(format!("{COMMAND_VARIABLE}/default"));
        }
        let default = default.or_else(|| {
            let key_of = |name| environment.get(providers.get(name)?.api_key_env.as_ref()?);
            let found = catalog::DEFAULTS.iter().find(|(name, _)| key_of(*name).is_some());
            found.map(|(provider, model)| format!("{provider}/{model}"))
        });
        Ok(Self { providers, default, workspace, environment, clients })
    }

    /// The model called `name`, or the default one.
    pub fn model(&self, name: Option<&str>) -> Result<Model> {
        let name = name.or(self.default.as_deref());
        let name = name.ok_or_else(|| ErrorCode::NoModel.error(NO_MODEL))?;
        let declared = || self.providers.keys().map(|name| &**name).collect::<Vec<_>>().join(", ");
        let Some((provider, model)) = name.split_once('/').filter(|(_, model)| !model.is_empty())
        else {
            bail!("the model \"{name}\" is not PROVIDER/MODEL; the providers are {}", declared());
        };
        let config = self.providers.get(provider).with_context(|| {
            format!(
                "the provider \"{provider}\" is not declared; use one of {}, or add it under \
                 \"providers\" in .agent/settings.json",
                declared()
            )
        })?;
        let provider: Box<dyn Provider> = match self.access(provider, config)? {
            Access::Command(command) => {
                let origin = config.command_origin.as_ref();
                let folder = origin.map(|layer| layer.folder_for_programs(self.workspace));
                let folder = folder.unwrap_or(&self.workspace.cwd);
                Box::new(CommandProvider::new(provider, model, command, folder, self.environment))
            }
            Access::Remote(endpoint) => Box::new(Remote::new(provider, model, config, *endpoint)),
        };
        let (context_window, prices) = window_and_prices(config, model);
        let key_variable = config.api_key_env.clone();
        Ok(Model { name: name.to_owned(), context_window, key_variable, prices, provider })
    }

    /// How the provider `name` is reached, or what it lacks.
    pub(super) fn access<'c>(&self, name: &str, config: &'c Config) -> Result<Access<'c>> {
        let missing = |key| format!("the provider \"{name}\" needs \"{key}\" in its settings");
        match config.kind.with_context(|| missing("type"))? {
            Kind::Command => {
                config.command.as_deref().map(Access::Command).with_context(|| missing("command"))
            }
            Kind::Remote(wire) => Endpoint::new(wire, config, self.environment, self.clients)
                .map(|endpoint| Access::Remote(Box::new(endpoint)))
                .with_context(|| format!("cannot use the provider \"{name}\"")),
        }
    }
}

pub(super) enum Access<'a> {
    Command(&'a str),
    Remote(Box<Endpoint>),
}

/// What the settings say, or else the catalog. A command can stand for any model, whatever its name.
pub(super) fn window_and_prices(config: &Config, model: &str) -> (Option<u64>, Option<Prices>) {
    let known: Option<&KnownModel> =
        if matches!(config.kind, Some(Kind::Command)) { None } else { catalog::find(model) };
    let window = config.context_window.map(u64::from).or(known.map(|known| known.context_window));
    (window, config.prices(known.map(|known| known.prices)))
}
