//! A run from its place in the queue to its last event, which it gets whatever happens.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use protocol::{
    Event, Image, RunFinished, RunStarted, Source, Status, UserMessage, api::RunOptions,
};
use serde_json::json;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{Agent, bill::Bill, command, compaction::Keep, setup};
use crate::{
    images, panics,
    permission::UNSANDBOXED,
    provider::Model,
    scope::{Scope, Shared},
    session::{Session, Ticket},
    tool::{Call, Context, Tool, bash::Bash},
};

pub enum Work {
    Prompt { text: String, images: Vec<Image> },
    Shell { command: String },
    Compact { focus: Option<String> },
}

pub struct Run {
    work: Work,
    scope: Scope,
    /// `None` for a shell command.
    model: Option<Model>,
}

impl Run {
    /// Reads the settings and finds the model, so that a run that cannot start is refused.
    pub fn prepare(
        shared: &Arc<Shared>,
        session: &Session,
        work: Work,
        options: RunOptions,
    ) -> Result<Self> {
        let scope = Scope::resolve(shared, &session.record.cwd, options)?;
        if let Work::Prompt { text, .. } = &work {
            command::find(&scope.catalog, text)?;
        }
        let model = match work {
            Work::Shell { .. } => None,
            _ => {
                scope.require_trust()?;
                Some(setup::model(&scope, scope.options.model.as_deref())?)
            }
        };
        Ok(Self { work, scope, model })
    }

    /// `slots` bounds the runs that go at once. `stopping` tells a shutdown from a cancel.
    pub async fn execute(
        self,
        mut ticket: Ticket,
        slots: &Semaphore,
        stopping: &CancellationToken,
    ) {
        let bill = Arc::new(Bill::new(&self.scope.options));
        let cancel = ticket.cancel.clone();
        let outcome = panics::contain(async {
            let was_queued = ticket.is_queued();
            let wait = async {
                ticket.turn().await;
                slots.acquire().await
            };
            let _slot =
                cancel.run_until_cancelled(wait).await.ok_or_else(|| anyhow!("cancelled"))?;
            let run = if was_queued { self.refreshed(&ticket.session)? } else { self };
            run.perform(&mut ticket, &bill).await
        });
        let outcome = outcome.await;
        let mut end = ending(&ticket, outcome, &bill);
        if end.status == Status::Cancelled && stopping.is_cancelled() {
            end.status = Status::Interrupted;
            end.error = Some("the run was interrupted: the daemon was stopped".into());
        }
        ticket.finish(end);
    }

    /// The run before this one may have changed the settings.
    fn refreshed(self, session: &Session) -> Result<Self> {
        let Scope { shared, environment, options, .. } = self.scope;
        let options = RunOptions { env: Some(environment.variables), ..options };
        Self::prepare(&shared, session, self.work, options)
    }

    async fn perform(self, ticket: &mut Ticket, bill: &Arc<Bill>) -> Result<String> {
        let context = start(ticket, Arc::new(self.scope), self.model.as_ref())?;
        let agent = |context| {
            let model = self.model.expect("only a shell command has no model");
            Agent::top(context, model, bill.clone())
        };
        match self.work {
            Work::Prompt { text, images } => {
                let images = images::admit_all(images).await?;
                let agent = agent(context).await?;
                agent.submit(text, images).await?;
                agent.answer().await
            }
            Work::Compact { focus } => {
                let agent = agent(context).await?;
                let compacted = agent.compact(Keep::Nothing, focus.as_deref()).await?;
                ensure!(compacted, "there is nothing to summarise yet");
                Ok(String::new())
            }
            Work::Shell { command } => shell(&context, &command, &ticket.run_id).await,
        }
    }
}

/// Records the start of a run, and returns what its tools work with.
pub(super) fn start(
    ticket: &mut Ticket,
    scope: Arc<Scope>,
    model: Option<&Model>,
) -> Result<Context> {
    ticket.start(RunStarted {
        session_id: ticket.session.id().to_owned(),
        run_id: ticket.run_id.clone(),
        mode: scope.mode,
        model: model.map(|model| model.name.clone()),
        context_window: model.and_then(|model| model.context_window),
    })?;
    let mut environment = scope.environment.clone();
    if let Some(key) = model.and_then(|model| model.key_variable.as_ref()) {
        environment.variables.remove(key);
    }
    let (session, cancel) = (ticket.session.clone(), ticket.cancel.clone());
    Ok(Context { session, scope, environment: Arc::new(environment), cancel })
}

pub(super) fn ending(ticket: &Ticket, outcome: Result<String>, bill: &Bill) -> RunFinished {
    let (status, result, error) = match outcome {
        Ok(answer) => (Status::Done, answer, None),
        Err(_) if ticket.cancel.is_cancelled() => {
            (Status::Cancelled, String::new(), Some("the run was cancelled".into()))
        }
        Err(error) => (Status::Error, String::new(), Some(format!("{error:#}").trim_end().into())),
    };
    let (turns, usage) = bill.totals();
    tracing::info!(session = ticket.session.id(), run = ticket.run_id, ?status, turns, "run ended");
    RunFinished { run_id: ticket.run_id.clone(), status, result, error, turns, usage }
}

/// A command that the user typed needs no permission and passes no hook.
async fn shell(context: &Context, command: &str, id: &str) -> Result<String> {
    let input = json!({"command": command, UNSANDBOXED: true});
    let output = Bash.run(&Call { id, ..Call::direct(context, &input) }).await?.content;
    let text = format!("I ran this in the shell:\n$ {command}\n{output}");
    let typed = Some(format!("!{command}"));
    let message = UserMessage { typed, ..UserMessage::new(Source::Shell, text) };
    context.session.record(Event::UserMessage(message))?;
    ensure!(!context.cancel.is_cancelled(), "the run was cancelled");
    Ok(output)
}

#[cfg(test)]
mod tests {
    use protocol::Locations;

    use super::*;
    use crate::daemon::Daemon;

    #[tokio::test]
    async fn a_panic_ends_only_its_own_run() {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().to_owned();
        let (config, state, socket) = (home.clone(), home.clone(), home.join("socket"));
        let daemon =
            Daemon::open(Locations { config, state, socket, other_agents_home: None }).unwrap();
        let sessions = daemon.sessions();
        let session = sessions.get(&sessions.create(&home).unwrap().id).unwrap();
        let shell = || {
            let work = Work::Shell { command: "echo fine".into() };
            let options = RunOptions { env: Some(Default::default()), ..Default::default() };
            Run::prepare(&daemon.shared, &session, work, options).unwrap()
        };
        // Work that needs a model, and has none, breaks an invariant once the run has started.
        let broken = Run { work: Work::Compact { focus: None }, ..shell() };
        let (slots, stopping) = (Semaphore::new(1), CancellationToken::new());

        let runs = [broken, shell()].map(|run| {
            run.execute(session.clone().enqueue(stopping.child_token(), false), &slots, &stopping)
        });
        futures_util::future::join_all(runs).await;

        let mut ends = Vec::new();
        let collect = |_, event| {
            if let Event::RunFinished(end) = event {
                ends.push((end.status, end.error.unwrap_or(end.result)));
            }
        };
        sessions.store.replay(session.record.key, collect).unwrap();
        assert!(ends[0].0 == Status::Error && ends[0].1.contains("hit a bug"), "{ends:?}");
        assert_eq!(ends[1], (Status::Done, "fine\n".into()));
    }
}
