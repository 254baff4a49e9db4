//! One settings file. Whatever is wrong in it is reported with its path and line.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use anyhow::{Result, anyhow, bail};
use jsonc_parser::{CollectOptions, ParseOptions, ast, common::Ranged};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use crate::{files, text, workspace::Workspace};

/// JSON with comments and trailing commas, and nothing looser: a guess could drop a guard.
pub const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    BuiltIn,
    User,
    Project,
    Local,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Own,
    Claude,
}

#[derive(Debug)]
pub struct Layer {
    pub path: PathBuf,
    pub level: Level,
    pub dialect: Dialect,
    /// Always an object.
    pub value: Value,
    text: String,
    /// The line of each value, by its keys. It is made for the first notice.
    lines: OnceLock<Lines>,
}

type Lines = HashMap<Vec<String>, usize>;

impl Layer {
    pub fn read(path: PathBuf, level: Level, dialect: Dialect) -> Result<Option<Self>> {
        files::read_text(&path)?.map(|text| Self::parse(path, level, dialect, text)).transpose()
    }

    pub fn parse(path: PathBuf, level: Level, dialect: Dialect, text: String) -> Result<Self> {
        let parsed = jsonc_parser::parse_to_serde_value(&text, &SYNTAX).map_err(|error| {
            let (line, column) = (error.line_display(), error.column_display());
            anyhow!(
                "{}:{line}:{column}: {} (line {line} is not valid JSON)",
                path.display(),
                error.kind()
            )
        })?;
        let value = match parsed {
            Value::Null => Value::Object(Default::default()),
            Value::Object(_) => parsed,
            _ => bail!("{}:1: settings must be a JSON object, in braces", path.display()),
        };
        Ok(Self { path, level, dialect, value, text, lines: OnceLock::new() })
    }

    /// The value under `keys`, where a number indexes a list.
    pub fn at(&self, keys: &[&str]) -> Option<&Value> {
        let found = keys.iter().try_fold(&self.value, |value, key| match value {
            Value::Array(items) => items.get(key.parse::<usize>().ok()?),
            _ => value.get(key),
        });
        found.filter(|value| !value.is_null())
    }

    /// The value under `keys` as a `T`.
    pub fn get<T: DeserializeOwned>(&self, keys: &[&str]) -> Result<Option<T>> {
        self.at(keys).map(serde_path_to_error::deserialize).transpose().map_err(|error| {
            let deeper = error.path().iter().filter_map(|segment| match segment {
                Segment::Seq { index } => Some(index.to_string()),
                Segment::Map { key } => Some(key.clone()),
                _ => None,
            });
            let deeper: Vec<String> = deeper.collect();
            let keys: Vec<&str> = keys.iter().copied().chain(deeper.iter().map(|s| &**s)).collect();
            anyhow!("{}: \"{}\": {}", self.place(&keys), keys.join("."), error.inner())
        })
    }

    /// A notice for each key of the object under `keys` that is not in `known`.
    pub fn unknown_keys(&self, keys: &[&str], known: &[&str]) -> Vec<String> {
        let present = self.at(keys).and_then(Value::as_object).into_iter().flat_map(|o| o.keys());
        let unknown = present.filter(|key| !known.contains(&key.as_str()));
        let notice = |key: &String| {
            let place = self.place(&[keys, &[key]].concat());
            let near = text::nearest(key, known.iter().copied());
            let hint = near.map(|near| format!("; did you mean \"{near}\"?")).unwrap_or_default();
            format!("{place}: unknown key \"{key}\"{hint}")
        };
        unknown.map(notice).collect()
    }

    /// `PATH:LINE` of the value under `keys`, or of as much of it as exists.
    pub fn place(&self, keys: &[&str]) -> String {
        let lines = self.lines.get_or_init(|| lines_of_values(&self.text));
        let keys: Vec<String> = keys.iter().map(|key| key.to_string()).collect();
        let line = (0..=keys.len()).rev().find_map(|length| lines.get(&keys[..length]));
        format!("{}:{}", self.path.display(), line.unwrap_or(&1))
    }

    /// Where the programs that this file names are run.
    pub fn folder_for_programs<'a>(&self, workspace: &'a Workspace) -> &'a Path {
        if self.level >= Level::Project { &workspace.project } else { &workspace.cwd }
    }
}

fn lines_of_values(text: &str) -> Lines {
    let tree = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &SYNTAX);
    let root = tree.ok().and_then(|tree| tree.value);
    let ends: Vec<usize> = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let mut lines = Lines::new();
    let mut pending = Vec::from_iter(root.iter().map(|root| (Vec::new(), root)));
    while let Some((keys, node)) = pending.pop() {
        let below = |key: String| [&keys[..], &[key]].concat();
        match node {
            ast::Value::Object(object) => pending.extend(
                object
                    .properties
                    .iter()
                    .map(|field| (below(field.name.as_str().into()), &field.value)),
            ),
            ast::Value::Array(array) => pending
                .extend((0..).map(|index: usize| below(index.to_string())).zip(&array.elements)),
            _ => {}
        }
        lines.insert(keys, ends.partition_point(|end| *end < node.start()) + 1);
    }
    lines
}
