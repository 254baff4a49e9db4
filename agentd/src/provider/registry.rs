//! From a model's name, or the lack of one, to a [`Model`].

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use protocol::ErrorCode;

use super::{
    Model,
    command::CommandProvider,
    config::{self, Config, Kind},
};
use crate::{process::Environment, settings::Settings, workspace::Workspace};

const COMMAND_VARIABLE: &str = "AGENT_MODEL_CMD";

const NO_MODEL: &str = "no model is set up. The shortest ways to get one:
  export ANTHROPIC_API_KEY=...      (or OPENAI_API_KEY, or OPENROUTER_API_KEY)
  agent --model ollama/MODEL ...    (a model that Ollama serves on this machine)
  export AGENT_MODEL_CMD=...        (any program that speaks the command protocol)";

pub struct Registry<'a> {
    providers: BTreeMap<String, Config>,
    default: Option<String>,
    workspace: &'a Workspace,
    environment: &'a Environment,
}

impl<'a> Registry<'a> {
    pub fn new(
        settings: &Settings,
        workspace: &'a Workspace,
        environment: &'a Environment,
    ) -> Result<Self> {
        let mut providers = config::providers(settings)?;
        let mut default = settings.scalar("model")?;
        if let Some(command) = environment.get(COMMAND_VARIABLE) {
            let command = Some(command.to_owned());
            let config = Config { kind: Some(Kind::Command), command, ..Config::default() };
            providers.insert(COMMAND_VARIABLE.to_owned(), config);
            default = Some(format!("{COMMAND_VARIABLE}/default"));
        }
        Ok(Self { providers, default, workspace, environment })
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
        let missing = |key| format!("the provider \"{provider}\" needs \"{key}\" in its settings");
        let provider = match config.kind.with_context(|| missing("type"))? {
            Kind::Command => CommandProvider {
                command: config.command.clone().with_context(|| missing("command"))?,
                folder: (config.command_origin.as_ref())
                    .map_or(&*self.workspace.cwd, |layer| layer.folder_for_programs(self.workspace))
                    .to_owned(),
                environment: self.environment.clone(),
                model: model.to_owned(),
                encoded: Default::default(),
            },
            kind => bail!("providers of type {kind:?} are not supported"),
        };
        Ok(Model {
            name: name.to_owned(),
            context_window: config.context_window,
            key_variable: config.api_key_env.clone(),
            prices: config.prices,
            provider: Box::new(provider),
        })
    }
}
