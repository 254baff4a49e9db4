//! `agent mcp`.

use anyhow::Result;
use protocol::api::{AddServer, Edited, Health, ListServers, RemoveServer, Servers};
use serde_json::{Value, json};

use super::ensure_run_by_user;
use crate::{
    cli::{
        Format,
        mcp::{Add, McpCommand},
    },
    failure::Failure,
    invocation::Invocation,
    output,
    transcript::printable,
};

pub async fn run(invocation: &Invocation, command: McpCommand) -> Result<()> {
    let Invocation { cwd, options, format, .. } = invocation;
    let cwd = cwd.clone();
    let report = |what: String, edited: Edited| match format {
        Format::Text => output::line(printable(&format!("{what} {}", edited.path.display()))),
        _ => output::json(&edited),
    };
    match command {
        McpCommand::Add(add) => {
            ensure_run_by_user("mcp add")?;
            let (name, scope) = (add.name.clone(), add.scope);
            let request = AddServer {
                cwd,
                name: name.clone(),
                server: add.entry()?,
                scope,
                env: options.env.clone(),
            };
            report(format!("Added {name} to"), invocation.connect().await?.call(request).await?)
        }
        McpCommand::Remove { name, scope } => {
            ensure_run_by_user("mcp remove")?;
            let request = RemoveServer { cwd, name: name.clone(), scope, env: options.env.clone() };
            report(format!("Removed {name} from"), invocation.connect().await?.call(request).await?)
        }
        McpCommand::List => {
            let request = ListServers { cwd, env: options.env.clone(), umask: options.umask };
            let listed = invocation.connect().await?.call(request).await?;
            if *format == Format::Text { show(&listed) } else { output::json(&listed) }
        }
    }
}

impl Add {
    fn entry(self) -> Result<Value> {
        let (first, arguments) = self.target.split_first().expect("clap requires one");
        let is_http = self.transport.map_or(first.contains("://"), |kind| kind == "http");
        let (mut entry, key, pairs) = match is_http {
            true if arguments.is_empty() && self.env.is_empty() => {
                (json!({"type": "http", "url": first}), "headers", self.header)
            }
            true => return Err(Failure::usage("a URL takes no arguments and no --env")),
            false if self.header.is_empty() => {
                (json!({"command": first, "args": arguments}), "env", self.env)
            }
            false => return Err(Failure::usage("--header goes with a URL, not with a command")),
        };
        if !pairs.is_empty() {
            entry[key] = Value::from_iter(pairs);
        }
        Ok(entry)
    }
}

fn show(Servers { servers, notices }: &Servers) -> Result<()> {
    notices.iter().for_each(|notice| output::note(format_args!("notice: {}", printable(notice))));
    if servers.is_empty() {
        output::note("no MCP server is declared here; `agent mcp add --help` shows how to add one");
    }
    for status in servers {
        let count = match (status.health, status.tools.len()) {
            (Health::Ready, 1) => ", 1 tool".into(),
            (Health::Ready, count) => format!(", {count} tools"),
            _ => String::new(),
        };
        let (server, health) = (&status.server, status.health);
        let mut text = format!("{}: {health}{count}", server.name);
        text += &format!("\n  {} (from {})", server.target, server.path.display());
        let problems = status.problems.iter().flat_map(|problem| problem.lines());
        text.extend(problems.flat_map(|line| ["\n  ", line]));
        output::line(printable(&text))?;
    }
    Ok(())
}
