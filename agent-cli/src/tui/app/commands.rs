//! What Enter does with the draft: a prompt, a `!command`, or a `/command` of the UI or the user.

use std::collections::VecDeque;

use anyhow::{Context, Result};
use protocol::{Mode, api::Configuration};

use super::{App, picker::Kind};
use crate::{
    transcript::bill,
    tui::{
        input::Item,
        link::{Request, Work},
        state::Entry,
        view::help,
    },
};

type Action = fn(&mut App, &str) -> Result<()>;

const BUILT_IN: [(&str, &str, Action); 10] = [
    ("/help", "show the keys and commands", App::help),
    ("/model", "switch the model: [PROVIDER/MODEL]", App::switch_model),
    ("/mode", "choose what may run without a question: [MODE]", App::switch_mode),
    ("/new", "start a new session", |app, _| app.send(Request::New)),
    ("/sessions", "see all sessions live, and jump to one", |app, _| app.pick(Kind::Sessions)),
    ("/compact", "summarise the conversation: [FOCUS]", App::compact),
    ("/cost", "show what this session has used", App::cost),
    ("/fork", "go on in a copy of this session", |app, _| app.send(Request::Fork)),
    ("/rewind", "undo the last prompts and their edits: [N]", App::rewind),
    ("/exit", "leave; a run goes on", App::exit),
];

/// What users of other agents type.
const ALIASES: [(&str, &str); 3] =
    [("/clear", "/new"), ("/quit", "/exit"), ("/resume", "/sessions")];

#[derive(Default)]
pub(super) struct Commands {
    /// The user's commands and skills. `None` until the daemon has listed them.
    own: Option<Vec<Item>>,
    /// Drafts wait here, in order, while it is unknown whose command the first one is.
    waiting: VecDeque<String>,
}

impl Commands {
    pub fn all(&self) -> Vec<Item> {
        let built_in = BUILT_IN.iter().filter(|(name, ..)| !self.is_own(name));
        let built_in = built_in.map(|(name, about, _)| Item::new(*name, *about));
        built_in.chain(self.own.iter().flatten().cloned()).collect()
    }

    fn is_own(&self, name: &str) -> bool {
        self.own.iter().flatten().any(|command| command.label == name)
    }
}

impl App {
    pub(super) fn submit(&mut self) {
        if self.editor.text().trim().is_empty() {
            return;
        }
        let is_literal = self.editor.is_literal();
        let text = self.editor.take();
        self.completion.close();
        self.history.add(&text);
        if is_literal {
            return self.run(Work::Prompt { steer: true }, &text);
        }
        self.dispatch(text);
    }

    pub(super) fn learn_commands(&mut self, config: Option<&Configuration>) {
        let own = config.iter().flat_map(|config| config.slash_commands()).map(|command| {
            let hint = command.argument_hint.as_ref().map(|hint| format!(": {hint}"));
            let about = format!("{}{}", command.description, hint.unwrap_or_default());
            Item::new(format!("/{}", command.name), about)
        });
        self.commands.own = Some(own.collect());
        std::mem::take(&mut self.commands.waiting).into_iter().for_each(|text| self.dispatch(text));
        self.complete_again();
    }

    fn dispatch(&mut self, text: String) {
        let must_wait = text.starts_with('/') && self.commands.own.is_none();
        if must_wait || !self.commands.waiting.is_empty() {
            return self.commands.waiting.push_back(text);
        }
        if let Some(command) = text.strip_prefix('!').filter(|command| !command.trim().is_empty()) {
            return self.run(Work::Shell { command: command.trim().into() }, &text);
        }
        let (name, argument) = text.split_once(char::is_whitespace).unwrap_or((&text, ""));
        if self.commands.is_own(name) {
            // Steering is taken as it is typed, and a command has to be expanded.
            return self.run(Work::Prompt { steer: false }, &text);
        }
        let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, name)| name);
        match BUILT_IN.iter().find(|(known, ..)| *known == name) {
            Some((.., action)) => {
                action(self, argument.trim()).unwrap_or_else(|error| self.complain(&error))
            }
            None => self.run(Work::Prompt { steer: true }, &text),
        }
    }

    pub(super) fn set_model(&mut self, model: &str) {
        self.options.model = Some(model.into());
        self.request(Request::CheckModel(Some(model.into())));
    }

    pub(super) fn set_mode(&mut self, mode: Mode) {
        self.options.mode = Some(mode);
        self.hint = self.state.is_running.then_some("The run that is going keeps its mode");
    }

    pub(super) fn next_mode(&mut self) {
        self.set_mode(match self.mode() {
            Mode::Ask => Mode::Edits,
            Mode::Edits => Mode::Auto,
            Mode::Auto if self.started_in_yes => Mode::Yes,
            Mode::Auto | Mode::Yes => Mode::Plan,
            Mode::Plan => Mode::Ask,
        });
    }

    pub(super) fn run(&self, work: Work, typed: &str) {
        self.request(Request::Run {
            work,
            typed: typed.into(),
            options: self.options.clone().into(),
        });
    }

    fn send(&self, request: Request) -> Result<()> {
        self.request(request);
        Ok(())
    }

    fn pick(&mut self, kind: Kind) -> Result<()> {
        self.open_picker(kind);
        Ok(())
    }

    fn help(&mut self, _: &str) -> Result<()> {
        self.scrollback.print(help::help(&self.commands.all(), self.width()));
        Ok(())
    }

    fn switch_model(&mut self, name: &str) -> Result<()> {
        if name.is_empty() {
            return self.pick(Kind::Model);
        }
        self.set_model(name);
        Ok(())
    }

    fn switch_mode(&mut self, name: &str) -> Result<()> {
        if name.is_empty() {
            return self.pick(Kind::Mode);
        }
        self.set_mode(name.parse().ok().context("no such mode; /mode lists them")?);
        Ok(())
    }

    fn compact(&mut self, focus: &str) -> Result<()> {
        let work = Work::Compact { focus: (!focus.is_empty()).then(|| focus.into()) };
        self.run(work, format!("/compact {focus}").trim_end());
        Ok(())
    }

    fn cost(&mut self, _: &str) -> Result<()> {
        let spent = self.state.spent();
        let is_unpriced = spent.turns > 0 && spent.usage.cost_usd.is_none();
        let remark = if is_unpriced { "; the model's price is not known" } else { "" };
        self.say(Entry::Note(format!("This session: {}{remark}", bill(spent.turns, &spent.usage))));
        Ok(())
    }

    fn rewind(&mut self, count: &str) -> Result<()> {
        let prompts =
            if count.is_empty() { Some(1) } else { count.parse().ok().filter(|count| *count > 0) };
        self.send(Request::Rewind(
            prompts.context("give the number of prompts to undo, such as /rewind 2")?,
        ))
    }

    fn exit(&mut self, _: &str) -> Result<()> {
        self.leave();
        Ok(())
    }
}
