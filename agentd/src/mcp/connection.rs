//! Talking to a server that is up, over either transport.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail};
use parking_lot::Mutex;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::{
    ClientHandler, Peer, RoleClient, ServiceError,
    model::{
        CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig, ClientRequest,
        Implementation, ListToolsRequest, PaginatedRequestParams, ProtocolVersion,
    },
    service::{
        ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext,
        RunningService,
    },
    transport::{
        StreamableHttpClientTransport,
        streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError},
    },
};
use serde_json::{Map, Value};
use tokio::time::timeout;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    definition::Offer,
    launch::{Launch, Transport},
};
use crate::{
    http::Clients,
    process::{Ended, Service},
    text,
};

const MAX_TOOLS: usize = 10_000;
const MAX_PAGES: usize = 1_000;
/// How HTTP servers that have restarted refuse an old session, though they should send a 404.
const LOST_SESSION_CODES: [i32; 3] = [-32000, -32001, -32600];
/// For a reply that is still in the pipe, and for telling an HTTP server that we are leaving.
const LAST_WORDS: Duration = Duration::from_millis(200);
const MAX_QUOTED_BYTES: usize = 1_500;

/// What calls share. Its [`Link`] keeps it open.
pub struct Connection {
    launch: Arc<Launch>,
    peer: Peer<RoleClient>,
    offer: Mutex<Arc<Offer>>,
    has_changed: Arc<AtomicBool>,
    has_answered: AtomicBool,
    requests: TaskTracker,
    closed: CancellationToken,
}

impl Connection {
    pub fn offer(&self) -> Arc<Offer> {
        self.offer.lock().clone()
    }

    /// Whether the server has announced other tools since this was last asked.
    pub fn take_change(&self) -> bool {
        self.has_changed.swap(false, Relaxed)
    }

    pub fn has_answered(&self) -> bool {
        self.has_answered.load(Relaxed)
    }

    pub fn is_closed(&self) -> bool {
        self.closed.is_cancelled()
    }

    /// Renews the offer. The entries are read one by one, so that a bad one costs only itself.
    pub async fn list_tools(&self) -> Result<()> {
        let server = self.peer.peer_info().context("it has not introduced itself")?;
        let (mut listed, mut cursor) = (Vec::new(), None);
        for page in 1.. {
            let params = PaginatedRequestParams::default().with_cursor(cursor);
            let request = ClientRequest::ListToolsRequest(ListToolsRequest::with_param(params));
            let mut result = match self.request(self.peer.send_request(request)).await {
                Ok(result) => serde_json::to_value(result)?,
                Err(_) if server.capabilities.tools.is_none() && !self.is_closed() => break,
                Err(error) => return Err(error.context("it cannot list its tools")),
            };
            listed
                .append(result["tools"].as_array_mut().context("its list of tools is malformed")?);
            if listed.len() > MAX_TOOLS || page > MAX_PAGES {
                bail!("it lists more than {MAX_TOOLS} tools or {MAX_PAGES} pages");
            }
            cursor = result["nextCursor"].as_str().filter(|next| !next.is_empty()).map(Into::into);
            if cursor.is_none() {
                break;
            }
        }
        let instructions = server.instructions.as_deref().unwrap_or_default();
        *self.offer.lock() = Arc::new(Offer::new(&self.launch.name, instructions, listed));
        Ok(())
    }

    /// Dropping the future tells the server to give up the call.
    pub async fn call(&self, tool: &str, arguments: Map<String, Value>) -> Result<CallToolResult> {
        let params = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let result = self.request(self.peer.call_tool(params)).await?;
        self.has_answered.store(true, Relaxed);
        Ok(result)
    }

    async fn request<T>(&self, reply: impl Future<Output = Result<T, ServiceError>>) -> Result<T> {
        let _pending = self.requests.token();
        let problem = match reply.await {
            Ok(result) => return Ok(result),
            Err(ServiceError::McpError(error)) => {
                if self.launch.is_remote() && LOST_SESSION_CODES.contains(&error.code.0) {
                    self.close_if_alone();
                }
                format!("{} (error {})", error.message, error.code.0)
            }
            Err(ServiceError::ResponseTooLarge { max_line_length }) => {
                format!("its reply is over the limit of {} MB", max_line_length >> 20)
            }
            Err(ServiceError::TransportClosed) => {
                self.closed.cancel();
                "the connection closed".into()
            }
            Err(ServiceError::TransportSend(failure)) => {
                self.close_if_alone();
                explain(failure.error)
            }
            Err(other) => other.to_string(),
        };
        Err(anyhow!(self.launch.mask(problem)))
    }

    /// The session may be lost, but getting a new one must not cost others their calls.
    fn close_if_alone(&self) {
        if self.requests.len() == 1 {
            self.closed.cancel();
        }
    }
}

/// The process and the transport under one [`Connection`].
pub struct Link {
    launch: Arc<Launch>,
    http: Arc<Clients>,
    process: Option<Service>,
    service: Option<RunningService<RoleClient, Handler>>,
    closed: CancellationToken,
}

impl Link {
    pub fn new(launch: Arc<Launch>, http: Arc<Clients>) -> Self {
        Self { launch, http, process: None, service: None, closed: CancellationToken::new() }
    }

