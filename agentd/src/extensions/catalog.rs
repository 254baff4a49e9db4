//! The skills, commands and agents of a workspace: where they are looked for, and which of two
//! with one name wins.

use std::{
    collections::{BTreeMap, HashSet, btree_map::Entry},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use protocol::Locations;

use super::{
    Cache,
    extension::{Extension, Family, GENERAL_AGENT, Kind},
    scan::{Wanted, scan},
};
use crate::{settings::Level, workspace::Workspace};

pub struct Catalog {
    pub skills: Shelf,
    pub commands: Shelf,
    pub agents: Shelf,
    /// One for each file that is broken or had to be guessed at.
    pub notices: Vec<String>,
}

/// The extensions of one kind.
#[derive(Default)]
pub struct Shelf(BTreeMap<String, Extension>);

pub(super) struct Root {
    folder: PathBuf,
    pub level: Level,
    pub family: Family,
}

/// The folders that may hold extensions. The first wins a clash.
fn roots(workspace: &Workspace, locations: &Locations) -> Vec<Root> {
    use Family::*;
    let home = locations.other_agents_home.as_deref();
    let mut roots = Vec::new();
    for folder in workspace.folders_upwards().filter(|folder| Some(*folder) != home) {
        for (name, family) in [(".agent", Own), (".agents", Codex), (".claude", Claude)] {
            roots.push(Root { folder: folder.join(name), level: Level::Project, family });
        }
    }
    if let Some(home) = home.filter(|home| *home == workspace.project) {
        roots.push(Root { folder: home.join(".agent"), level: Level::Project, family: Own });
    }
    roots.push(Root { folder: locations.config.clone(), level: Level::User, family: Own });
    for (name, family) in [(".agents", Codex), (".claude", Claude), (".codex", Codex)] {
        roots.extend(home.map(|home| Root { folder: home.join(name), level: Level::User, family }));
    }
    roots.retain(|root| root.folder.is_dir());
    roots
}

impl Catalog {
    pub fn load(workspace: &Workspace, locations: &Locations, cache: &Cache) -> Self {
        let roots = roots(workspace, locations);
        let mut notices = Vec::new();
        let [skills, commands, mut agents] = [Kind::Skill, Kind::Command, Kind::Agent]
            .map(|kind| Shelf::load(kind, &roots, cache, &mut notices));
        agents.0.entry(GENERAL_AGENT.into()).or_insert_with(Extension::general_agent);
        Self { skills, commands, agents, notices }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Extension> {
        [&self.skills, &self.commands, &self.agents].into_iter().flat_map(Shelf::iter)
    }

    /// What `/NAME` sends.
    pub fn for_user(&self, name: &str) -> Option<&Extension> {
        let shelves = [&self.commands, &self.skills];
        let exact = shelves.iter().find_map(|shelf| shelf.0.get(name));
        exact.or_else(|| shelves.iter().find_map(|shelf| shelf.get(name)))
    }

    /// What the `skill` tool loads.
    pub fn for_model(&self, name: &str) -> Option<&Extension> {
        let found = self.skills.get(name).or_else(|| self.commands.get(name));
        found.filter(|one| one.model_invocable)
    }

    /// All that the `skill` tool loads.
    pub fn all_for_model(&self) -> impl Iterator<Item = &Extension> + Clone {
        let commands = self.commands.iter().filter(|one| !self.skills.0.contains_key(&one.name));
        self.skills.iter().chain(commands).filter(|one| one.model_invocable)
    }
}

impl Shelf {
    fn load(kind: Kind, roots: &[Root], cache: &Cache, notices: &mut Vec<String>) -> Self {
        let mut shelf = Self::default();
        let mut seen = HashSet::new();
        for root in roots {
            let (name, wanted) = match kind {
                Kind::Skill => ("skills", Wanted::Skills),
                Kind::Command if root.folder.ends_with(".codex") => ("prompts", Wanted::Markdown),
                Kind::Command => ("commands", Wanted::Markdown),
                Kind::Agent => ("agents", Wanted::Markdown),
            };
            let folder = root.folder.join(name);
            for (path, metadata) in scan(&folder, wanted, notices) {
                let is_known = !seen.insert((metadata.dev(), metadata.ino()));
                // A link to a command is a second name for it.
                if is_known && kind != Kind::Command
                    || kind == Kind::Agent && path.ends_with("README.md")
                {
                    continue;
                }
                match cache.definition(&path, &metadata) {
                    Ok(definition) => {
                        shelf.add(
                            Extension::new(kind, root, &folder, path, definition),
                            &folder,
                            notices,
                        );
                    }
                    Err(error) => notices.push(format!("{error:#} (skipped)")),
                }
            }
        }
        shelf
    }

    fn add(&mut self, mut new: Extension, folder: &Path, notices: &mut Vec<String>) {
        let doubts = new.definition.doubts.iter();
        notices.extend(doubts.map(|it| format!("{}:{}: {}", new.path.display(), it.line, it.text)));
        match self.0.entry(new.name.clone()) {
            Entry::Vacant(place) => drop(place.insert(new)),
            // One from a folder of lower rank is overridden on purpose.
            Entry::Occupied(first) if !first.get().path.starts_with(folder) => {}
            Entry::Occupied(first) => {
                let (path, first) = (new.path.display(), first.get().path.display());
                let clash = format!("{path}: the name \"{}\" is taken by {first}", new.name);
                match new.alias.take().filter(|alias| !self.0.contains_key(alias)) {
                    Some(name) => drop(self.0.insert(name.clone(), Extension { name, ..new })),
                    None => notices.push(format!("{clash} (skipped)")),
                }
            }
        }
    }

    pub fn get(&self, name: &str) -> Option<&Extension> {
        self.0.get(name).or_else(|| {
            let mut aliased = self.iter().filter(|one| one.alias.as_deref() == Some(name));
            aliased.next().filter(|_| aliased.next().is_none())
        })
    }

    /// By name.
    pub fn iter(&self) -> impl Iterator<Item = &Extension> + Clone {
        self.0.values()
    }
}
