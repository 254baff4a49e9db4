//! Claude Code's form: its names and inputs on the way in, and its JSON replies on the way out.

use std::path::{Path, PathBuf};

use protocol::Mode;
use serde_json::{Map, Value, json};

use super::{Advice, Call, Event, Finished, Hook, Occasion, Site, Subject, Verdict, flat};
use crate::{paths, permission::names};

/// The keys that differ: the tool, our key, and Claude Code's.
const RENAMED: [(&str, &str, &str); 2] =
    [("task", "agent", "subagent_type"), ("skill", "name", "skill")];

/// What a hook gets on stdin.
pub fn input(occasion: &Occasion, site: &Site) -> Map<String, Value> {
    let mut fields = flat::input(occasion, site);
    let mode = match site.mode {
        Mode::Plan => "plan",
        Mode::Ask => "default",
        Mode::Edits => "acceptEdits",
        Mode::Auto => "auto",
        Mode::Yes => "bypassPermissions",
    };
    fields.insert("permission_mode".into(), mode.into());
    // There is no such file, but scripts open it unasked.
    fields.insert("transcript_path".into(), "/dev/null".into());
    if let Subject::Call(call) = occasion.subject {
        let input = their_input(call, &site.workspace.cwd, site.environment.get("HOME"));
        if let Some(content) = fields.get_mut("tool_response").map(Value::take) {
            let is_error = fields["is_error"] == true;
            fields["tool_response"] = match call.tool {
                "bash" => json!({"stdout": content, "stderr": "", "interrupted": false}),
                _ => {
                    json!({"filePath": input["file_path"], "success": !is_error, "content": content})
                }
            };
        }
        fields["tool_name"] =
            (*names::claude_names(call.tool).first().unwrap_or(&call.tool)).into();
        fields["tool_input"] = input;
    }
    fields
}

fn their_input(call: Call, cwd: &Path, home: Option<&str>) -> Value {
    let Some(mut input) = call.input.as_object().cloned() else { return call.input.clone() };
    for (_, ours, theirs) in RENAMED.iter().filter(|(tool, ..)| *tool == call.tool) {
        rename(&mut input, ours, theirs);
    }
    let path_key = match call.tool {
        "read" | "write" | "edit" => Some("file_path"),
        "glob" | "grep" => Some("path"),
        _ => None,
    };
    if let Some((key, path)) = path_key.zip(paths::named_in(call.input).ok().flatten()) {
        input.retain(|key, _| key != "path" && key != "file_path");
        input.insert(key.into(), absolute(path, cwd, home).to_string_lossy().into());
    }
    if let Some(seconds) = timeout(call.tool, &input) {
        input["timeout"] = json!((seconds * 1e3) as u64);
    }
    input.into()
}

/// The input that a hook wants instead, in our terms.
fn our_input(tool: &str, mut input: Map<String, Value>) -> Value {
    for (_, ours, theirs) in RENAMED.iter().filter(|(of, ..)| *of == tool) {
        rename(&mut input, theirs, ours);
    }
    if let Some(milliseconds) = timeout(tool, &input) {
        input["timeout"] = json!(milliseconds / 1e3);
    }
    input.into()
}

fn timeout(tool: &str, input: &Map<String, Value>) -> Option<f64> {
    input.get("timeout").filter(|_| tool == "bash")?.as_f64()
}

fn rename(input: &mut Map<String, Value>, from: &str, to: &str) {
    let value = input.remove(from);
    input.extend(value.map(|value| (to.to_owned(), value)));
}

/// Links keep their names, which guards look for, unless `..` or `~` hides where the path leads.
fn absolute(path: &str, cwd: &Path, home: Option<&str>) -> PathBuf {
    let is_plain = !path.starts_with('~') && !path.split('/').any(|part| part == "..");
    let resolved = (!is_plain).then(|| paths::resolve(path, cwd, home).ok()).flatten();
    resolved.unwrap_or_else(|| cwd.join(path).components().collect())
}

pub fn verdict(hook: &Hook, occasion: &Occasion, finished: Finished) -> Verdict {
    let Finished { code, stdout, stderr } = finished;
    // Each field is read on its own, so that one of the wrong type cannot void a denial.
    let reply = serde_json::from_str::<Value>(&stdout).ok().filter(Value::is_object);
    let is_plain = reply.is_none();
    let reply = reply.unwrap_or_default();
    let specific = &reply["hookSpecificOutput"];
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let reason = text(&specific["permissionDecisionReason"]).or_else(|| text(&reply["reason"]));

    let mut verdict = Verdict::default();
    verdict.notices.extend(text(&reply["systemMessage"]));
    verdict.additions.extend(text(&specific["additionalContext"]));
    if reply["continue"] == false {
        verdict.halt = Some(hook.reason(text(&reply["stopReason"]).unwrap_or_default()));
    }
    match code {
        0 if is_plain && matches!(hook.event, Event::SessionStart | Event::UserPromptSubmit) => {
            verdict.additions.push(stdout);
        }
        0 | 2 => {}
        _ => verdict.notices.push(hook.failure(code, &stderr)),
    }

    let decisions = [&specific["permissionDecision"], &reply["decision"]];
    let says = |words: &[&str]| decisions.iter().any(|said| words.iter().any(|word| *said == word));
    if code == 2 || says(&["deny", "block"]) {
        let stderr = Some(stderr).filter(|text| code == 2 && !text.trim().is_empty());
        let reason = hook.reason(stderr.or(reason).unwrap_or_default());
        match hook.event {
            Event::SessionStart => verdict.notices.push(reason),
            Event::PostToolUse => verdict.additions.push(reason),
            _ => verdict.block = Some(reason),
        }
    } else if let (Event::PreToolUse, Subject::Call(call)) = (hook.event, occasion.subject) {
        if says(&["ask", "defer"]) {
            verdict.advice = Advice::Ask(hook.reason(reason.unwrap_or_default()));
        } else if says(&["allow", "approve"]) {
            verdict.advice = Advice::Allow;
        }
        let updated = specific["updatedInput"].as_object().cloned();
        verdict.input = updated.map(|input| our_input(call.tool, input));
    }
    verdict
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inputs_are_translated_there_and_back() {
        let cases = [
            ("bash", json!({"timeout": 1.5}), json!({"timeout": 1500}), None),
            ("task", json!({"agent": "a"}), json!({"subagent_type": "a"}), None),
            (
                "mcp__x__y",
                json!({"path": "a", "timeout": 1}),
                json!({"path": "a", "timeout": 1}),
                None,
            ),
            (
                "write",
                json!({"path": "./none/../.env"}),
                json!({"file_path": "/project/.env"}),
                Some(json!({"file_path": "/project/.env"})),
            ),
        ];
        for (tool, ours, theirs, back) in cases {
            let call = Call { id: "", tool, input: &ours };
            assert_eq!(their_input(call, "/project".as_ref(), None), theirs);
            assert_eq!(our_input(tool, theirs.as_object().unwrap().clone()), back.unwrap_or(ours));
        }
    }
}
