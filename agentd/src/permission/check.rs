//! The verdict on a call that nobody has made.

use anyhow::{Result, bail};
use protocol::{
    ErrorCode, Mode,
    api::{Checked, Effect},
};
use serde_json::json;

use super::{Permissions, Sources, UNSANDBOXED, Verdict, names};

impl Sources<'_> {
    /// `argument` is the command, path or name.
    pub fn check(self, mode: Option<Mode>, tool: &str, argument: &str) -> Result<Checked> {
        let tool = names::own_name(tool);
        if let Some(problem) = self.unknown_tool(tool) {
            bail!(ErrorCode::InvalidParams.error(problem));
        }
        let (tool, input) = match tool {
            "bash" | UNSANDBOXED => {
                ("bash", json!({"command": argument, UNSANDBOXED: tool == UNSANDBOXED}))
            }
            _ => (tool, json!({"path": argument, "name": argument, "agent": argument})),
        };
        let permissions = Permissions::load(self, mode)?;
        let Verdict { effect, reason, rule, remedy, .. } = permissions.judge(tool, &input)?;
        Ok(Checked {
            decision: effect,
            mode: permissions.mode(),
            reason,
            file: rule.as_ref().map(|rule| rule.file.clone()),
            rule: rule.map(|rule| rule.text.clone()),
            suggested_rules: if effect == Effect::Ask { remedy } else { Vec::new() },
            notices: permissions.notices,
        })
    }
}
