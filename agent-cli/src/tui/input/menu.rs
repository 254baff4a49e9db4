//! A list to pick from, narrowed by fuzzy matching.

use std::{cmp::Reverse, rc::Rc};

use nucleo_matcher::{
    Config, Matcher, Utf32Str,
    pattern::{AtomKind, CaseMatching, Normalization, Pattern},
};

#[derive(Debug, Clone, Default)]
pub struct Item {
    /// What is matched and shown.
    pub label: String,
    pub detail: String,
    /// What picking it gives, where that is not the label.
    pub id: Option<String>,
    pub is_urgent: bool,
}

impl Item {
    pub fn new(label: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { label: label.into(), detail: detail.into(), ..Self::default() }
    }

    pub fn value(&self) -> &str {
        self.id.as_deref().unwrap_or(&self.label)
    }
}

pub struct Menu {
    items: Rc<[Item]>,
    /// Indexes of `items`, the best first.
    matches: Vec<usize>,
    selected: usize,
}

impl Menu {
    /// Equal matches keep their order.
    pub fn new(items: Rc<[Item]>, query: &str) -> Self {
        let pattern =
            Pattern::new(query, CaseMatching::Smart, Normalization::Smart, AtomKind::Fuzzy);
        let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
        let rank = |(index, item): (usize, &Item)| {
            let score = pattern.score(Utf32Str::new(&item.label, &mut buffer), &mut matcher)?;
            Some((item.label != query, Reverse(score), index))
        };
        let mut ranked: Vec<_> = items.iter().enumerate().filter_map(rank).collect();
        ranked.sort_unstable();
        Self { matches: ranked.into_iter().map(|(.., index)| index).collect(), items, selected: 0 }
    }

    pub fn narrow(&mut self, query: &str) {
        *self = Self::new(self.items.clone(), query);
    }

    pub fn matches(&self) -> impl Iterator<Item = &Item> {
        self.matches.iter().map(|index| &self.items[*index])
    }

    /// The place of the selected match, and the number of matches.
    pub fn position(&self) -> (usize, usize) {
        (self.selected, self.matches.len())
    }

    pub fn selected(&self) -> Option<&Item> {
        self.matches.get(self.selected).map(|index| &self.items[*index])
    }

    pub fn select(&mut self, value: &str) {
        let found = self.matches().position(|item| item.value() == value);
        self.selected = found.unwrap_or(self.selected);
    }

    /// Goes round at the ends.
    pub fn step(&mut self, is_up: bool) {
        let count = self.matches.len().max(1);
        self.selected = (self.selected + if is_up { count - 1 } else { 1 }) % count;
    }
}
