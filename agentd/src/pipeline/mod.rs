//! The way of every tool call: hook, permission, run, cap the output, hook. However a call ends,
//! it ends with a result.

mod gate;

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::join_all;
use protocol::{Event, ToolResult, ToolUse};

use crate::{
    conversation::ToolSpec,
    tool::{Call, Context, Output, Tool, capture},
};

pub struct Pipeline {
    pub context: Context,
    tools: Vec<Arc<dyn Tool>>,
    /// In the order of `tools`.
    pub specs: Vec<ToolSpec>,
}

impl Pipeline {
    pub fn new(context: Context, tools: Vec<Arc<dyn Tool>>) -> Self {
        let specs = tools.iter().map(|tool| tool.spec()).collect();
        Self { context, tools, specs }
    }

    /// Runs the calls of one reply. It fails only if the session cannot be saved.
    pub async fn run_all(&self, calls: &[ToolUse]) -> Result<()> {
        let is_social = |call: &ToolUse| self.tool(call).is_some_and(Tool::runs_side_by_side);
        let together = |a: &ToolUse, b: &ToolUse| is_social(a) && is_social(b) && a.id != b.id;
        let groups: Vec<&[ToolUse]> = calls.chunk_by(together).collect();
        for group in groups {
            let calls: Vec<_> = group.iter().map(|call| self.run(call)).collect();
            join_all(calls).await.into_iter().collect::<Result<()>>()?;
        }
        Ok(())
    }

    fn tool(&self, call: &ToolUse) -> Option<&dyn Tool> {
        self.specs.iter().position(|spec| spec.name == call.name).map(|index| &*self.tools[index])
    }

    async fn run(&self, call: &ToolUse) -> Result<()> {
        // The end of the run closes the calls that never started.
        if self.context.cancel.is_cancelled() {
            return Ok(());
        }
        let Output { content, is_error, images, file } = self.output_of(call).await?;
        let (tool_use_id, name) = (call.id.clone(), call.name.clone());
        let result = ToolResult { tool_use_id, name, content, is_error, images, file };
        self.context.session.record(Event::ToolResult(result)).map(drop)
    }

    async fn output_of(&self, call: &ToolUse) -> Result<Output> {
        let context = &self.context;
        let Some(tool) = self.tool(call) else {
            let names: Vec<&str> = self.specs.iter().map(|spec| &*spec.name).collect();
            let (name, names) = (&call.name, names.join(", "));
            return Ok(Output::error(format!("unknown tool \"{name}\"; the tools are: {names}")));
        };
        if let Some(problem) = &call.malformed {
            return Ok(Output::error(format!("bad input: the arguments are not JSON: {problem}")));
        }
        if let Some(refusal) = gate::check(context, tool, call, gate::Advice::None).await? {
            return Ok(Output::error(refusal));
        }
        let seq = context.session.record(Event::ToolStarted {
            tool_use_id: call.id.clone(),
            name: call.name.clone(),
            input: call.input.clone(),
        })?;
        let output = tool.run(&Call { context, id: &call.id, input: &call.input, seq }).await;
        let mut output = output.unwrap_or_else(|error| Output::error(format!("{error:#}")));
        output.content = capture::cap(output.content, &context.scope.shared.locations);
        Ok(output)
    }
}
