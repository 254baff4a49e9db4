//! `agent check` and `agent trust`.

use anyhow::Result;
use protocol::api::{Check, Trust, TrustStatus};

use super::ensure_run_by_user;
use crate::{
    cli::{Format, PermissionCommand},
    invocation::Invocation,
    output,
    transcript::printable,
};

pub async fn run(invocation: &Invocation, command: PermissionCommand) -> Result<()> {
    match command {
        PermissionCommand::Check { tool, argument } => check(invocation, tool, argument).await,
        PermissionCommand::Trust { show, revoke } => trust(invocation, show, revoke).await,
    }
}

async fn check(invocation: &Invocation, tool: String, argument: Option<String>) -> Result<()> {
    let Invocation { cwd, options, format, .. } = invocation;
    let (argument, env) = (argument.unwrap_or_default(), options.env.clone());
    let request = Check { cwd: cwd.clone(), tool, argument, mode: options.mode, env };
    let checked = invocation.connect().await?.call(request).await?;
    if *format != Format::Text {
        return output::json(&checked);
    }
    for notice in &checked.notices {
        output::note(format_args!("notice: {}", printable(notice)));
    }
    output::line(format_args!("{}\n{}", checked.decision, printable(&checked.reason)))?;
    match checked.suggested_rules.join(", ") {
        rules if rules.is_empty() => Ok(()),
        rules => output::line(format_args!("to allow it: {}", printable(&rules))),
    }
}

async fn trust(invocation: &Invocation, show: bool, revoke: bool) -> Result<()> {
    if !show {
        ensure_run_by_user("trust")?;
    }
    let client = invocation.connect().await?;
    let env = &invocation.options.env;
    let request = |grant| Trust { cwd: invocation.cwd.clone(), grant, revoke, env: env.clone() };
    let seen = client.call(request(None)).await?;
    let grants = !show && !revoke;
    let now =
        if grants { client.call(request(Some(seen.digest.clone()))).await? } else { seen.clone() };
    if invocation.format != Format::Text {
        return output::json(&now);
    }
    let heading = match seen.pending.is_empty() {
        true => "Nothing needs trust in",
        false if grants => "Now trusted in",
        false => "Waiting for trust in",
    };
    output::line(printable(&format!("{heading} {}{}", seen.project.display(), list(&seen))))
}

fn list(status: &TrustStatus) -> String {
    let mut text = String::new();
    for group in status.pending.chunk_by(|a, b| (&a.file, &a.why) == (&b.file, &b.why)) {
        let file = group[0].file.strip_prefix(&status.project).unwrap_or(&group[0].file);
        text += &format!("\n\n{} ({})", file.display(), group[0].why);
        text.extend(group.iter().map(|item| format!("\n  {}", item.what)));
    }
    text
}
