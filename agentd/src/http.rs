//! The daemon's HTTP clients, kept across runs so that connections are reused. Each run's own
//! variables choose its proxy and certificates.

use std::{collections::HashMap, net::IpAddr, path::Path, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use parking_lot::Mutex;
use reqwest::{Certificate, Client, NoProxy, Proxy, Url, redirect};

use crate::process::Environment;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_CLIENTS: usize = 16;
const MAX_REDIRECTS: usize = 5;

#[derive(Default)]
pub struct Clients(Mutex<HashMap<Route, Client>>);

impl Clients {
    /// A client for the origin of `url`. It follows no redirect to another origin, so the
    /// headers of a request stay there.
    pub fn get(&self, url: &Url, environment: &Environment) -> Result<Client> {
        let route = Route::to(url, environment);
        if let Some(client) = self.0.lock().get(&route) {
            return Ok(client.clone());
        }
        let client = route.client()?;
        let mut clients = self.0.lock();
        if clients.len() >= MAX_CLIENTS {
            clients.clear();
        }
        Ok(clients.entry(route).or_insert(client).clone())
    }
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    address.map_or(host == "localhost", |ip| ip.is_loopback() || ip.is_unspecified())
}

/// All that tells one client from another.
#[derive(PartialEq, Eq, Hash)]
struct Route {
    proxy: Option<String>,
    no_proxy: Option<String>,
    roots: Roots,
}

#[derive(PartialEq, Eq, Hash)]
enum Roots {
    /// Loading them takes milliseconds and megabytes, which plain HTTP is spared.
    Unneeded,
    System,
    Named {
        file: Option<String>,
        folders: Option<String>,
    },
}

impl Route {
    fn to(url: &Url, environment: &Environment) -> Self {
        let variable = |name: &str| environment.get(name).map(str::to_owned);
        let either_case = |name: &str| variable(name).or_else(|| variable(&name.to_uppercase()));
        let proxy = either_case(&format!("{}_proxy", url.scheme()))
            .or_else(|| either_case("all_proxy"))
            .filter(|_| !is_loopback(url));
        let uses_tls =
            url.scheme() == "https" || proxy.as_ref().is_some_and(|p| p.starts_with("https:"));
        let roots = match (variable("SSL_CERT_FILE"), variable("SSL_CERT_DIR")) {
            _ if !uses_tls => Roots::Unneeded,
            (None, None) => Roots::System,
            (file, folders) => Roots::Named { file, folders },
        };
        Self { no_proxy: proxy.as_ref().and_then(|_| either_case("no_proxy")), proxy, roots }
    }

    fn client(&self) -> Result<Client> {
        // This fails only if it has been done before.
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds quickly")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = Client::builder()
            .user_agent(format!("agent/{}", protocol::VERSION))
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(redirect::Policy::custom(within_origin))
            .no_proxy();
        if let Some(proxy) = &self.proxy {
            // The address may hold a password, so it is not quoted.
            let proxy = Proxy::all(proxy).map_err(|_| {
                anyhow!("HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not a URL like http://HOST:PORT")
            })?;
            let exceptions = self.no_proxy.as_deref().and_then(NoProxy::from_string);
            builder = builder.proxy(proxy.no_proxy(exceptions));
        }
        let builder = match &self.roots {
            Roots::Unneeded => builder.tls_certs_only([]),
            Roots::System => builder,
            Roots::Named { file, folders } => {
                builder.tls_certs_only(certificates(file.as_deref(), folders.as_deref())?)
            }
        };
        builder.build().context("cannot set up TLS; install CA certificates or set SSL_CERT_FILE")
    }
}

fn within_origin(attempt: redirect::Attempt) -> redirect::Action {
    let visited = attempt.previous();
    let stays = visited.iter().all(|url| url.origin() == attempt.url().origin());
    if stays && visited.len() <= MAX_REDIRECTS { attempt.follow() } else { attempt.stop() }
}

fn certificates(file: Option<&str>, folders: Option<&str>) -> Result<Vec<Certificate>> {
    use rustls_native_certs::load_certs_from_paths as load;
    let mut found = load(file.map(Path::new), None).certs;
    for folder in folders.into_iter().flat_map(std::env::split_paths) {
        found.extend(load(None, Some(&folder)).certs);
    }
    ensure!(
        !found.is_empty(),
        "found no certificate in {}; give SSL_CERT_FILE the absolute path of a PEM file",
        file.or(folders).unwrap_or_default()
    );
    Ok(found.iter().map(|der| Certificate::from_der(der)).collect::<Result<_, _>>()?)
}
