//! The `task` tool: the same loop, on a child session.

use anyhow::{Context as _, Result, anyhow, ensure};
use async_trait::async_trait;
use protocol::{Event, RunFinished, Source, UserMessage};
use serde::Deserialize;
use serde_json::json;

use super::{
    Agent, lifecycle,
    setup::{self, Equipment},
};
use crate::{
    conversation::ToolSpec,
    extensions::{Extension, GENERAL_AGENT},
    panics,
    provider::Model,
    session::Ticket,
    text,
    tool::{Call, Context, Output, Tool},
};

pub const TOOL: &str = "task";
const MAX_DEPTH: usize = 3;

/// Holds what the loop that offers it has, since a subagent gets that and no more.
pub(super) struct Task {
    pub parent: Equipment,
    /// `PROVIDER/MODEL`.
    pub model: String,
}

#[derive(Deserialize)]
struct Input {
    agent: Option<String>,
    prompt: String,
}

#[async_trait]
impl Tool for Task {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: TOOL.into(),
            description: "Hand a task to a listed agent. It sees only the prompt, and you only \
                          its final answer. Calls in one reply run in parallel."
                .into(),
            input_schema: json!({
                "type": "object",
                "properties": {"agent": {"type": "string"}, "prompt": {"type": "string"}},
                "required": ["agent", "prompt"],
            }),
        }
    }

    fn runs_side_by_side(&self) -> bool {
        true
    }

    async fn run(&self, call: &Call<'_>) -> Result<Output> {
        let Input { agent, prompt } = call.parse()?;
        // Files written for Claude Code teach this key, and the default agent has every tool.
        ensure!(
            agent.is_some() || call.input.get("subagent_type").is_none(),
            "bad input: name the agent in \"agent\", not in \"subagent_type\""
        );
        let (parent, name) = (call.context, agent.as_deref().unwrap_or(GENERAL_AGENT));
        let agents = &parent.scope.catalog.agents;
        let agent = agents.get(name).with_context(|| {
            let known = agents.iter().map(|agent| &*agent.name);
            format!("unknown agent \"{name}\"; {}", text::choices(name, known))
        })?;
        ensure!(!prompt.trim().is_empty(), "bad input: the prompt is empty");
        ensure!(
            self.parent.depth < MAX_DEPTH,
            "subagents nest {MAX_DEPTH} deep at most; do this task yourself"
        );

        let sessions = &parent.scope.shared.sessions;
        let session = sessions.create_child(&parent.session, call.id, &agent.name)?;
        let mut ticket = session.enqueue(parent.cancel.child_token(), false);
        let outcome = panics::contain(self.delegate(agent, prompt, parent, &mut ticket)).await;
        // The bill is the whole run's; the child's own share of it is in its log.
        let (turns, usage) = ticket.session.spent();
        let end =
            RunFinished { turns, usage, ..lifecycle::ending(&ticket, outcome, &self.parent.bill) };
        let answer = end.error.as_ref().map_or(Ok(Output::text(&end.result)), |error| {
            Err(anyhow!("the agent \"{}\" gave no answer: {error}", agent.name))
        });
        ticket.finish(end);
        answer
    }
}

impl Task {
    async fn delegate(
        &self,
        agent: &Extension,
        prompt: String,
        parent: &Context,
        ticket: &mut Ticket,
    ) -> Result<String> {
        let scope = &parent.scope;
        let model = self.model_for(agent, parent)?;
        let context = lifecycle::start(ticket, scope.clone(), Some(&model))?;
        // The top agent's lacks the key of every model that this run can use.
        let context = Context { environment: parent.environment.clone(), ..context };

        let mut equipment = Equipment { depth: self.parent.depth + 1, ..self.parent.clone() };
        equipment.tools.retain(|tool| agent.may_use(&tool.spec().name));
        equipment.may_delegate = agent.may_use(TOOL);
        context.take_up(agent)?;
        let child = Agent::assemble(context, model, &agent.body()?, Some(&agent.name), equipment)?;
        child.session().record(Event::UserMessage(UserMessage::new(Source::Prompt, prompt)))?;
        child.answer().await
    }

    /// The model that the agent names if it can be used, and else the parent's.
    fn model_for(&self, agent: &Extension, parent: &Context) -> Result<Model> {
        let scope = &parent.scope;
        match agent.model(&scope.model_aliases).map(|name| setup::model(scope, Some(name))) {
            Some(Ok(model)) => return Ok(model),
            Some(Err(error)) => {
                let (path, model) = (agent.path.display(), &self.model);
                parent.session.notice(format!("{path}: using {model} instead: {error:#}"))?;
            }
            None => {}
        }
        setup::model(scope, Some(&self.model))
    }
}
