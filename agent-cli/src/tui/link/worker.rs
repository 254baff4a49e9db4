//! Carrying out the UI's requests, one at a time.

use std::path::PathBuf;

use anyhow::Result;
use protocol::api::*;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};

use super::{Opening, Request, Update, Work, feed::Feed};
use crate::{client::Client, invocation::Invocation, tui::input::files};

const LISTED_SESSIONS: usize = 500;

struct Worker {
    invocation: Invocation,
    updates: UnboundedSender<Update>,
    client: Client,
    /// The folder of the session, and of the next new one.
    cwd: PathBuf,
    feed: Feed,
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
            received = worker.feed.next() => worker.feed.pass_on(&worker.client, received).await,
        };
        if let Err(error) = outcome {
            worker.send(Update::Failed(error));
        }
    }
    worker.feed.drain();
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
        let feed = Feed::new(updates.clone());
        let mut worker = Self { invocation, updates, client, cwd, feed };
        match opening {
            Opening::New => worker.feed.leave(),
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
            Request::New => self.feed.leave(),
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
                if let Ok(session_id) = self.feed.session() {
                    client.call(Cancel { session_id, run_id: None }).await?;
                }
            }
            Request::Answer { approval_id, decision } => {
                let answer = Answer { session_id: self.feed.session()?, approval_id, decision };
                client.call(answer).await?;
            }
            Request::Join(session_id) => self.join(session_id).await?,
            Request::Fork => {
                let copy = client.call(Fork { session_id: self.feed.session()? }).await?;
                self.join(copy.session_id).await?;
            }
            Request::Rewind(prompts) => {
                let rewind = Rewind { session_id: self.feed.session()?, prompts: Some(prompts) };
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
            Request::Trust(grant) => {
                let request = Trust { cwd, grant, revoke: false, env: env() };
                self.send(Update::Trust(client.call(request).await?));
            }
        }
        Ok(())
    }

    async fn run(&mut self, work: Work, text: String, options: RunOptions) -> Result<Accepted> {
        let client = &self.client;
        let is_new = self.feed.session().is_err();
        if is_new {
            let created = client.call(Create { cwd: self.cwd.clone() }).await?;
            self.feed.follow(client, created.session_id).await?;
        }
        let session_id = self.feed.session()?;
        let accepted = match work {
            Work::Prompt { steer } => {
                client.call(Prompt { session_id, text, steer, options, images: Vec::new() }).await
            }
            Work::Shell { command } => client.call(Shell { session_id, command, options }).await,
            Work::Compact { focus } => client.call(Compact { session_id, focus, options }).await,
        };
        if is_new && accepted.is_ok() {
            self.send(Update::Created(self.feed.session()?));
        } else if is_new {
            let session_id = self.feed.session()?;
            self.feed.forget();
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

    async fn join(&mut self, session_id: String) -> Result<()> {
        let session = self.client.call(Get { session_id }).await?;
        self.cwd = session.cwd.clone();
        self.feed.join(&self.client, session).await
    }

    async fn reconnect(&mut self) -> Result<()> {
        if !self.client.is_connected() {
            self.feed.interrupt();
            self.client = connect(&self.invocation, &self.updates).await?;
        }
        self.feed.resume(&self.client).await
    }

    fn send(&self, update: Update) {
        // The UI may have ended.
        let _ = self.updates.send(update);
    }
}