    pub async fn open(&mut self) -> Result<Arc<Connection>> {
        let handler = Handler::default();
        // Asking first for the protocol without a handshake would stall every server that
        // ignores a method it does not know.
        let mut service = self.greet(handler.clone(), ClientLifecycleMode::Initialize).await?;
        if let Err(ClientInitializeError::JsonRpcError(_)) = service {
            let preferred_versions = vec![ProtocolVersion::LATEST];
            let lifecycle = ClientLifecycleMode::Discover { preferred_versions };
            service = self.greet(handler.clone(), lifecycle).await?.or(service);
        }
        let service = self.service.insert(service.map_err(explain_greeting)?);
        let connection = Connection {
            launch: self.launch.clone(),
            peer: service.peer().clone(),
            offer: Mutex::default(),
            has_changed: handler.has_changed,
            has_answered: AtomicBool::new(false),
            requests: TaskTracker::new(),
            closed: self.closed.clone(),
        };
        tokio::select! {
            biased;
            listed = connection.list_tools() => listed?,
            () = exited(&mut self.process) => bail!("the connection closed"),
        }
        tracing::info!(server = self.launch.name, "an MCP server is ready");
        Ok(Arc::new(connection))
    }

    async fn greet(
        &mut self,
        handler: Handler,
        lifecycle: ClientLifecycleMode,
    ) -> Result<Result<RunningService<RoleClient, Handler>, ClientInitializeError>> {
        let environment = self.launch.environment();
        match &self.launch.transport {
            Transport::Stdio { command, args, folder } => {
                if let Some(refused) = self.process.take() {
                    refused.stop().await;
                }
                // The shell sets the umask, and its own words tell of a command that is missing.
                let mut shell = environment.shell(r#"exec "$@""#, folder);
                shell.arg("sh").arg(command).args(args);
                let (process, stdout, stdin) = Service::start(shell)?;
                self.process = Some(process);
                tokio::select! {
                    biased;
                    service = handler.serve_with_lifecycle((stdout, stdin), lifecycle) => Ok(service),
                    () = exited(&mut self.process) => bail!("the connection closed"),
                }
            }
            Transport::Http { url, headers } => {
                let header = |(name, value): (&String, &String)| {
                    let parsed =
                        HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
                    parsed.with_context(|| format!("its header \"{name}\" is not valid in HTTP"))
                };
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                    .custom_headers(headers.iter().map(header).collect::<Result<_>>()?);
                let url = url.parse().context("its \"url\" is not valid")?;
                let client = self.http.get(&url, &environment)?;
                let transport = StreamableHttpClientTransport::with_client(client, config);
                Ok(handler.serve_with_lifecycle(transport, lifecycle).await)
            }
        }
    }

    pub async fn closed(&mut self) {
        self.closed.run_until_cancelled(exited(&mut self.process)).await;
    }

    /// Fails the calls that are pending, ends the process, and says what became of the server.
    pub async fn close(mut self, error: Option<anyhow::Error>) -> String {
        self.closed.cancel();
        if let Some(service) = self.service {
            let stop = service.cancellation_token();
            let mut ended = std::pin::pin!(service.waiting());
            let has_exited = timeout(Duration::ZERO, exited(&mut self.process)).await.is_ok();
            if !has_exited || timeout(LAST_WORDS, &mut ended).await.is_err() {
                stop.cancel();
                let _ = timeout(LAST_WORDS, ended).await;
            }
        }
        let mut reason = error.map_or("the connection closed".into(), |error| format!("{error:#}"));
        if let Some(process) = self.process {
            let Ended { code, stderr } = process.stop().await;
            reason.extend(code.map(|code| format!("; it exited with code {code}")));
            let stderr = self.launch.mask(stderr);
            let stderr = text::tail(stderr.trim(), MAX_QUOTED_BYTES);
            reason
                .extend((!stderr.is_empty()).then(|| format!("; its stderr ends with: {stderr}")));
        }
        tracing::info!(server = self.launch.name, "an MCP server has ended");
        self.launch.mask(reason)
    }
}

async fn exited(process: &mut Option<Service>) {
    match process {
        Some(process) => process.exited().await,
        None => std::future::pending().await,
    }
}

fn explain_greeting(error: ClientInitializeError) -> anyhow::Error {
    match error {
        _ if error.is_authorization_required() => {
            anyhow!(
                "it wants authorization; put a token in its \"headers\" (OAuth is not supported)"
            )
        }
        ClientInitializeError::ConnectionClosed(_) => anyhow!("the connection closed"),
        // Whether a program that exits at once breaks the pipe first is a matter of chance.
        ClientInitializeError::TransportError { error, .. } if error.error.is::<io::Error>() => {
            anyhow!("the connection closed")
        }
        ClientInitializeError::TransportError { error, .. } => anyhow!(explain(error.error)),
        other => other.into(),
    }
}

/// The library's wrappers hide the cause, such as a refused connection, and show the URL.
fn explain(error: Box<dyn std::error::Error + Send + Sync>) -> String {
    let error = match error.downcast::<StreamableHttpError<reqwest::Error>>().map(|error| *error) {
        Ok(StreamableHttpError::Client(inner)) => anyhow!(inner.without_url()),
        Ok(other) => anyhow!(other),
        Err(other) => anyhow!(other),
    };
    text::head(&format!("{error:#}"), MAX_QUOTED_BYTES).to_owned()
}

/// It offers a server nothing: no roots, which would override a server's own arguments, and no
/// sampling or questions, which a shared server could not tie to one session.
#[derive(Clone, Default)]
struct Handler {
    has_changed: Arc<AtomicBool>,
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let identity = Implementation::new("agent", protocol::VERSION);
        ClientConfig::new(ClientCapabilities::default(), identity)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.has_changed.store(true, Relaxed);
    }
}
