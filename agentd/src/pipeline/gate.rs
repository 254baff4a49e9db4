//! The permission check.

use anyhow::Result;
use protocol::{Approval, Decision, Mode, ToolUse};

use crate::tool::Context;

/// Why the call may not run, if it may not.
pub async fn check(context: &Context, call: &ToolUse) -> Result<Option<String>> {
    let scope = &context.scope;
    if scope.mode == Mode::Yes {
        return Ok(None);
    }
    if scope.options.unattended {
        let refusal = format!("{} needs permission; pass --yes to allow it", call.name);
        context.session.notice(&refusal)?;
        return Ok(Some(refusal));
    }
    let approval = Approval {
        tool_use_id: call.id.clone(),
        tool: call.name.clone(),
        input: call.input.clone(),
        reason: "no rule allows it".into(),
        ..Approval::default()
    };
    let decision = context.session.ask(approval, &context.cancel).await?;
    Ok((decision == Decision::Deny).then(|| "The user denied this call.".into()))
}
