//! Assembling an agent: the one place that knows which features a loop is given.

use std::sync::Arc;

use anyhow::{Result, ensure};
use protocol::{Event, Image, Source, UserMessage};

use super::{Agent, bill::Bill, system};
use crate::{
    pipeline::Pipeline,
    provider::{self, Model},
    scope::Scope,
    tool::{self, Context},
};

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
    pub(super) async fn top(context: Context, model: Model, bill: Arc<Bill>) -> Result<Self> {
        let settings = &context.scope.settings;
        for notice in settings.notices().into_iter().chain(provider::notices(settings)) {
            context.session.notice(notice)?;
        }
        context
            .scope
            .permissions
            .notices
            .iter()
            .try_for_each(|text| context.session.notice(text))?;
        let system = system::prompt(system::ENGINEER, &context.scope, &context.session);
        let agent =
            Self { model, system, pipeline: Pipeline::new(context, tool::built_in()), bill };
        agent.note_prefix()?;
        Ok(agent)
    }

    /// Adds the user's prompt to the conversation.
    pub(super) async fn submit(&self, text: String, images: Vec<Image>) -> Result<()> {
        let message = UserMessage { images, ..UserMessage::new(Source::Prompt, text) };
        self.session().record(Event::UserMessage(message)).map(drop)
    }
}
