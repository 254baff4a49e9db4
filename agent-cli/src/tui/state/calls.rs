//! The tool calls that have no result yet, with those of their subagents nested inside.

use protocol::{Event, ToolResult};
use serde_json::Value;

const MAX_LIVE_OUTPUT_BYTES: usize = 4 << 10;
const KEPT_STEPS: usize = 4;

#[derive(Debug, Default, PartialEq)]
pub struct Calls(Vec<Call>);

#[derive(Debug, Default, PartialEq)]
pub struct Call {
    id: String,
    /// Empty for a command of the user's own.
    pub name: String,
    pub input: Value,
    has_started: bool,
    /// The end of what it has printed so far.
    pub output: String,
    pub result: Option<ToolResult>,
    /// The last calls that its subagent finished, and how many came before those.
    pub steps: Vec<Call>,
    pub earlier_steps: usize,
    /// What its subagent is doing.
    pub nested: Calls,
}

impl Calls {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn running(&self) -> impl Iterator<Item = &Call> {
        self.0.iter().filter(|call| call.has_started)
    }

    /// Returns the call that `event` finishes, if any.
    pub(super) fn apply(&mut self, event: Event) -> Option<Call> {
        match event {
            // A refused call never starts, so only the reply has its input.
            Event::AssistantMessage(message) => {
                let calls = message.content.iter().filter_map(|block| block.as_call());
                self.0.extend(calls.map(|call| Call {
                    id: call.id.clone(),
                    name: call.name.clone(),
                    input: call.input.clone(),
                    ..Call::default()
                }));
            }
            Event::ToolStarted { tool_use_id, name, input } => {
                let call = self.start(tool_use_id);
                (call.name, call.input) = (name, input);
            }
            Event::ToolOutput { tool_use_id, text } => {
                let output = &mut self.start(tool_use_id).output;
                *output += &text;
                let excess = output.len().saturating_sub(MAX_LIVE_OUTPUT_BYTES);
                output.drain(..output.ceil_char_boundary(excess));
            }
            Event::SubagentEvent { tool_use_id, event } => {
                let call = self.start(tool_use_id);
                call.steps.extend(call.nested.apply(*event));
                let excess = call.steps.len().saturating_sub(KEPT_STEPS);
                call.earlier_steps += call.steps.drain(..excess).count();
            }
            Event::ToolResult(result) => {
                let place = self.place(result.tool_use_id.clone());
                let call = self.0.remove(place);
                return Some(Call { name: result.name.clone(), result: Some(result), ..call });
            }
            _ => {}
        }
        None
    }

    fn start(&mut self, id: String) -> &mut Call {
        let place = self.place(id);
        self.0[place].has_started = true;
        &mut self.0[place]
    }

    /// Adds the call if it began before the replay did.
    fn place(&mut self, id: String) -> usize {
        self.0.iter().position(|call| call.id == id).unwrap_or_else(|| {
            self.0.push(Call { id, ..Call::default() });
            self.0.len() - 1
        })
    }
}
