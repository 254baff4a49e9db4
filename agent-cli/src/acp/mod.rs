//! `agent acp`: the Agent Client Protocol, version 1, as a bridge from an editor to the daemon.

mod calls;
mod input;
mod modes;
mod questions;
mod session;
mod stream;
mod updates;
mod wire;

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

use agent_client_protocol_schema::{ProtocolVersion, v1 as acp};
use anyhow::Result;
use protocol::{
    ErrorCode,
    api::{Create, List, RunOptions, SessionInfo},
};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::invocation::Invocation;
use session::{Command, Past, Session};
use wire::{Incoming, Requests, decode};

pub async fn run(invocation: &Invocation) -> Result<()> {
    let mut bridge = Bridge {
        invocation,
        requests: Arc::default(),
        sessions: HashMap::new(),
        shows_notices: false,
    };
    let mut incoming = wire::incoming();
    while let Some(message) = incoming.recv().await {
        match message {
            Incoming::Request { id, method, params } => {
                if let Err(error) = bridge.serve(&id, &method, params).await {
                    wire::respond(&id, Err::<(), _>(error));
                }
            }
            Incoming::Notification { method, params } if method == "session/cancel" => {
                if let Ok(acp::CancelNotification { session_id, .. }) = decode(params) {
                    let _ = bridge.tell(&session_id, Command::Cancel);
                }
            }
            Incoming::Notification { .. } => {}
            Incoming::Response { id, result } => bridge.requests.resolve(&id, result),
            Incoming::Invalid { id, error } => wire::refuse(&id, error),
        }
    }
    Ok(())
}

struct Bridge<'a> {
    invocation: &'a Invocation,
    requests: Arc<Requests>,
    /// Each open session is a task, which ends when its sender is dropped.
    sessions: HashMap<acp::SessionId, mpsc::UnboundedSender<Command>>,
    shows_notices: bool,
}

impl Bridge<'_> {
    /// Answers a request or hands it to its session. The caller answers with an error.
    async fn serve(&mut self, id: &acp::RequestId, method: &str, params: Value) -> Result<()> {
        let reply = |result: Value| wire::respond(id, Ok(result));
        match method {
            "initialize" => reply(json!(self.initialize(decode(params)?))),
            "session/list" => reply(json!(self.list(decode(params)?).await?)),
            "session/new" => {
                let acp::NewSessionRequest { cwd, mcp_servers, .. } = decode(params)?;
                let created = self.invocation.connect().await?.call(Create { cwd }).await?;
                self.open(id, created.session_id.into(), mcp_servers, Past::Skip).await?;
            }
            "session/load" => {
                let acp::LoadSessionRequest { session_id, mcp_servers, .. } = decode(params)?;
                self.open(id, session_id, mcp_servers, Past::Replay).await?;
            }
            "session/resume" => {
                let acp::ResumeSessionRequest { session_id, mcp_servers, .. } = decode(params)?;
                self.open(id, session_id, mcp_servers, Past::Skip).await?;
            }
            "session/prompt" => {
                let acp::PromptRequest { session_id, prompt, .. } = decode(params)?;
                self.tell(&session_id, Command::Prompt(id.clone(), input::prompt(prompt)?))?;
            }
            "session/set_mode" => {
                let acp::SetSessionModeRequest { session_id, mode_id, .. } = decode(params)?;
                self.tell(&session_id, Command::SetMode(modes::parse(&mode_id)?))?;
                reply(json!({}));
            }
            "session/close" => {
                let acp::CloseSessionRequest { session_id, .. } = decode(params)?;
                self.sessions.remove(&session_id);
                reply(json!({}));
            }
            _ => wire::refuse(id, acp::Error::method_not_found().data(json!(method))),
        }
        Ok(())
    }

    fn initialize(&mut self, request: acp::InitializeRequest) -> acp::InitializeResponse {
        self.shows_notices =
            request.client_capabilities.session.is_some_and(|session| session.notices.is_some());
        let sessions = acp::SessionCapabilities::new()
            .list(acp::SessionListCapabilities::new())
            .resume(acp::SessionResumeCapabilities::new())
            .close(acp::SessionCloseCapabilities::new());
        let capabilities = acp::AgentCapabilities::new()
            .load_session(true)
            .prompt_capabilities(acp::PromptCapabilities::new().image(true).embedded_context(true))
            .mcp_capabilities(acp::McpCapabilities::new().http(true))
            .session_capabilities(sessions);
        acp::InitializeResponse::new(ProtocolVersion::V1)
            .agent_capabilities(capabilities)
            .agent_info(acp::Implementation::new("agent", protocol::VERSION))
    }

    async fn list(&self, request: acp::ListSessionsRequest) -> Result<acp::ListSessionsResponse> {
        let list = List { cwd: request.cwd, ..List::default() };
        let sessions = self.invocation.connect().await?.call(list).await?.sessions;
        let describe = |SessionInfo { session_id, cwd, title, updated_ms, .. }| {
            let updated = UNIX_EPOCH + Duration::from_millis(updated_ms);
            acp::SessionInfo::new(session_id, cwd)
                .title((!title.is_empty()).then_some(title))
                .updated_at(humantime::format_rfc3339_millis(updated).to_string())
        };
        // Editors create a session whenever a panel opens, and many never get a prompt.
        let is_worth_listing = |session: &acp::SessionInfo| {
            session.title.is_some() || self.sessions.contains_key(&session.session_id)
        };
        let sessions = sessions.into_iter().map(describe).filter(is_worth_listing);
        Ok(acp::ListSessionsResponse::new(sessions.collect()))
    }

    async fn open(
        &mut self,
        request: &acp::RequestId,
        id: acp::SessionId,
        servers: Vec<acp::McpServer>,
        past: Past,
    ) -> Result<()> {
        let options = RunOptions {
            mcp_servers: input::mcp_servers(servers),
            cancel_on_disconnect: true,
            ..self.invocation.interactive_options()
        };
        let editor = session::Editor {
            requests: self.requests.clone(),
            shows_notices: self.shows_notices,
            locations: self.invocation.locations.clone(),
        };
        // An editor that opens a session again has dropped what it showed of it.
        self.sessions.remove(&id);
        let session = Session::open(editor, id.clone(), options, past).await?;
        wire::respond(request, Ok(json!({"sessionId": id, "modes": modes::state(session.mode())})));
        let (sender, commands) = mpsc::unbounded_channel();
        self.sessions.insert(id, sender);
        tokio::spawn(session.serve(commands));
        Ok(())
    }

    fn tell(&self, id: &acp::SessionId, command: Command) -> Result<()> {
        let told = self.sessions.get(id).and_then(|session| session.send(command).ok());
        told.ok_or_else(|| {
            ErrorCode::NotFound.error(format!("the session {id} is not open; load it first"))
        })
    }
}
