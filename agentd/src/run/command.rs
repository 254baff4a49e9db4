//! Slash commands: `/NAME ARGUMENTS` stands for the body of a command or a skill.

use std::{path::Path, sync::Arc};

use anyhow::{Context as _, Result, bail, ensure};
use protocol::api::Effect;
use serde_json::json;

use crate::{
    extensions::{
        Catalog, Extension, Family, Kind,
        template::{Piece, Script, Template},
    },
    text,
    tool::{Call, Context, Tool, bash::Bash, read::Read},
};

const SHELL_TIMEOUT_SECONDS: u32 = 120;
const MAX_NAME_BYTES: usize = 200;

pub struct Invocation<'a> {
    command: &'a Extension,
    arguments: &'a str,
}

/// The command that `prompt` invokes, if it is not an ordinary prompt.
pub fn find<'a>(catalog: &'a Catalog, prompt: &'a str) -> Result<Option<Invocation<'a>>> {
    let (word, arguments) = prompt.split_once(char::is_whitespace).unwrap_or((prompt, ""));
    let Some(name) = word.strip_prefix('/').filter(|name| name.len() <= MAX_NAME_BYTES) else {
        return Ok(None);
    };
    if let Some(command) = catalog.for_user(&name.replace('/', ":")) {
        ensure!(
            command.definition.user_invocable,
            "/{name} is for the model only: {} says `user-invocable: false`",
            command.path.display()
        );
        return Ok(Some(Invocation { command, arguments: arguments.trim() }));
    }
    let is_name = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c));
    if !is_name || Path::new(word).exists() {
        return Ok(None);
    }
    let own_files = [format!("/{}.md", name.replace(':', "/")), format!("/{name}/SKILL.md")];
    let is_about_it = |notice: &&String| own_files.iter().any(|file| notice.contains(file));
    if let Some(problem) = catalog.notices.iter().find(is_about_it) {
        bail!("/{name} cannot be used: {problem}");
    }
    let all = catalog.commands.iter().chain(catalog.skills.iter());
    let known = all.filter(|one| one.definition.user_invocable).map(|one| &*one.name);
    bail!(
        "unknown command /{name}; {}. To add it, write .agent/commands{}",
        text::choices(name, known),
        own_files[0]
    )
}

impl Invocation<'_> {
    /// The message that the command stands for.
    pub async fn expand(&self, context: &Context) -> Result<String> {
        let Self { command, arguments } = *self;
        let body = command.body()?;
        let variables = command.variables(&context.scope.workspace, context.session.root().id());
        let template = Template::new(&body, &variables);
        let template = template.with_arguments(arguments, &command.definition.arguments);
        context.take_up(command)?;
        let fill = |rule: &String| Template::new(rule, &variables).text();
        let rules: Vec<_> = command.definition.allowed_tools.iter().map(fill).collect();
        for notice in context.scope.add_rules(Effect::Allow, &rules, &command.path)? {
            context.session.notice(notice)?;
        }

        let mut message = String::new();
        for piece in template.pieces() {
            message += &match piece {
                Piece::Text(text) => text,
                Piece::Shell(script) => {
                    let output = run(script, context).await;
                    output.with_context(|| format!("cannot expand {}", command.path.display()))?
                }
            };
        }
        ensure!(!message.trim().is_empty(), "{} has no text to send", command.path.display());
        if command.kind == Kind::Skill && command.family != Family::Own {
            message.extend(["\n\n", &command.folder_note()]);
        }
        let mut mentions = template.mentions();
        mentions.sort();
        mentions.dedup();
        for mention in mentions {
            message.extend(attachment(&mention, context).await?);
        }
        Ok(message)
    }
}

/// Inline shell asks nobody: it runs only if it is allowed already.
async fn run(Script { command, variables }: Script, context: &Context) -> Result<String> {
    let input = json!({"command": command, "timeout": SHELL_TIMEOUT_SECONDS});
    let verdict = context.scope.judge("bash", &input)?;
    ensure!(
        verdict.effect == Effect::Allow,
        "`{command}` may not run: {}. Inline shell asks nobody; allow it in the file's \
         \"allowed-tools\" or in the settings",
        verdict.reason
    );
    let mut context = context.clone();
    Arc::make_mut(&mut context.environment).variables.extend(variables);
    let output = Bash.run(&Call::direct(&context, &input)).await?;
    // To grep, diff and their like, 1 is an answer.
    let answer = output.content.strip_suffix("exit code: 1").filter(|_| compares(&command));
    ensure!(!output.is_error || answer.is_some(), "`{command}` failed: {}", output.content);
    Ok(answer.unwrap_or(&output.content).trim_end().to_owned())
}

fn compares(command: &str) -> bool {
    let programs = ["[", "cmp", "diff", "egrep", "fgrep", "grep", "rg", "test"];
    command
        .split(['|', '&', ';', '\n'])
        .any(|part| part.split_whitespace().take(2).any(|word| programs.contains(&word)))
}

/// The file that `@mention` names, as the `read` tool shows it, if there is such a text file.
async fn attachment(mention: &str, context: &Context) -> Result<Option<String>> {
    let input = json!({"file_path": mention});
    if !context.path_in(&input).is_ok_and(|path| path.is_file()) {
        return Ok(None);
    }
    let verdict = context.scope.judge("read", &input)?;
    if verdict.effect != Effect::Allow {
        context.session.notice(format!("@{mention} was not attached: {}", verdict.reason))?;
        return Ok(None);
    }
    let call = Call { judged_path: verdict.judged_path, ..Call::direct(context, &input) };
    let output = Read.run(&call).await.ok();
    let text = output.filter(|output| !output.is_error && output.images.is_empty());
    Ok(text.map(|text| format!("\n\nThe file {mention}:\n{}", text.content)))
}
