//! The system prompt. Nothing in it may change from one call to the next, or the provider's
//! cache is lost: hence the session's first date, and no clock.

use std::path::PathBuf;

use super::subagent;
use crate::{extensions::Extension, pipeline::Pipeline, text, tool::skill};

pub const ENGINEER: &str = include_str!("system.md");

/// The descriptions of a list share this much, within the two bounds below. Every name is listed.
const LIST_BYTES: usize = 64 << 10;
const MIN_DESCRIPTION_BYTES: usize = 160;
const MAX_DESCRIPTION_BYTES: usize = 1_536;

/// `role`, followed by what any agent needs to know of its surroundings.
pub fn prompt(role: &str, instructions: &[(PathBuf, String)], pipeline: &Pipeline) -> String {
    let (scope, session) = (&pipeline.context.scope, &pipeline.context.session);
    let started = jiff::Timestamp::from_millisecond(session.record.created_ms as i64);
    let mut prompt = format!(
        "{}\n\nWorking directory: {}\nPlatform: {}\nSession started: {}",
        role.trim_end(),
        scope.workspace.cwd.display(),
        std::env::consts::OS,
        started.unwrap_or_default().strftime("%F"),
    );
    let has_tool = |name| pipeline.specs.iter().any(|spec| spec.name == name);
    if has_tool(skill::NAME) {
        let title = "Skills. When one fits the task, load it first with the skill tool:";
        add_list(&mut prompt, title, scope.catalog.all_for_model());
    }
    if has_tool(subagent::TOOL) {
        add_list(&mut prompt, "Agents for the task tool:", scope.catalog.agents.iter());
    }
    for (path, text) in instructions {
        prompt.extend([
            "\n\nFollow these instructions, from ",
            &path.to_string_lossy(),
            ":\n\n",
            text,
        ]);
    }
    prompt
}

fn add_list<'a>(
    prompt: &mut String,
    title: &str,
    items: impl Iterator<Item = &'a Extension> + Clone,
) {
    let Some(share) = LIST_BYTES.checked_div(items.clone().count()) else { return };
    let bytes = share.clamp(MIN_DESCRIPTION_BYTES, MAX_DESCRIPTION_BYTES);
    prompt.extend(["\n\n", title]);
    for Extension { name, definition, .. } in items {
        let when = definition.when_to_use.as_deref().unwrap_or_default();
        let description = text::single_line(&format!("{} {when}", definition.description), bytes);
        prompt.extend(["\n- ", name]);
        // A skill whose `name` has spaces goes by its folder, but a prompt may use either.
        if let Some(title) = definition.name.as_ref().filter(|it| it.contains(' ') && *it != name) {
            prompt.extend([" (", &text::single_line(title, MIN_DESCRIPTION_BYTES), ")"]);
        }
        prompt.extend([": ", &description]);
    }
}
