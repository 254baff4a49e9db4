//! The way of every tool call: hook, permission, run, cap the output, hook. However a call ends,
//! it ends with a result.

mod gate;
mod hooks;

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::join_all;
use protocol::{Event, ToolResult, ToolUse};
use serde_json::json;

use crate::{
    conversation::ToolSpec,
    hooks::Event::{PostToolUse, PreToolUse},
    panics, text,
    tool::{Call, Context, Output, Tool, capture, unquote},
};

pub struct Pipeline {
    pub context: Context,
    tools: Vec<Arc<dyn Tool>>,
    /// In the order of `tools`.
    pub specs: Arc<[ToolSpec]>,
    /// The name of the agent whose calls these are, unless it is the top one.
    pub subagent: Option<String>,
}

impl Pipeline {
    pub fn new(context: Context, tools: Vec<Arc<dyn Tool>>, subagent: Option<String>) -> Self {
        let specs = tools.iter().map(|tool| tool.spec()).collect();
        Self { context, tools, specs, subagent }
    }

    /// Runs the calls of one reply. It fails only on a bug, or if the session cannot be saved.
    pub async fn run_all(&self, calls: &[ToolUse]) -> Result<()> {
        let is_social = |call: &ToolUse| self.tool(call).is_some_and(Tool::runs_side_by_side);
        let together = |a: &ToolUse, b: &ToolUse| is_social(a) && is_social(b) && a.id != b.id;
        let groups: Vec<&[ToolUse]> = calls.chunk_by(together).collect();
        for group in groups {
            // A panic must not drop the calls beside it: a subagent's session would stay open.
            let calls: Vec<_> = group.iter().map(|call| panics::contain(self.run(call))).collect();
            join_all(calls).await.into_iter().collect::<Result<()>>()?;
        }
        Ok(())
    }

    fn tool(&self, call: &ToolUse) -> Option<&dyn Tool> {
        self.specs.iter().position(|spec| spec.name == call.name).map(|index| &*self.tools[index])
    }

    /// It comes first, so that hooks and rules see the very input that the tool gets.
    fn unquoted(&self, call: &ToolUse) -> Option<ToolUse> {
        let spec = self.specs.iter().find(|spec| spec.name == call.name)?;
        let input = unquote::arguments(&call.input, &spec.input_schema)?;
        Some(ToolUse { input, ..call.clone() })
    }

    async fn run(&self, call: &ToolUse) -> Result<()> {
        // The end of the run closes the calls that never started.
        if self.context.cancel.is_cancelled() || self.ensure_not_halted().is_err() {
            return Ok(());
        }
        let unquoted = self.unquoted(call);
        let Output { content, is_error, images, file } =
            self.output_of(unquoted.as_ref().unwrap_or(call)).await?;
        let (tool_use_id, name) = (call.id.clone(), call.name.clone());
        let result = ToolResult { tool_use_id, name, content, is_error, images, file };
        self.context.session.record(Event::ToolResult(result)).map(drop)
    }

    async fn output_of(&self, call: &ToolUse) -> Result<Output> {
        let context = &self.context;
        let meant = self.tools.iter().find_map(|tool| tool.stands_for(call));
        let call = meant.as_ref().map_or(call, |(_, call)| call);
        let Some(tool) = meant.as_ref().map(|(tool, _)| *tool).or_else(|| self.tool(call)) else {
            let names: Vec<&str> = self.specs.iter().map(|spec| &*spec.name).collect();
            let (name, names) = (&call.name, names.join(", "));
            return Ok(Output::error(format!("unknown tool \"{name}\"; the tools are: {names}")));
        };
        if let Some(problem) = &call.malformed {
            return Ok(Output::error(format!("bad input: the arguments are not JSON: {problem}")));
        }
        let verdict = self.fire(PreToolUse, call.into(), &|| json!({})).await?;
        if let Some(reason) = verdict.block.or(verdict.halt) {
            return Ok(Output::error(reason));
        }
        let changed = verdict.input.map(|input| ToolUse { input, ..call.clone() });
        let call = changed.as_ref().unwrap_or(call);
        let mut ruling = match context.scope.judge(&call.name, &call.input) {
            Ok(ruling) => ruling,
            Err(bad_input) => return Ok(Output::error(format!("{bad_input:#}"))),
        };
        let judged_path = ruling.judged_path.take();
        if let Some(refusal) = gate::check(context, tool, call, ruling, verdict.advice).await? {
            return Ok(Output::error(refusal));
        }
        let seq = context.session.record(Event::ToolStarted {
            tool_use_id: call.id.clone(),
            name: call.name.clone(),
            input: call.input.clone(),
        })?;
        let output =
            tool.run(&Call { context, id: &call.id, input: &call.input, seq, judged_path }).await;
        let output = output.unwrap_or_else(|error| Output::error(format!("{error:#}")));
        let locations = &context.scope.locations;
        let (mut content, is_error) = (capture::cap(output.content, locations), output.is_error);
        let details = || json!({"tool_response": content, "is_error": is_error});
        let after = self.fire(PostToolUse, call.into(), &details).await?;
        for addition in verdict.additions.iter().chain(&after.additions) {
            text::append_line(&mut content, addition);
        }
        Ok(Output { content: capture::cap(content, locations), ..output })
    }
}
