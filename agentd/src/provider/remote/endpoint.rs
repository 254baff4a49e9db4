//! A provider's server: its address, its key, and the requests made to it.

use std::{convert::Infallible, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;
use protocol::AssistantMessage;
use reqwest::{
    Client, RequestBuilder, Response, Url,
    header::{self, HeaderMap, HeaderName, HeaderValue},
};
use serde_json::Value;
use tokio::time::timeout;

use super::{rejection, stream, wire::Wire};
use crate::{
    http::{self, Clients},
    process::Environment,
    provider::{Failure, Progress, config::Config},
    text,
};

const DEFAULT_IDLE_TIMEOUT: Duration = Duration::from_secs(300);
const LISTING_TIMEOUT: Duration = Duration::from_secs(4);
const MAX_LISTING_BYTES: usize = 16 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
const QUOTED_BYTES: usize = 1_500;
/// Hiding a shorter key, which can only be a placeholder, would garble the message.
const MIN_SECRET_BYTES: usize = 4;

pub struct Endpoint {
    pub(super) wire: &'static dyn Wire,
    client: Client,
    base: Url,
    headers: HeaderMap,
    key_variable: Option<String>,
    /// What no message may quote.
    secrets: Vec<String>,
    idle_timeout: Duration,
}

impl Endpoint {
    pub fn new(
        wire: &'static dyn Wire,
        config: &Config,
        environment: &Environment,
        clients: &Clients,
    ) -> Result<Self> {
        let base = Url::parse(config.base_url.as_deref().unwrap_or(wire.default_base_url()));
        let base = base.ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base =
            base.context("its base_url must be a URL that starts with http:// or https://")?;
        let key = key(config, environment)?;

        let is_secret =
            |name: &str| ["auth", "key", "token", "secret"].iter().any(|w| name.contains(w));
        let in_headers = config.headers.iter().filter(|(name, _)| is_secret(&name.to_lowercase()));
        let in_headers = in_headers.filter_map(|(_, value)| value.split_whitespace().last());
        let secrets = key.into_iter().chain(base.password()).chain(in_headers);
        Ok(Self {
            wire,
            headers: headers(wire, key, config)?,
            secrets: secrets.filter(|s| s.len() >= MIN_SECRET_BYTES).map(str::to_owned).collect(),
            client: clients.get(&base, environment)?,
            base,
            key_variable: config.api_key_env.clone(),
            idle_timeout: config.idle_timeout.map_or(DEFAULT_IDLE_TIMEOUT, |seconds| seconds.0),
        })
    }

    pub(super) fn host(&self) -> &str {
        self.base.host_str().unwrap_or_default()
    }

    /// Sends a request for a reply, and reads the reply.
    pub(super) async fn stream(
        &self,
        body: Vec<Bytes>,
        progress: Progress<'_>,
    ) -> Result<AssistantMessage, Failure> {
        let length: usize = body.iter().map(Bytes::len).sum();
        let chunks = futures_util::stream::iter(body.into_iter().map(Ok::<_, Infallible>));
        let request = (self.client.post(self.url(self.wire.paths().reply)))
            .header(header::CONTENT_TYPE, "application/json")
            .header(header::ACCEPT, "text/event-stream")
            .header(header::CONTENT_LENGTH, length)
            .body(reqwest::Body::wrap_stream(chunks));
        let reply = async {
            let response = self.send(request, self.idle_timeout).await?;
            stream::read(response, self.wire.decoder(), self.idle_timeout, progress).await
        };
        reply.await.map_err(|failure| self.fit_to_show(failure))
    }

    /// The ids of the models that the server offers.
    pub async fn models(&self) -> Result<Vec<String>, Failure> {
        let request = self.client.get(self.url(self.wire.paths().models));
        let response = self.send(request, LISTING_TIMEOUT).await;
        let response = response.map_err(|failure| self.fit_to_show(failure))?;
        let body = start_of(response, MAX_LISTING_BYTES, LISTING_TIMEOUT).await;
        let listing: Value = serde_json::from_slice(&body)
            .map_err(|_| Failure::Fatal("the list is not JSON; check base_url".to_owned()))?;
        let models = listing["data"].as_array().into_iter().flatten();
        Ok(models.filter_map(|model| Some(model["id"].as_str()?.to_owned())).collect())
    }

    fn url(&self, path: &str) -> Url {
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        // People paste the whole address, or add a `/v1` that the path has too.
        let mut base = self.base.path().trim_end_matches('/');
        base = base.strip_suffix(self.wire.paths().reply).unwrap_or(base);
        if path.starts_with("/v1/") {
            base = base.strip_suffix("/v1").unwrap_or(base);
        }
        let mut url = self.base.clone();
        url.set_path(&format!("{base}{path}"));
        if let Some((name, value)) = query.split_once('=') {
            url.query_pairs_mut().append_pair(name, value);
        }
        url
    }

    async fn send(&self, request: RequestBuilder, patience: Duration) -> Result<Response, Failure> {
        let response = timeout(patience, request.headers(self.headers.clone()).send()).await;
        let response = response.map_err(|_| stream::silence(patience))?;
        let response = response.map_err(|error| self.unreachable(error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let headers = response.headers().clone();
        let place = format!("{}{}", self.origin(), response.url().path());
        let body = start_of(response, MAX_ERROR_BYTES, patience.min(LISTING_TIMEOUT)).await;
        let hint = match (status.as_u16(), &self.key_variable) {
            (300..=399, _) => {
                " (redirects are not followed: set base_url to the new address)".into()
            }
            (401, Some(variable)) => format!(" (check the key in {variable})"),
            (401, None) => " (the provider has no api_key_env)".into(),
            (404, _) => " (check the model's name and base_url)".into(),
            _ => String::new(),
        };
        let failure = rejection::of_response(status, &headers, &String::from_utf8_lossy(&body));
        Err(failure.reworded(|message| format!("{place} answered {status}{hint}: {message}")))
    }

    fn unreachable(&self, error: reqwest::Error) -> Failure {
        let is_local = error.is_connect() && http::is_loopback(&self.base);
        let cause = anyhow!(error.without_url()).root_cause().to_string();
        let message = format!("cannot reach {}: {cause}", self.origin());
        if cause.contains("certificate") {
            return Failure::Fatal(format!("{message}; SSL_CERT_FILE can name a private CA"));
        }
        Failure::transient(if is_local {
            format!("{message}; is the server running?")
        } else {
            message
        })
    }

    /// The address without the parts that can hold a secret.
    fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    /// Servers quote keys in their errors. The cut comes last, so that it cannot split one.
    fn fit_to_show(&self, failure: Failure) -> Failure {
        failure.reworded(|message| {
            let hidden = self.secrets.iter().fold(message, |text, s| text.replace(s, "[hidden]"));
            text::head(&hidden, QUOTED_BYTES).trim_end_matches([':', ' ']).to_owned()
        })
    }
}

fn key<'a>(config: &Config, environment: &'a Environment) -> Result<Option<&'a str>> {
    let Some(variable) = config.api_key_env.as_deref().filter(|name| !name.is_empty()) else {
        ensure!(
            config.base_url.is_some() || !config.headers.is_empty(),
            "it needs \"api_key_env\", or the \"base_url\" of a server that takes no key"
        );
        return Ok(None);
    };
    let Some(key) = environment.get(variable).map(str::trim).filter(|key| !key.is_empty()) else {
        ensure!(
            text::is_variable_name(variable),
            "its api_key_env must be the name of a variable that holds the key"
        );
        bail!("{variable} is not set; `export {variable}=KEY` sets it");
    };
    ensure!(HeaderValue::from_str(key).is_ok(), "{variable} must hold the key alone, on one line");
    Ok(Some(key))
}

fn headers(wire: &dyn Wire, key: Option<&str>, config: &Config) -> Result<HeaderMap> {
    let bearer = key.map(|key| format!("Bearer {key}"));
    let own = bearer.as_deref().map(|bearer| ("authorization", bearer)).into_iter();
    let mut all: Vec<(&str, &str)> = own.chain(wire.headers(key)).collect();
    all.extend(config.headers.iter().map(|(name, value)| (&**name, &**value)));
    let mut headers = HeaderMap::new();
    for (name, value) in all {
        let parsed = name.parse::<HeaderName>().ok().zip(HeaderValue::from_str(value).ok());
        let (name, mut value) =
            parsed.with_context(|| format!("its header \"{name}\" is not valid in HTTP"))?;
        value.set_sensitive(true);
        if value.is_empty() {
            headers.remove(name)
        } else {
            headers.insert(name, value)
        };
    }
    Ok(headers)
}

/// As much of a body as comes in time, up to about `limit` bytes.
async fn start_of(mut response: Response, limit: usize, patience: Duration) -> Vec<u8> {
    let mut body = Vec::new();
    let read = async {
        while body.len() < limit
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend_from_slice(&chunk);
        }
    };
    let _ = timeout(patience, read).await;
    body
}
