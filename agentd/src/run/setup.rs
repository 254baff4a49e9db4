//! Assembling an agent: the one place that knows which features a loop is given.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use anyhow::{Result, ensure};

use super::{
    Agent,
    bill::Bill,
    subagent::{self, Task},
    system,
};
use crate::{
    pipeline::Pipeline,
    project,
    provider::{Model, Preamble},
    scope::Scope,
    tool::{self, Context, Tool, mcp},
};

/// What a loop is given, and hands down to its subagents.
#[derive(Clone)]
pub(super) struct Equipment {
    /// All but `task`, which is made anew for each loop.
    pub tools: Vec<Arc<dyn Tool>>,
    pub may_delegate: bool,
    /// How many loops there are above this one.
    pub depth: usize,
    pub instructions: Arc<[(PathBuf, String)]>,
    /// The instructions of the MCP servers.
    pub servers_say: Arc<str>,
    pub bill: Arc<Bill>,
}

/// The tools that a run has whatever its settings say.
pub fn tool_names() -> Vec<String> {
    tool::built_in().iter().map(|tool| tool.spec().name).chain([subagent::TOOL.into()]).collect()
}

/// The model called `name`, or the default one.
pub fn model(scope: &Scope, name: Option<&str>) -> Result<Model> {
    let model = scope.models()?.model(name)?;
    ensure!(
        scope.options.max_cost.is_none() || model.has_prices(),
        "--max-cost needs the price of {}; set \"prices\" for its provider in the settings",
        model.name
    );
    Ok(model)
}

impl Agent {
    /// The agent that the user talks to.
    pub(super) async fn top(mut context: Context, model: Model, bill: Arc<Bill>) -> Result<Self> {
        let scope = context.scope.clone();
        let instructions = project::instructions(&scope);
        for notice in scope.notices().chain(instructions.notices) {
            context.session.notice(notice)?;
        }
        hide_keys_of_subagents(&mut context);
        let mut tools = tool::built_in();
        let servers = mcp::offered(&context).await?;
        tools.extend(servers.tools);
        let (instructions, servers_say) = (instructions.files.into(), servers.instructions.into());
        let equipment =
            Equipment { tools, may_delegate: true, depth: 0, instructions, servers_say, bill };
        Self::assemble(context, model, system::ENGINEER, None, equipment)
    }

    pub(super) fn assemble(
        context: Context,
        model: Model,
        role: &str,
        subagent: Option<&str>,
        equipment: Equipment,
    ) -> Result<Self> {
        let Equipment { mut tools, instructions, servers_say, bill, .. } = equipment.clone();
        if equipment.may_delegate {
            tools.push(Arc::new(Task { parent: equipment, model: model.name.clone() }));
        }
        let uses_servers = tools.iter().any(|tool| tool.server_share().is_some());
        let tools = mcp::index::fold(tools, model.context_window);
        let pipeline = Pipeline::new(context, tools, subagent.map(str::to_owned));
        let mut system = system::prompt(role, &instructions, &pipeline);
        system.extend(uses_servers.then_some(&*servers_say));
        let preamble = Arc::new(Preamble {
            session_id: pipeline.context.session.id().to_owned(),
            system,
            tools: pipeline.specs.clone(),
            effort: pipeline.context.scope.options.effort.clone(),
        });
        let agent = Self { model, preamble, pipeline, bill, sent_back: Default::default() };
        agent.note_prefix()?;
        Ok(agent)
    }
}

/// An agent may name a model of another provider, whose key is then in use too.
fn hide_keys_of_subagents(context: &mut Context) {
    let scope = &context.scope;
    let names = scope.catalog.agents.iter().filter_map(|agent| agent.model(&scope.model_aliases));
    for name in names.collect::<BTreeSet<_>>() {
        if let Ok(Model { key_variable: Some(key), .. }) = model(scope, Some(name)) {
            Arc::make_mut(&mut context.environment).variables.remove(&key);
        }
    }
}
