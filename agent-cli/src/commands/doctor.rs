//! `agent doctor`: what stands between the user and a run. It calls no model and no server.

use anyhow::{Result, ensure};
use protocol::{
    Mode,
    api::{Check, Config, Trust},
};
use serde::Serialize;
use serde_json::json;

use super::models;
use crate::{cli::Format, client::Client, invocation::Invocation, output, transcript::printable};

/// Where the details of a finding start.
const MARGIN: usize = 19;

#[derive(Serialize)]
struct Finding {
    name: &'static str,
    status: Status,
    detail: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    /// Runs work, but not wholly as meant.
    Warning,
    Error,
}

pub async fn run(invocation: &Invocation) -> Result<()> {
    let mut examination = Examination { invocation, findings: Vec::new() };
    examination.perform().await;
    let findings = examination.findings;
    match invocation.format {
        Format::Text => findings.iter().try_for_each(|finding| output::line(finding.line()))?,
        _ => output::json(&json!({"checks": findings}))?,
    }
    let failed = findings.iter().filter(|finding| finding.status == Status::Error);
    let failed: Vec<_> = failed.map(|finding| finding.name).collect();
    ensure!(
        failed.is_empty(),
        "a run would fail; see the lines above for {}",
        failed.join(" and ")
    );
    Ok(())
}

impl Finding {
    fn line(&self) -> String {
        let status = match self.status {
            Status::Ok => "ok",
            Status::Warning => "warning",
            Status::Error => "error",
        };
        let detail = printable(&self.detail).replace('\n', &format!("\n{:MARGIN$}", ""));
        format!("{:MARGIN$}{detail}", format!("{status:9}{}", self.name))
    }
}

struct Examination<'a> {
    invocation: &'a Invocation,
    findings: Vec<Finding>,
}

impl Examination<'_> {
    /// Nothing can be learned without the daemon, or with settings that cannot be read.
    async fn perform(&mut self) -> Option<()> {
        let client = self.unless_failed("daemon", self.invocation.connect().await)?;
        let protocol::api::Identity { version, pid, socket, .. } = &client.daemon;
        self.add(
            "daemon",
            Status::Ok,
            format!("agentd {version}, pid {pid}, {}", socket.display()),
        );

        let settings = self.settings(&client).await;
        let rule_notices = self.unless_failed("settings", settings)?;
        let trust = self.trust(&client).await;
        self.unless_failed("trust", trust);
        let model = self.model(&client).await;
        self.unless_failed("model", model);
        let sandbox = self.sandbox(&client, &rule_notices).await;
        self.unless_failed("sandbox", sandbox)
    }

    /// Returns the notices about permission rules.
    async fn settings(&mut self, client: &Client) -> Result<Vec<String>> {
        let (cwd, env) = (self.invocation.cwd.clone(), self.invocation.options.env.clone());
        let config = client.call(Config { cwd, env }).await?;
        let rule_notices = self.permission_notices(client, Mode::Ask).await?;
        let mut notices = config.notices;
        notices.extend(rule_notices.iter().cloned());
        notices.sort();
        notices.dedup();
        if notices.is_empty() {
            let files: Vec<_> =
                config.files.iter().map(|file| file.display().to_string()).collect();
            let detail = if files.is_empty() { "built-in only".into() } else { files.join(", ") };
            self.add("settings", Status::Ok, detail);
        } else {
            self.add("settings", Status::Warning, notices.join("\n"));
        }
        Ok(rule_notices)
    }

    async fn trust(&mut self, client: &Client) -> Result<()> {
        let trust = client
            .call(Trust {
                cwd: self.invocation.cwd.clone(),
                env: self.invocation.options.env.clone(),
                ..Trust::default()
            })
            .await?;
        let Some(first) = trust.pending.first() else {
            self.add("trust", Status::Ok, "nothing in the project waits for it");
            return Ok(());
        };
        let detail = format!(
            "{} needs your trust, because {}\n\
             Review it with `agent trust --show`, and accept it with `agent trust`",
            first.file.display(),
            first.why
        );
        self.add("trust", if trust.trusted { Status::Warning } else { Status::Error }, detail);
        Ok(())
    }

    async fn model(&mut self, client: &Client) -> Result<()> {
        let listed = models::list(self.invocation, client, false).await?;
        let name = listed.default.unwrap_or_default();
        let provider = listed.providers.iter().find(|p| Some(&*p.name) == name.split('/').next());
        let variable = provider.and_then(|provider| provider.api_key_env.as_deref());
        let lacks_key =
            variable.is_some_and(|name| std::env::var(name).unwrap_or_default().is_empty());
        let (status, key) = match (listed.problem, variable) {
            (Some(problem), _) if !lacks_key => anyhow::bail!(problem),
            (Some(problem), _) => (Status::Error, problem),
            (None, Some(name)) => (Status::Ok, format!("{name} is set; `agent models` tries it")),
            (None, None) => (Status::Ok, "the provider takes none".to_owned()),
        };
        self.add("model", Status::Ok, name);
        self.add("key", status, key);
        Ok(())
    }

    /// Mode `auto` adds a notice to those of the rules if it has no sandbox.
    async fn sandbox(&mut self, client: &Client, rule_notices: &[String]) -> Result<()> {
        let notices = self.permission_notices(client, Mode::Auto).await?;
        match notices.into_iter().find(|notice| !rule_notices.contains(notice)) {
            Some(why) => self.add("sandbox", Status::Warning, format!("under --mode auto, {why}")),
            None => self.add("sandbox", Status::Ok, "--mode auto can confine commands here"),
        }
        Ok(())
    }

    async fn permission_notices(&self, client: &Client, mode: Mode) -> Result<Vec<String>> {
        let (cwd, env) = (self.invocation.cwd.clone(), self.invocation.options.env.clone());
        let (tool, argument) = ("bash".to_owned(), "true".to_owned());
        Ok(client.call(Check { cwd, tool, argument, mode: Some(mode), env }).await?.notices)
    }

    fn unless_failed<T>(&mut self, name: &'static str, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|error| self.add(name, Status::Error, format!("{error:#}"))).ok()
    }

    fn add(&mut self, name: &'static str, status: Status, detail: impl Into<String>) {
        self.findings.push(Finding { name, status, detail: detail.into() });
    }
}
