//! Running the hooks of an occasion, in order, and adding up what they ask for.

use std::process::Command;

use anyhow::{Result, bail};
use serde_json::Value;

use super::{
    Call, Event, Finished, Form, Hook, Hooks, Occasion, Site, Subject, Verdict, flat, nested, shell,
};
use crate::{
    permission::names,
    process::{Exit, Job, Stream},
    settings::Dialect,
    text,
    workspace::PROJECT_VARIABLES,
};

/// Of each of stdout and stderr. A reply may hold a whole file as the new input of a call.
const MAX_OUTPUT_BYTES: usize = 8 << 20;
const QUOTED_BYTES: usize = 500;

impl Hooks {
    pub async fn fire(&self, occasion: Occasion<'_>, site: &Site<'_>) -> Verdict {
        let mut total = Verdict::default();
        // Only a guard has anything to say about a run that is cancelled.
        if site.cancel.is_cancelled() && occasion.event != Event::PreToolUse {
            return total;
        }
        let adopted = self.adopted.lock().clone();
        let mut done: Vec<&Hook> = Vec::new();
        for hook in self.all.iter().chain(&adopted).filter(|hook| hook.event == occasion.event) {
            // A guard judges the call as it will be run.
            let subject = match (occasion.subject, &total.input) {
                (Subject::Call(call), Some(input)) => Subject::Call(Call { input, ..call }),
                (subject, _) => subject,
            };
            let occasion = Occasion { subject, ..occasion };
            if !hook.applies(&occasion, site) || done.iter().any(|other| hook.repeats(other)) {
                continue;
            }
            done.push(hook);
            let verdict = hook.run(&occasion, site).await;
            total.add(verdict);
            let is_refused =
                total.block.is_some() && !matches!(hook.event, Event::Stop | Event::SubagentStop);
            if is_refused || site.cancel.is_cancelled() {
                break;
            }
        }
        total
    }
}

impl Verdict {
    fn add(&mut self, next: Self) {
        if let Some(reason) = next.block {
            text::append_line(self.block.get_or_insert_default(), &reason);
        }
        self.advice = next.advice.max(std::mem::take(&mut self.advice));
        self.input = next.input.or(self.input.take());
        self.additions.extend(next.additions.into_iter().filter(|text| !text.trim().is_empty()));
        self.notices.extend(next.notices);
        self.halt = self.halt.take().or(next.halt);
    }
}

impl Hook {
    fn applies(&self, occasion: &Occasion, site: &Site) -> bool {
        if self.agent.is_some() && self.agent.as_deref() != site.subagent.map(|(name, _)| name) {
            return false;
        }
        match occasion.subject {
            Subject::Call(call) => {
                self.is_for_tool(call.tool)
                    && self.condition.as_ref().is_none_or(|rule| (site.matches_rule)(rule, call))
            }
            Subject::Name(name) => self.matcher.matches(name),
            Subject::None => true,
        }
    }

    fn is_for_tool(&self, tool: &str) -> bool {
        let theirs = if self.form == Form::Nested { names::claude_names(tool) } else { &[] };
        // In our own files a nested matcher may use our names too.
        let takes_ours = theirs.is_empty() || self.layer.dialect == Dialect::Own;
        takes_ours && self.matcher.matches(tool)
            || theirs.iter().any(|name| self.matcher.matches(name))
    }

    /// Claude Code runs identical hooks once.
    fn repeats(&self, other: &Self) -> bool {
        (self.form, other.form) == (Form::Nested, Form::Nested)
            && (&self.command, &self.arguments) == (&other.command, &other.arguments)
    }

    async fn run(&self, occasion: &Occasion<'_>, site: &Site<'_>) -> Verdict {
        let input = match self.form {
            Form::Flat => flat::input(occasion, site),
            Form::Nested => nested::input(occasion, site),
        };
        let job = Job::new(self.process(site)).timeout(self.timeout);
        let job = job.input(format!("{}\n", Value::Object(input)));
        if self.is_async {
            tokio::spawn(job.run(|_, _| {}));
            return Verdict::default();
        }
        match self.finish(job.cancel_on(site.cancel)).await {
            Ok(finished) if self.form == Form::Flat => flat::verdict(self, finished),
            Ok(finished) => nested::verdict(self, occasion, finished),
            Err(error) => {
                let problem = format!("{} {error:#}", self.name());
                // A guard that gave no answer has not let the call through.
                let block =
                    (self.event == Event::PreToolUse).then(|| format!("Blocked: {problem}"));
                let notices = if site.cancel.is_cancelled() { vec![] } else { vec![problem] };
                Verdict { block, notices, ..Verdict::default() }
            }
        }
    }

    fn process(&self, site: &Site) -> Command {
        let (environment, project) = (site.environment, &site.workspace.project);
        let folder = self.layer.folder_for_programs(site.workspace);
        let bash = match self.form {
            Form::Flat => None,
            Form::Nested => shell::bash_for(&self.command, folder, project),
        };
        let mut command = match (&self.arguments, bash) {
            (Some(arguments), _) => {
                let fill = |text: &String| {
                    text.replace("${CLAUDE_PROJECT_DIR}", &project.to_string_lossy())
                };
                let mut command = environment.shell(r#"exec "$0" "$@""#, folder);
                command.arg(fill(&self.command)).args(arguments.iter().map(fill));
                command
            }
            (None, Some(bash)) => {
                let mut command = environment.command(bash, folder);
                command.arg("-c").arg(environment.with_umask(&self.command));
                command
            }
            (None, None) => environment.shell(&self.command, folder),
        };
        command.envs(PROJECT_VARIABLES.map(|name| (name, project)));
        command
    }

    async fn finish(&self, job: Job) -> Result<Finished> {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let exit = job.run(|stream, bytes| {
            let kept = if stream == Stream::Stdout { &mut stdout } else { &mut stderr };
            kept.extend_from_slice(&bytes[..bytes.len().min(MAX_OUTPUT_BYTES - kept.len())]);
        });
        let code = match exit.await {
            Ok(Exit::Code(code)) => code,
            Ok(Exit::TimedOut) => bail!("timed out after {} s", self.timeout.as_secs_f64()),
            Ok(Exit::Cancelled) => bail!("was interrupted: the run was cancelled"),
            Err(error) => bail!("did not run: {error:#}"),
        };
        let [stdout, stderr] = [stdout, stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
        Ok(Finished { code, stdout, stderr })
    }

    fn name(&self) -> String {
        let command = text::single_line(&self.command, 80);
        format!("the {} hook `{command}` ({})", self.event, self.layer.path.display())
    }

    /// What the hook gave as its reason, if it gave one.
    pub(super) fn reason(&self, given: String) -> String {
        if given.trim().is_empty() {
            format!("{} objected, and gave no reason", self.name())
        } else {
            given
        }
    }

    pub(super) fn failure(&self, code: i32, stderr: &str) -> String {
        let said = text::tail(stderr.trim(), QUOTED_BYTES);
        let separator = if said.is_empty() { "" } else { ": " };
        format!("{} exited with code {code}{separator}{said}", self.name())
    }
}
