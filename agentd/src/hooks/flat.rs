//! Our own form: a hook is told of calls as the model made them, and replies in plain text.

use serde_json::{Map, Value, json};

use super::{Event, Finished, Hook, Occasion, Site, Verdict};

/// What a hook gets on stdin.
pub fn input(occasion: &Occasion, site: &Site) -> Map<String, Value> {
    let mut fields = vec![
        ("hook_event_name", json!(occasion.event(site).to_string())),
        ("session_id", json!(site.session_id)),
        ("cwd", json!(site.workspace.cwd)),
    ];
    if let Some((name, id)) = site.subagent {
        fields.extend([("agent_type", json!(name)), ("agent_id", json!(id))]);
    }
    if let Some(call) = occasion.call() {
        fields.extend([
            ("tool_name", json!(call.tool)),
            ("tool_input", call.input.clone()),
            ("tool_use_id", json!(call.id)),
        ]);
    }
    fields.extend(match *occasion {
        Occasion::SessionStart { is_resumed } => {
            vec![("source", json!(Occasion::source(is_resumed)))]
        }
        Occasion::Prompt(prompt) => vec![("prompt", json!(prompt))],
        Occasion::BeforeCall(_) => vec![],
        Occasion::AfterCall { content, is_error, .. } => {
            vec![("tool_response", json!(content)), ("is_error", json!(is_error))]
        }
        Occasion::Stop { answer, is_repeat } => {
            vec![("last_assistant_message", json!(answer)), ("stop_hook_active", json!(is_repeat))]
        }
    });
    fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

pub fn verdict(hook: &Hook, finished: Finished) -> Verdict {
    let mut verdict = Verdict::default();
    match (hook.event, finished.code) {
        (_, 0) => {}
        (Event::PreToolUse, 2) => verdict.block = Some(hook.reason(finished.stderr)),
        _ => verdict.notices.push(hook.failure(finished.code, &finished.stderr)),
    }
    // Whatever the exit code: a linter that finds something exits 1.
    if matches!(hook.event, Event::SessionStart | Event::UserPromptSubmit | Event::PostToolUse) {
        verdict.additions.push(finished.stdout);
    }
    verdict
}
