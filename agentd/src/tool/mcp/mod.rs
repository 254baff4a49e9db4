//! The tools of a run's MCP servers.

pub mod index;
mod remote;

use std::{collections::HashSet, sync::Arc, time::Duration};

use anyhow::{Context as _, Result};
use futures_util::future::join_all;

use super::{Context, Tool};
use crate::mcp::{about, declaration::Declarations};
use remote::RemoteTool;

const DEFAULT_CALL_TIMEOUT: Duration = Duration::from_secs(600);

/// What a run's servers add to it. Both are the same from one run to the next.
#[derive(Default)]
pub struct Offered {
    pub tools: Vec<Arc<dyn Tool>>,
    /// For the end of the system prompt.
    pub instructions: String,
}

/// Starts the servers that are not up, side by side. One that fails costs only its own tools.
pub async fn offered(context: &Context) -> Result<Offered> {
    let scope = &context.scope;
    let mut declared = Declarations::load(&scope.settings)?;
    declared.add_callers(&scope.options.mcp_servers);
    let Declarations { mut servers, mut notices } = declared;
    servers.retain(|_, declaration| !declaration.is_disabled());

    let (pool, client, project) = (&scope.shared.mcp, &scope.environment, &scope.workspace.project);
    let started: Vec<_> = servers
        .iter()
        .map(|(name, one)| pool.start(name, one, client, project, &mut notices))
        .collect();
    let offers = join_all(started.into_iter().map(|started| async {
        let (server, entry) = started?;
        anyhow::Ok((server.offer().await?, server, entry))
    }));
    let offers = context.cancel.run_until_cancelled(offers).await.context("cancelled")?;

    let mut offered = Offered::default();
    let mut taken = HashSet::new();
    for (name, offer) in servers.keys().zip(&offers) {
        let (offer, server, entry) = match offer {
            Ok(ready) => ready,
            Err(error) => {
                notices.push(about(name, format!("its tools are left out: {error:#}")));
                continue;
            }
        };
        notices.extend(offer.warnings.iter().map(|warning| about(name, warning)));
        let timeout = entry.timeout.map_or(DEFAULT_CALL_TIMEOUT, Duration::from_millis);
        for definition in &offer.tools {
            let tool = &definition.spec.name;
            if taken.insert(tool) {
                let (server, definition) = (server.clone(), definition.clone());
                offered.tools.push(Arc::new(RemoteTool { server, definition, timeout }));
            } else {
                notices.push(about(name, format!("another server has a {tool}; rename one")));
            }
        }
        if !offer.instructions.is_empty() {
            let says = &offer.instructions;
            offered.instructions +=
                &format!("\n\nThe MCP server \"{name}\" says of itself:\n{says}");
        }
    }
    notices.into_iter().try_for_each(|notice| context.session.notice(notice))?;
    Ok(offered)
}
