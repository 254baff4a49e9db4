//! The lists that take over the editor: models, modes, sessions and earlier prompts.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use protocol::api::{ModelInfo, Models, SessionInfo, SessionState};

use super::App;
use crate::{
    transcript::{MODES, age, subject},
    tui::{
        input::{Editor, Item, Key, Menu},
        link::Request,
        view::{Below, help::short_path},
    },
};

/// The API has no feed of all sessions, so the board asks again for as long as it is open.
const BOARD_REFRESH: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Model,
    Mode,
    Sessions,
    History,
}

pub(super) struct Picker {
    kind: Kind,
    pub query: Editor,
    menu: Menu,
    is_loading: bool,
    pub refresh_time: Option<Instant>,
}

impl Picker {
    pub fn view(&self) -> Below<'_> {
        let title = match self.kind {
            Kind::Model => "Models",
            Kind::Mode => "Modes",
            Kind::Sessions => "Sessions",
            Kind::History => "History",
        };
        let if_empty = match self.kind {
            _ if self.is_loading => "Loading…",
            Kind::Model => "No match; type any PROVIDER/MODEL",
            _ => "No match",
        };
        Below::Picker { title, menu: &self.menu, if_empty }
    }
}

impl App {
    pub(super) fn open_picker(&mut self, kind: Kind) {
        let (query, menu) = (Editor::default(), Menu::new([].into(), ""));
        self.picker = Some(Picker { kind, query, menu, is_loading: true, refresh_time: None });
        self.release_letter();
        match kind {
            Kind::Model => self.request(Request::Models),
            Kind::Sessions => self.request(Request::Sessions),
            Kind::Mode => {
                let modes = MODES.map(|(mode, meaning)| Item::new(mode.to_string(), meaning));
                self.fill_picker(kind, modes.into(), Some(self.mode().to_string()));
            }
            Kind::History => {
                let mut seen = HashSet::new();
                let newest_first =
                    self.history.entries().iter().rev().filter(|text| seen.insert(*text));
                let items = newest_first.map(|text| Item::new(text, "")).collect();
                self.fill_picker(kind, items, None);
            }
        }
    }

    /// Selects `current` at first, and from then on keeps what the user has selected.
    fn fill_picker(&mut self, kind: Kind, items: Vec<Item>, current: Option<String>) {
        let Some(picker) = self.picker.as_mut().filter(|picker| picker.kind == kind) else {
            return;
        };
        let selected = picker.menu.selected().map(|item| item.value().to_owned());
        let current = current.filter(|_| picker.query.text().is_empty());
        picker.menu = Menu::new(items.into(), picker.query.text());
        selected.or(current).iter().for_each(|value| picker.menu.select(value));
        picker.is_loading = false;
        picker.refresh_time = (kind == Kind::Sessions).then(|| Instant::now() + BOARD_REFRESH);
    }

    pub(super) fn fill_models(&mut self, Models { models, .. }: Models) {
        let current = self.model().map(str::to_owned);
        let item = |model: ModelInfo| {
            let prices = model.input_price.zip(model.output_price);
            let details = [
                (current.as_ref() == Some(&model.name)).then(|| "in use".into()),
                model.context_window.map(|window| format!("{}k context", window / 1000)),
                prices.map(|(input, output)| format!("${input} in, ${output} out per million")),
            ];
            Item::new(model.name, joined(details))
        };
        let items = models.into_iter().map(item).collect();
        self.fill_picker(Kind::Model, items, current);
    }

    /// Sessions that wait come first, then those that run.
    pub(super) fn fill_board(&mut self, mut sessions: Vec<SessionInfo>) {
        sessions.retain(|one| !one.title.is_empty() || one.state != SessionState::Idle);
        sessions.sort_by_key(|one| {
            (one.state != SessionState::Waiting, one.state == SessionState::Idle)
        });
        let item = |session: SessionInfo| {
            let SessionInfo { session_id, cwd, title, state, updated_ms, questions } = session;
            let is_this = self.session_id.as_ref() == Some(&session_id);
            let details = [
                is_this.then(|| "this one".into()),
                questions.first().map(|call| format!("{} {}", call.tool, subject(&call.input))),
                Some(age(updated_ms)),
                (cwd != self.cwd).then(|| short_path(&cwd)),
                Some(session_id.clone()),
            ];
            Item {
                label: format!("{:7}  {title}", state.to_string()),
                detail: joined(details),
                id: Some(session_id),
                is_urgent: state == SessionState::Waiting,
            }
        };
        let items = sessions.into_iter().map(item).collect();
        self.fill_picker(Kind::Sessions, items, None);
    }

    pub(super) fn wake_picker(&mut self, now: Instant) {
        let refresh_time = self.picker.as_mut().map(|picker| &mut picker.refresh_time);
        if refresh_time.and_then(|time| time.take_if(|time| *time <= now)).is_some() {
            self.request(Request::Sessions);
        }
    }

    pub(super) fn search_for(&mut self, pasted: &str) {
        if let Some(Picker { query, menu, .. }) = &mut self.picker {
            query.paste(pasted.lines().next().unwrap_or_default());
            menu.narrow(query.text());
        }
    }

    pub(super) fn press_in_picker(&mut self, key: Key) {
        let Some(Picker { kind, query, menu, is_loading, .. }) = &mut self.picker else { return };
        match key {
            Key::Edit(edit) => {
                query.apply(edit);
                menu.narrow(query.text());
            }
            Key::Up | Key::Down | Key::SearchHistory => menu.step(key == Key::Up),
            Key::Escape | Key::Interrupt | Key::EndOfFile => self.picker = None,
            Key::Enter | Key::Tab => {
                // A provider may have models that it does not list.
                let unlisted =
                    Some(query.text()).filter(|name| *kind == Kind::Model && name.contains('/'));
                let (kind, value) =
                    (*kind, menu.selected().map(Item::value).or(unlisted).map(str::to_owned));
                if value.is_some() || !*is_loading {
                    self.picker = None;
                }
                value.into_iter().for_each(|value| self.picked(kind, value));
            }
            _ => {}
        }
    }

    fn picked(&mut self, kind: Kind, value: String) {
        match kind {
            Kind::Model => self.set_model(&value),
            Kind::Mode => self.set_mode(value.parse().expect("the list holds only modes")),
            Kind::Sessions if self.session_id.as_ref() == Some(&value) => {}
            Kind::Sessions => self.request(Request::Join(value)),
            Kind::History => self.recall(&value),
        }
    }
}

fn joined(details: impl IntoIterator<Item = Option<String>>) -> String {
    details.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}
