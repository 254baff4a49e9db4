//! Carrying out requests, and following the session that the UI is in.

use std::path::PathBuf;

use anyhow::{Context, Result};
use futures_util::FutureExt;
use protocol::{ErrorCode, api::*};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};

use super::{Opening, Request, Update, Work};
use crate::{
    client::{Client, Events, Received},
    invocation::Invocation,
    tui::input::files,
};

/// A few screens' worth, whatever the size of the session.
const REPLAYED_EVENTS: u64 = 60;
const LISTED_SESSIONS: usize = 500;

struct Worker {
    invocation: Invocation,
    updates: UnboundedSender<Update>,
    client: Client,
    /// The folder of the session, and of the next new one.
    cwd: PathBuf,
    session_id: Option<String>,
    events: Option<Events>,
    /// The last stored event that was passed on.
    seq: Option<u64>,
    /// How many events the replay left out, until their totals are fetched.
    skipped: Option<u64>,
}

pub async fn serve(
    invocation: Invocation,
    opening: Opening,
    mut requests: UnboundedReceiver<Request>,
    updates: UnboundedSender<Update>,
) {
    let mut worker = match Worker::start(invocation, opening, updates.clone()).await {
        Ok(worker) => worker,
        Err(error) => return drop(updates.send(Update::Fatal(error))),
    };
    loop {
        let outcome = tokio::select! {
            request = requests.recv() => match request {
                Some(request) => worker.handle(request).await,
                None => break,
            },
            received = next_event(&mut worker.events) => worker.pass_on(received).await,
        };
        if let Err(error) = outcome {
            worker.send(Update::Failed(error));
        }
    }
    while let Some(Ok(received)) = next_event(&mut worker.events).now_or_never() {
        worker.send(Update::Event(received.event.into()));
    }
}

async fn next_event(events: &mut Option<Events>) -> Result<Received> {
    match events {
        Some(events) => events.next().await,
        None => std::future::pending().await,
    }
}

async fn connect(invocation: &Invocation, updates: &UnboundedSender<Update>) -> Result<Client> {
    let warn = |problem| drop(updates.send(Update::Warning(problem)));
    Client::connect_or_start_noting(&invocation.locations, warn).await
}

impl Worker {
    async fn start(
        invocation: Invocation,
        opening: Opening,
        updates: UnboundedSender<Update>,
    ) -> Result<Self> {
        let (client, cwd) = (connect(&invocation, &updates).await?, invocation.cwd.clone());
        let mut worker = Self {
            invocation,
            updates,
            client,
            cwd,
            session_id: None,
            events: None,
            seq: None,
            skipped: None,
        };
        match opening {
            Opening::New => worker.leave(),
            Opening::Existing(id) => {
                let session = worker.invocation.session(&worker.client, id).await?;
                worker.join(session.session_id).await?;
            }
        }
        Ok(worker)
    }

    async fn handle(&mut self, request: Request) -> Result<()> {
        let connected = self.reconnect().await;
        let (client, cwd) = (&self.client, self.cwd.clone());
        let env = || self.invocation.options.env.clone();
        let list_models = |model| ListModels { cwd: cwd.clone(), env: env(), model, probe: false };
        match request {
            Request::Run { work, typed, options } => {
                let accepted = async {
                    connected?;
                    self.run(work.clone(), typed.clone(), *options).await
                }
                .await;
                self.send(match accepted {
                    Ok(Accepted { queued, .. }) => Update::Accepted { typed, is_queued: queued },
                    Err(error) => Update::Refused { work, typed, error },
                });
            }
            Request::New => self.leave(),
            Request::Config => {
                let config = client.call(Config { cwd, env: env() }).await;
                self.send(Update::Config(config.ok().map(Box::new)));
            }
            Request::Files => {
                // It must not keep the link open, however long the walk.
                let updates = self.updates.downgrade();
                std::thread::spawn(move || {
                    let paths = Update::Files(files::list(&cwd));
                    if let Some(updates) = updates.upgrade() {
                        drop(updates.send(paths));
                    }
                });
            }
            _ if connected.is_err() => connected?,
            Request::Cancel => {
                if let Some(session_id) = self.session_id.clone() {
                    client.call(Cancel { session_id, run_id: None }).await?;
                }
            }
            Request::Answer { approval_id, decision } => {
                let answer = Answer { session_id: self.session()?, approval_id, decision };
                client.call(answer).await?;
            }
            Request::Join(session_id) => self.join(session_id).await?,
            Request::Fork => {
                let copy = client.call(Fork { session_id: self.session()? }).await?;
                self.join(copy.session_id).await?;
            }
            Request::Rewind(prompts) => {
                let rewind = Rewind { session_id: self.session()?, prompts: Some(prompts) };
                let copy = client.call(rewind).await?;
                self.join(copy.session_id.clone()).await?;
                self.send(Update::Rewound(copy));
            }
            Request::Sessions => {
                let list = List { limit: Some(LISTED_SESSIONS), ..List::default() };
                self.send(Update::Sessions(client.call(list).await?.sessions));
            }
            Request::CheckModel(asked) => {
                let models = client.call(list_models(asked.clone())).await?;
                self.send(Update::ModelChecked { asked, models });
            }
            Request::Models => {
                self.send(Update::Models(client.call(list_models(None)).await?));
                self.probe_models(list_models(None));
            }
            Request::DefaultMode => {
                let (tool, argument) = ("read".into(), ".".into());
                // If the settings are broken, the next run says so.
                if let Ok(checked) =
                    client.call(Check { cwd, tool, argument, mode: None, env: env() }).await
                {
                    self.send(Update::DefaultMode(checked.mode));
                }
            }
            Request::Trust(grant) => {
                let request = Trust { cwd, grant, revoke: false, env: env() };
                self.send(Update::Trust(client.call(request).await?));
            }
        }
        Ok(())
    }

