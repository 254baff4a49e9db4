//! Our own form: a hook is told of calls as the model made them, and replies in plain text.

use serde_json::{Map, Value, json};

use super::{Event, Finished, Hook, Occasion, Site, Subject, Verdict};

/// What a hook gets on stdin.
pub fn input(occasion: &Occasion, site: &Site) -> Map<String, Value> {
    let mut fields = vec![
        ("hook_event_name", json!(occasion.event.to_string())),
        ("session_id", json!(site.session_id)),
        ("cwd", json!(site.workspace.cwd)),
    ];
    if let Some((name, id)) = site.subagent {
        fields.extend([("agent_type", json!(name)), ("agent_id", json!(id))]);
    }
    if let Subject::Call(call) = occasion.subject {
        fields.extend([
            ("tool_name", json!(call.tool)),
            ("tool_input", call.input.clone()),
            ("tool_use_id", json!(call.id)),
        ]);
    }
    let mut fields: Map<_, _> =
        fields.into_iter().map(|(key, value)| (key.into(), value)).collect();
    if let Value::Object(details) = (occasion.details)() {
        fields.extend(details);
    }
    fields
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
