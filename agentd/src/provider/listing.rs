//! Which models can be used.

use std::collections::HashSet;

use futures_util::future::join_all;
use protocol::api::{ModelInfo, Models, ProviderInfo};

use super::{
    Registry, catalog,
    config::Config,
    registry::{Access, window_and_prices},
};
use crate::text;

impl Registry<'_> {
    /// `chosen` stands in for the default model. Only with `probe` is any server asked.
    pub async fn list(&self, chosen: Option<&str>, probe: bool) -> Models {
        let default = chosen.or(self.default.as_deref());
        let each = self.providers.iter().map(|(name, config)| {
            let default = default.and_then(|model| model.strip_prefix(name)?.strip_prefix('/'));
            self.list_one(name, config, default, probe)
        });
        let (providers, models): (_, Vec<_>) = join_all(each).await.into_iter().unzip();
        Models {
            default: default.map(str::to_owned),
            problem: self.model(default).err().map(|error| format!("{error:#}")),
            models: models.concat(),
            providers,
        }
    }

    async fn list_one(
        &self,
        name: &str,
        config: &Config,
        default: Option<&str>,
        probe: bool,
    ) -> (ProviderInfo, Vec<ModelInfo>) {
        let mut ids: Vec<String> = default.into_iter().map(str::to_owned).collect();
        let problem = match self.access(name, config) {
            Ok(Access::Command(_)) => {
                ids = vec![default.unwrap_or("default").to_owned()];
                None
            }
            Ok(Access::Remote(endpoint)) => {
                let served = if probe { endpoint.models().await } else { Ok(Vec::new()) };
                match served {
                    Ok(served) if !served.is_empty() => {
                        ids.extend(served);
                        None
                    }
                    unlisted => {
                        ids.extend(known_ids(name).map(str::to_owned));
                        unlisted.err().map(|failure| format!("cannot list its models: {failure}"))
                    }
                }
            }
            Err(error) => {
                ids.clear();
                Some(error.root_cause().to_string())
            }
        };
        let mut seen = HashSet::new();
        let models = ids.iter().filter(|id| seen.insert(*id)).map(|id| {
            let (context_window, prices) = window_and_prices(config, id);
            ModelInfo {
                name: format!("{name}/{id}"),
                context_window,
                input_price: prices.map(|prices| prices.input),
                output_price: prices.map(|prices| prices.output),
            }
        });
        let api_key_env = config
            .api_key_env
            .clone()
            .filter(|name| problem.is_none() || text::is_variable_name(name));
        (ProviderInfo { name: name.to_owned(), api_key_env, problem }, models.collect())
    }
}

fn known_ids(provider: &str) -> impl Iterator<Item = &'static str> {
    let known = catalog::MODELS.iter().map(|known| (known.provider, known.id));
    let all = catalog::DEFAULTS.into_iter().chain(known);
    all.filter(move |(name, _)| *name == provider).map(|(_, id)| id)
}
