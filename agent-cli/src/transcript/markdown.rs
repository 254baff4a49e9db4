//! A session as Markdown, one stored event at a time.

use protocol::{Decision, Event, Source, Status, text_of};
use serde_json::Value;

use super::{bill, printable, subject};

/// The paragraphs for `event`, if it is worth any.
pub fn render(event: &Event, session_id: &str) -> Option<String> {
    let text = match event {
        Event::UserMessage(message) => match message.source {
            Source::Prompt => format!("## User\n\n{}\n\n## Agent", message.as_typed().trim_end()),
            Source::Steering => format!("**User:** {}", message.as_typed()),
            Source::Shell => format!("## User\n\n{}", fenced("", &message.text)),
            Source::System => quoted(&message.text),
        },
        Event::AssistantMessage(message) => {
            let calls = message.content.iter().filter_map(|block| block.as_call());
            let calls = calls.map(|call| render_call(&call.name, &call.input));
            let parts = std::iter::once(text_of(&message.content)).chain(calls);
            parts.filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join("\n\n")
        }
        Event::ToolResult(result) => {
            let label = if result.is_error { "Error from" } else { "Result of" };
            let diff = result.file.as_ref().and_then(|file| file.diff.as_ref());
            let body =
                diff.map_or_else(|| fenced("", &result.content), |diff| fenced("diff", diff));
            format!("{label} `{}`:\n\n{body}", result.name)
        }
        Event::ApprovalRequested(question) => quoted(&format!(
            "Allow {}? {} ({})\nAnswer with `agent approve {session_id} [--deny]`.",
            question.tool,
            subject(&question.input),
            question.reason
        )),
        Event::ApprovalResolved { decision, .. } => quoted(match decision {
            Decision::Allow => "Allowed.",
            Decision::Always => "Allowed, and from now on.",
            Decision::Deny => "Denied.",
        }),
        Event::SubagentStarted { session_id, agent, .. } => {
            quoted(&format!("The agent {agent} works in session {session_id}."))
        }
        Event::Compacted { summary, .. } => quoted(summary),
        Event::Notice { text } => quoted(&format!("Notice: {text}")),
        Event::RunFinished(end) => match (end.status, &end.error) {
            (Status::Done, _) | (_, None) => format!("*{}*", bill(end.turns, &end.usage)),
            (_, Some(error)) => quoted(&format!("No answer: {error}")),
        },
        _ => return None,
    };
    (!text.is_empty()).then(|| printable(&text).into_owned())
}

fn render_call(name: &str, input: &Value) -> String {
    format!("**{name}**\n\n{}", fenced("", &subject(input)))
}

pub fn quoted(text: &str) -> String {
    text.lines().map(|line| format!("> {line}")).collect::<Vec<_>>().join("\n")
}

/// A code block that nothing in `text` can close.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches('\n'))
}
