//! The permission check: the engine's verdict, a hook's word on it, and then the user's.

use anyhow::Result;
use protocol::{Approval, Decision, Mode, ToolUse, api::Effect};

use crate::{
    hooks::Advice,
    permission::Verdict,
    tool::{Context, Tool},
};

/// Why the call may not run, if it may not.
pub async fn check(
    context: &Context,
    tool: &dyn Tool,
    call: &ToolUse,
    verdict: Verdict,
    advice: Advice,
) -> Result<Option<String>> {
    let scope = &context.scope;
    let is_firm =
        verdict.rule.is_some() || scope.permissions.leaves_sandbox(&call.name, &call.input);
    let verdict = match (verdict.effect, advice) {
        (Effect::Ask, Advice::Allow) if !is_firm => return Ok(None),
        (Effect::Allow | Effect::Ask, Advice::Ask(why)) if scope.mode != Mode::Yes => {
            Verdict::new(Effect::Ask, format!("a hook asks: {why}"))
        }
        _ => verdict,
    };
    match verdict.effect {
        Effect::Allow => Ok(None),
        Effect::Deny => refuse(context, format!("{} is denied: {}", call.name, verdict.reason), ""),
        Effect::Ask if scope.options.unattended => {
            let refusal = format!(
                "{} needs permission, and nobody can be asked: {}",
                call.name, verdict.reason
            );
            refuse(context, refusal, &remedy(&verdict))
        }
        Effect::Ask => ask(context, tool, call, verdict).await,
    }
}

fn refuse(context: &Context, refusal: String, remedy: &str) -> Result<Option<String>> {
    let refusal = format!("{refusal}.{remedy}");
    if context.scope.options.unattended {
        context.session.notice(&refusal)?;
    }
    Ok(Some(refusal))
}

fn remedy(verdict: &Verdict) -> String {
    match verdict.remedy.join(", ") {
        rules if rules.is_empty() => {
            " The user can approve it in the terminal UI, or pass --yes.".into()
        }
        rules => format!(" The user can add {rules} to \"allow\" in .agent/settings.local.json."),
    }
}

async fn ask(
    context: &Context,
    tool: &dyn Tool,
    call: &ToolUse,
    verdict: Verdict,
) -> Result<Option<String>> {
    let Context { session, scope, cancel, .. } = context;
    let approval = Approval {
        tool_use_id: call.id.clone(),
        tool: call.name.clone(),
        input: call.input.clone(),
        reason: verdict.reason,
        rules: verdict.remedy.clone(),
        diff: tool.preview(context, &call.input).await,
        ..Approval::default()
    };
    match session.ask(approval, cancel).await? {
        Decision::Deny if cancel.is_cancelled() => {
            return Ok(Some("This call never ran: the run was cancelled.".into()));
        }
        Decision::Deny => return Ok(Some("The user denied this call.".into())),
        Decision::Allow => {}
        Decision::Always if verdict.remedy.is_empty() => {
            session.notice("allowed this once: no rule can stand for this call")?;
        }
        Decision::Always => {
            if let Err(error) = scope.save_rules(&verdict.remedy) {
                session.notice(format!("the rule holds for this run only: {error:#}"))?;
            }
        }
    }
    Ok(None)
}