    async fn run(&mut self, work: Work, text: String, options: RunOptions) -> Result<Accepted> {
        let is_new = self.session_id.is_none();
        let session_id = match self.session_id.clone() {
            Some(session_id) => session_id,
            None => self.client.call(Create { cwd: self.cwd.clone() }).await?.session_id,
        };
        if is_new {
            self.follow(session_id.clone()).await?;
        }
        let client = &self.client;
        let accepted = match work {
            Work::Prompt { steer } => {
                client.call(Prompt { session_id, text, steer, options, images: Vec::new() }).await
            }
            Work::Shell { command } => client.call(Shell { session_id, command, options }).await,
            Work::Compact { focus } => client.call(Compact { session_id, focus, options }).await,
        };
        if is_new && accepted.is_ok() {
            self.send(Update::Created(self.session()?));
        } else if is_new {
            let session_id = self.session()?;
            self.forget();
            let _ = self.client.call(Remove { session_id }).await;
        }
        accepted
    }

    /// A connection answers one call at a time, and a provider may be slow to list its models.
    fn probe_models(&self, list: ListModels) {
        let (locations, updates) = (self.invocation.locations.clone(), self.updates.clone());
        tokio::spawn(async move {
            let client = Client::connect_or_start_noting(&locations, drop).await?;
            let models = client.call(ListModels { probe: true, ..list }).await?;
            drop(updates.send(Update::Models(models)));
            anyhow::Ok(())
        });
    }

    /// Passes on the whole replay before any other request is served.
    async fn join(&mut self, session_id: String) -> Result<()> {
        let session = self.client.call(Get { session_id }).await?;
        self.forget();
        self.follow(session.session_id.clone()).await?;
        self.cwd = session.cwd.clone();
        self.send(Update::Moved(Some(session)));
        loop {
            let received = next_event(&mut self.events).await;
            let goes_on = received.as_ref().is_ok_and(|received| received.seq.is_some());
            self.pass_on(received).await?;
            if !goes_on {
                break;
            }
        }
        if let Some(until) = self.skipped.take() {
            let total = Total { session_id: self.session()?, until: Some(until) };
            self.send(Update::Earlier(self.client.call(total).await?));
        }
        Ok(())
    }

    async fn follow(&mut self, session_id: String) -> Result<()> {
        let last = self.seq.is_none().then_some(REPLAYED_EVENTS);
        let subscribe =
            Subscribe { session_id: session_id.clone(), after: self.seq, last, quiet: false };
        self.events = Some(self.client.subscribe(subscribe).await?);
        self.session_id = Some(session_id);
        Ok(())
    }

    async fn pass_on(&mut self, received: Result<Received>) -> Result<()> {
        let Received { event, seq, .. } = match received {
            Ok(received) => received,
            Err(error) => {
                self.events = None;
                let found = self.client.call(Get { session_id: self.session()? }).await;
                if found.is_err_and(|error| ErrorCode::of(&error) == ErrorCode::NotFound) {
                    self.send(Update::Warning("This session was deleted.".into()));
                    self.leave();
                } else {
                    self.send(Update::Lost(error));
                }
                return Ok(());
            }
        };
        if let (None, Some(first @ 2..)) = (self.seq, seq) {
            self.skipped = Some(first - 1);
            self.send(Update::Skipped(first - 1));
        }
        self.seq = seq.or(self.seq);
        self.send(Update::Event(event.into()));
        Ok(())
    }

    async fn reconnect(&mut self) -> Result<()> {
        if !self.client.is_connected() {
            self.events = None;
            self.client = connect(&self.invocation, &self.updates).await?;
        }
        match self.session_id.clone().filter(|_| self.events.is_none()) {
            Some(session_id) => self.follow(session_id).await,
            None => Ok(()),
        }
    }

    fn leave(&mut self) {
        self.forget();
        self.send(Update::Moved(None));
    }

    fn forget(&mut self) {
        (self.session_id, self.events, self.seq) = (None, None, None);
    }

    fn session(&self) -> Result<String> {
        self.session_id.clone().context("there is no session yet; send a prompt first")
    }

    fn send(&self, update: Update) {
        // The UI may have ended.
        let _ = self.updates.send(update);
    }
}
