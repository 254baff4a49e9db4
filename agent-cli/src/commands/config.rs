//! `agent config` and `agent init`.

use std::path::Path;

use anyhow::Result;
use protocol::api::{Config, Configuration, Extension, Init};
use serde_json::Value;

use crate::{
    cli::Format,
    invocation::Invocation,
    output,
    transcript::{one_line, printable},
};

const DESCRIPTION_CHARACTERS: usize = 100;

pub async fn show(invocation: &Invocation) -> Result<()> {
    let request = Config { cwd: invocation.cwd.clone(), env: invocation.options.env.clone() };
    let configuration = invocation.connect().await?.call(request).await?;
    match invocation.format {
        Format::Text => output::line(printable(&report(&configuration))),
        _ => output::json(&configuration),
    }
}

pub async fn init(invocation: &Invocation) -> Result<()> {
    let done = invocation.connect().await?.call(Init { cwd: invocation.cwd.clone() }).await?;
    if invocation.format != Format::Text {
        return output::json(&done);
    }
    let say = |text: String| output::line(printable(&text));
    if done.written.is_empty() {
        return say(format!("{} is set up already", done.folder.display()));
    }
    done.written.iter().try_for_each(|path| say(format!("wrote {}", path.display())))
}

fn report(all: &Configuration) -> String {
    let short = |path: &Path| path.strip_prefix(&all.project).unwrap_or(path).display().to_string();
    let extensions = |list: &[Extension], mark: &str| {
        let line = |Extension { name, description, path, argument_hint, .. }: &Extension| {
            let hint = argument_hint.as_ref().map(|hint| format!(" {hint}")).unwrap_or_default();
            let description = one_line(description, DESCRIPTION_CHARACTERS);
            format!("{mark}{name}{hint}: {description}  ({})", short(path))
        };
        list.iter().map(line).collect()
    };
    let settings = all.files.iter().flat_map(|file| {
        let own = all
            .origins
            .iter()
            .filter(move |(pointer, origin)| *origin == file && !pointer.starts_with("/hooks/"));
        let lines = own.map(|(pointer, _)| {
            let value = all.settings.pointer(pointer).unwrap_or(&Value::Null);
            let key = pointer[1..].replace('/', ".").replace("~1", "/").replace("~0", "~");
            format!("  {key} = {value}")
        });
        [short(file)].into_iter().chain(lines)
    });
    let hooks = all.hooks.iter().map(|hook| {
        let matcher = hook.matcher.as_ref().map(|text| format!(" [{text}]")).unwrap_or_default();
        format!("{}{matcher}: {}  ({})", hook.event, hook.command, short(&hook.path))
    });
    let servers = all.mcp_servers.iter();
    let servers =
        servers.map(|one| format!("{}: {}  ({})", one.name, one.target, short(&one.path)));
    let sections: [(&str, Vec<String>); 9] = [
        ("Settings, lowest layer first", settings.collect()),
        ("Instructions", all.instructions.iter().map(|path| short(path)).collect()),
        ("Skills", extensions(&all.skills, "")),
        ("Commands", extensions(&all.commands, "/")),
        ("Agents", extensions(&all.agents, "")),
        ("Hooks", hooks.collect()),
        ("MCP servers", servers.collect()),
        ("Problems", all.notices.clone()),
        ("Not supported", all.unsupported.clone()),
    ];
    let mut report = format!("Project: {}", all.project.display());
    for (title, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
        report += &format!("\n\n{title}\n  {}", lines.join("\n  "));
    }
    report
}
