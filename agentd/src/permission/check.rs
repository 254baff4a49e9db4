//! `permission.check`: the verdict on a call that nobody has made.

use anyhow::{Result, ensure};
use protocol::{
    ErrorCode,
    api::{Checked, Effect},
};
use serde_json::json;

use super::{Permissions, Sources, UNSANDBOXED, Verdict, judge, load, names};
use crate::scope::Scope;

pub fn check(scope: &Scope, tool: &str, argument: &str) -> Result<Checked> {
    let tool = names::own_name(tool);
    let unknown = load::unknown_tool(tool);
    ensure!(unknown.is_none(), ErrorCode::InvalidParams.error(unknown.unwrap_or_default()));
    let refusal = scope.require_trust().err();
    let sources = Sources { follows_project: refusal.is_none(), ..scope.sources() };
    let permissions = Permissions::load(sources, scope.options.mode)?;

    let (tool, input) = match tool {
        "bash" | UNSANDBOXED => {
            ("bash", json!({"command": argument, UNSANDBOXED: tool == UNSANDBOXED}))
        }
        _ => (tool, json!({"path": argument, "name": argument, "agent": argument})),
    };
    let Verdict { effect, reason, rule, remedy, .. } =
        judge(&permissions, scope.origin(), tool, &input);
    let mode = permissions.policy.lock().mode;
    let ignored = refusal.map(|error| format!("the project's allow rules are left out: {error:#}"));
    Ok(Checked {
        decision: effect,
        mode,
        reason,
        file: rule.as_ref().map(|rule| rule.file.clone()),
        rule: rule.map(|rule| rule.text.clone()),
        suggested_rules: if effect == Effect::Ask { remedy } else { Vec::new() },
        notices: permissions.notices.into_iter().chain(ignored).collect(),
    })
}
