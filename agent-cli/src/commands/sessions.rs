//! The commands that list, steer, copy and delete sessions.

use std::fmt::Write;

use anyhow::{Context, Result};
use protocol::{Decision, api::*};
use serde::Serialize;

use super::show::{self, Until};
use crate::{
    cli::{Format, SessionCommand},
    client::Client,
    invocation::Invocation,
    output,
    transcript::{age, one_line, printable, subject},
};

pub async fn run(invocation: &Invocation, command: SessionCommand) -> Result<()> {
    let client = &invocation.connect().await?;
    let format = invocation.format;
    match command {
        SessionCommand::Sessions { all, search } => {
            let cwd = (!all).then(|| invocation.cwd.clone());
            let listed = client.call(List { cwd, search, limit: None }).await?;
            if format == Format::Text && listed.sessions.is_empty() {
                output::note(if all {
                    "no sessions"
                } else {
                    "no sessions here; --all looks everywhere"
                });
            }
            report(format, &listed, || table(&listed.sessions, all))
        }
        SessionCommand::Attach { id } => {
            let session = invocation.session(client, id).await?;
            show::print(client, &session.session_id, format, Until::Idle).await
        }
        SessionCommand::Show { id } => {
            let session = client.call(Get { session_id: id }).await?;
            show::print(client, &session.session_id, format, Until::Now).await
        }
        SessionCommand::Send { id, text } => {
            let options = invocation.options.clone();
            let prompt = Prompt { session_id: id, text, steer: true, options, images: Vec::new() };
            report(format, &client.call(prompt).await?, String::new)
        }
        SessionCommand::Cancel { id } => {
            let outcome = client.call(Cancel { session_id: id, run_id: None }).await?;
            if !outcome.cancelled {
                output::note("no run was going");
            }
            report(format, &outcome, String::new)
        }
        SessionCommand::Approve { id, deny: true, .. } => answer(client, id, Decision::Deny).await,
        SessionCommand::Approve { id, always: true, .. } => {
            answer(client, id, Decision::Always).await
        }
        SessionCommand::Approve { id, .. } => answer(client, id, Decision::Allow).await,
        SessionCommand::Fork { id } => {
            let copy = client.call(Fork { session_id: id }).await?;
            report(format, &copy, || copy.session_id.clone())
        }
        SessionCommand::Rewind { id, prompts } => {
            let copy = client.call(Rewind { session_id: id, prompts: Some(prompts.get()) }).await?;
            for path in &copy.restored {
                output::note(format_args!("restored {}", printable(&path.to_string_lossy())));
            }
            report(format, &copy, || copy.session_id.clone())
        }
        SessionCommand::Rm { id: Some(session_id), .. } => {
            client.call(Remove { session_id }).await.map(drop)
        }
        SessionCommand::Rm { older_than, .. } => {
            let older_than_ms = older_than.and_then(|age| age.as_millis().try_into().ok());
            let pruned =
                client.call(Prune { older_than_ms: older_than_ms.unwrap_or(u64::MAX) }).await?;
            report(format, &pruned, || format!("sessions removed: {}", pruned.removed))
        }
    }
}

/// Prints a reply as JSON, or as `text` if there is any.
fn report(format: Format, reply: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
    if format != Format::Text {
        return output::json(reply);
    }
    Some(text())
        .filter(|text| !text.is_empty())
        .map_or(Ok(()), |text| output::line(text.trim_end()))
}

async fn answer(client: &Client, id: String, decision: Decision) -> Result<()> {
    super::ensure_run_by_user("approve")?;
    let SessionInfo { session_id, state, questions, .. } =
        client.call(Get { session_id: id }).await?;
    let question = questions.into_iter().next();
    let question =
        question.with_context(|| format!("session {session_id} is {state} and asks nothing"))?;
    client.call(Answer { session_id, approval_id: question.approval_id, decision }).await?;
    let verb = if decision == Decision::Deny { "denied" } else { "allowed" };
    output::note(printable(&format!("{verb} {}: {}", question.tool, subject(&question.input))));
    if decision == Decision::Always && !question.rules.is_empty() {
        output::note(printable(&format!("from now on: {}", question.rules.join(", "))));
    }
    Ok(())
}

fn table(sessions: &[SessionInfo], with_folders: bool) -> String {
    let mut table = String::new();
    for SessionInfo { session_id, cwd, title, state, updated_ms, questions } in sessions {
        let (state, age, title) = (state.to_string(), age(*updated_ms), one_line(title, 60));
        let _ = write!(table, "{session_id}  {state:7}  {age:>7}  {title}");
        if with_folders {
            let _ = write!(table, "  ({})", one_line(&cwd.to_string_lossy(), usize::MAX));
        }
        table.push('\n');
        for question in questions {
            let call = format!("{}: {}", question.tool, subject(&question.input));
            let _ = writeln!(table, "    asks to run {}", one_line(&call, 200));
        }
    }
    table
}
