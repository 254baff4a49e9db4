//! A declaration resolved for one client. It holds all that a server ever learns of that client,
//! so two clients with equal launches can share one server.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use protocol::{CALL_MARKER, Variables};

use super::declaration::{Entry, Text};
use crate::{process::Environment, workspace::PROJECT_VARIABLES};

/// What any program needs to find its files, its display and the network.
const BASE_VARIABLES: &[&str] = &[
    "ALL_PROXY",
    "DISPLAY",
    "DOCKER_HOST",
    "HOME",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "LANG",
    "LC_ALL",
    "LOGNAME",
    "NODE_EXTRA_CA_CERTS",
    "NO_PROXY",
    "PATH",
    "SHELL",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "TMPDIR",
    "TZ",
    "USER",
    "WAYLAND_DISPLAY",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_RUNTIME_DIR",
    "all_proxy",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];
/// Masking shorter values, such as `1` or `debug`, would only garble messages.
const SHORTEST_SECRET: usize = 8;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Launch {
    pub name: String,
    pub project: PathBuf,
    pub transport: Transport,
    variables: Variables,
    umask: Option<u32>,
    secrets: BTreeSet<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Transport {
    Stdio { command: String, args: Vec<String>, folder: PathBuf },
    Http { url: String, headers: BTreeMap<String, String> },
}

/// Fills in `${NAME}` and `${NAME:-DEFAULT}`.
pub struct Resolver<'a> {
    client: &'a Environment,
    project: &'a Path,
    /// What a program hands over is final; only what people write is expanded.
    is_literal: bool,
    secrets: BTreeSet<String>,
    /// The variables that had no value, and were left as they were written.
    pub unset: BTreeSet<String>,
}

impl<'a> Resolver<'a> {
    pub fn new(client: &'a Environment, project: &'a Path, is_literal: bool) -> Self {
        Self { client, project, is_literal, secrets: BTreeSet::new(), unset: BTreeSet::new() }
    }

    pub fn launch(&mut self, name: &str, entry: &Entry) -> Result<Launch> {
        let base = BASE_VARIABLES.iter().chain(&PROJECT_VARIABLES);
        let base = base.filter_map(|name| Some((name.to_string(), self.value(name)?.to_owned())));
        let mut variables: Variables = base.collect();
        variables.insert(CALL_MARKER.into(), "mcp".into());
        variables.extend(self.expand_values(&entry.env));
        let transport = self.transport(entry)?;
        let mut secrets = std::mem::take(&mut self.secrets);
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET && !secret.starts_with('/'));
        let (name, project, umask) = (name.to_owned(), self.project.to_owned(), self.client.umask);
        Ok(Launch { name, project, transport, variables, umask, secrets })
    }

    fn transport(&mut self, entry: &Entry) -> Result<Transport> {
        let kind = entry.kind.as_deref().map(str::to_lowercase);
        match (kind.as_deref(), &entry.command, &entry.url) {
            (None | Some("stdio"), Some(command), _) => {
                let args = entry.args.iter().flatten().map(|Text(text)| self.expand(text));
                let args = args.collect();
                let folder = self.project.join(self.expand(entry.cwd.as_deref().unwrap_or("")));
                Ok(Transport::Stdio { command: self.expand(command), args, folder })
            }
            (None | Some("http" | "streamable-http" | "streamablehttp"), _, Some(url)) => {
                let url = self.expand(url);
                let scheme = url.split_once("://").map(|(scheme, _)| scheme.to_lowercase());
                let is_web = matches!(scheme.as_deref(), Some("http" | "https"));
                ensure!(is_web, "its \"url\" must start with http:// or https://");
                self.secrets.insert(url.clone());
                self.secrets.extend(url.split_once('?').map(|(_, query)| query.to_owned()));
                Ok(Transport::Http { url, headers: self.expand_values(&entry.headers) })
            }
            (None | Some("stdio" | "http"), ..) => {
                bail!("it needs a \"command\" (type stdio) or a \"url\" (type http)")
            }
            (Some(kind), ..) => {
                bail!("the type \"{kind}\" is not supported; use stdio, or http (streamable HTTP)")
            }
        }
    }

    fn value(&self, name: &str) -> Option<&'a str> {
        match PROJECT_VARIABLES.contains(&name) {
            true => self.project.to_str(),
            false => self.client.variables.get(name).map(String::as_str),
        }
    }

    fn expand_values(&mut self, map: &Option<BTreeMap<String, Text>>) -> Variables {
        let expand = |(name, Text(value)): (&String, &Text)| {
            let value = self.expand(value);
            // A server may quote the token of `Bearer TOKEN` by itself.
            let last_word = value.split_whitespace().next_back().unwrap_or_default();
            self.secrets.extend([value.clone(), last_word.to_owned()]);
            (name.clone(), value)
        };
        map.iter().flatten().map(expand).collect()
    }

    fn expand(&mut self, mut text: &str) -> String {
        let mut expanded = String::new();
        while !self.is_literal
            && let Some((before, rest)) = text.split_once("${")
            && let Some((inside, after)) = rest.split_once('}')
        {
            let (name, default) = inside.split_once(":-").unzip();
            let name = name.unwrap_or(inside);
            let value = self.value(name).filter(|value| default.is_none() || !value.is_empty());
            self.secrets.extend(value.map(str::to_owned));
            expanded += before;
            match value.or(default) {
                Some(value) => expanded += value,
                None => {
                    self.unset.insert(name.to_owned());
                    expanded.extend(["${", inside, "}"]);
                }
            }
            text = after;
        }
        expanded + text
    }
}

impl Launch {
    pub fn environment(&self) -> Environment {
        Environment { variables: self.variables.clone(), umask: self.umask }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.transport, Transport::Http { .. })
    }

    /// `text` without this server's secrets: what is said of a failure gets stored.
    pub fn mask(&self, text: String) -> String {
        let mut secrets: Vec<_> = self.secrets.iter().collect();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets.into_iter().fold(text, |text, secret| text.replace(secret, "***"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn expand(text: &str) -> (String, Vec<String>) {
        let variables = [("A", "1"), ("EMPTY", ""), ("NESTED", "${A}")];
        let variables = variables.map(|(name, value)| (name.into(), value.into())).into();
        let client = Environment { variables, umask: None };
        let mut resolver = Resolver::new(&client, Path::new("/p"), false);
        (resolver.expand(text), resolver.unset.into_iter().collect())
    }

    #[test]
    fn variables_expand_once() {
        for (text, expanded) in [
            ("x${A}y${A}", "x1y1"),
            ("${A:-2} ${B:-2} ${EMPTY:-2} ${B:-}", "1 2 2 "),
            ("[${EMPTY}]", "[]"),
            ("${NESTED}", "${A}"),
            ("$A ${A", "$A ${A"),
            ("${CLAUDE_PROJECT_DIR}/x", "/p/x"),
        ] {
            assert_eq!(expand(text), (expanded.to_owned(), vec![]));
        }
        assert_eq!(expand("a ${B} ${A}"), ("a ${B} 1".to_owned(), vec!["B".to_owned()]));
    }

    proptest! {
        #[test]
        fn text_that_names_no_known_variable_and_no_default_stays(text in "[${}:é b]{0,40}") {
            prop_assert_eq!(expand(&text).0, text);
        }
    }
}
