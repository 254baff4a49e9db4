//! The layers of settings as one object, for people to read: with the file behind each value, and
//! without secrets.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde_json::{Map, Value};

use crate::{
    settings::{CLAUDE_KEYS, Dialect, Layer, Level, Settings},
    text,
};

const MASK: &str = "***";

/// By JSON pointer.
type Origins = BTreeMap<String, PathBuf>;

pub fn merge(settings: &Settings) -> (Value, Origins) {
    let (mut merged, mut origins) = (Value::Object(Map::new()), Origins::new());
    for layer in &settings.layers {
        lay_over(&mut merged, in_force(layer, settings), "", &layer.path, &mut origins);
    }
    origins.retain(|pointer, _| merged.pointer(pointer).is_some());
    mask(&mut merged, false);
    (merged, origins)
}

fn in_force(layer: &Layer, settings: &Settings) -> Value {
    let mut keys = layer.value.as_object().cloned().unwrap_or_default();
    keys.retain(|key, _| layer.dialect == Dialect::Own || CLAUDE_KEYS.contains(&key.as_str()));
    if layer.level == Level::BuiltIn
        && let Some(Value::Object(providers)) = keys.get_mut("providers")
    {
        // Declaring one of these with a type replaces it whole.
        let above = settings.own_layers().skip(1).collect::<Vec<_>>();
        providers
            .retain(|name, _| above.iter().all(|it| it.at(&["providers", name, "type"]).is_none()));
    }
    keys.into()
}

fn lay_over(lower: &mut Value, upper: Value, pointer: &str, file: &Path, origins: &mut Origins) {
    // A server that says what to run or reach replaces the one below, and so do its arguments.
    let is_whole = pointer.starts_with("/mcpServers/")
        && (upper.is_array() || upper.get("command").or(upper.get("url")).is_some());
    match (lower, upper) {
        (Value::Object(lower), Value::Object(upper)) if !is_whole => {
            for (key, value) in upper.into_iter().filter(|(_, value)| !value.is_null()) {
                let pointer = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
                let empty = match value {
                    Value::Array(_) => Value::Array(Vec::new()),
                    _ => Value::Object(Map::new()),
                };
                lay_over(lower.entry(key).or_insert(empty), value, &pointer, file, origins);
            }
        }
        (Value::Array(lower), Value::Array(upper)) if !is_whole => {
            for item in upper {
                origins.insert(format!("{pointer}/{}", lower.len()), file.to_owned());
                lower.push(item);
            }
        }
        (lower, upper) => {
            origins.insert(pointer.to_owned(), file.to_owned());
            *lower = upper;
        }
    }
}

fn mask(value: &mut Value, is_secret: bool) {
    match value {
        Value::String(text) if is_secret => *text = MASK.into(),
        Value::String(text) => *text = masked(text),
        Value::Object(fields) => {
            for (key, value) in fields {
                let is_named_so = value.as_str().is_some_and(|given| {
                    names_secret(key) || key == "api_key_env" && !text::is_variable_name(given)
                });
                mask(value, is_secret || is_named_so || key == "headers" || key == "env");
            }
        }
        Value::Array(items) => {
            let mut follows_flag = false;
            for item in items {
                let is_flag = item.as_str().is_some_and(is_secret_flag);
                mask(item, is_secret || follows_flag);
                follows_flag = is_flag;
            }
        }
        _ => {}
    }
}

/// Hides what follows `--token` or `API_KEY=`, and the login and query of a URL.
pub fn masked(text: &str) -> String {
    let mut follows_flag = false;
    let mask_word = |word: &str| {
        let is_value = std::mem::replace(&mut follows_flag, is_secret_flag(word));
        match (word.split_once("://"), word.split_once('=')) {
            _ if is_value => MASK.to_owned(),
            (Some((scheme, rest)), _) => {
                let (rest, query) = rest.split_once('?').map_or((rest, ""), |it| (it.0, "?***"));
                let (login, rest) = rest.rsplit_once('@').map_or(("", rest), |it| ("***@", it.1));
                format!("{scheme}://{login}{rest}{query}")
            }
            (_, Some((name, _))) if names_secret(name) => format!("{name}={MASK}"),
            _ => word.to_owned(),
        }
    };
    text.split(' ').map(mask_word).collect::<Vec<_>>().join(" ")
}

fn is_secret_flag(word: &str) -> bool {
    word == "Bearer" || word.starts_with("--") && !word.contains(['=', ' ']) && names_secret(word)
}

fn names_secret(name: &str) -> bool {
    ["key", "token", "secret", "password"].iter().any(|end| name.to_lowercase().ends_with(end))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn secrets_are_masked_wherever_people_put_them() {
        let mut settings = json!({
            "headers": {"X-Org": "s3"}, "api_key": "s3", "api_key_env": "KEY", "max_tokens": 5,
            "url": "https://me:s3@example.com/v1?key=s3", "args": ["--token", "s3", "--ro"],
            "command": "API_KEY=s3 run --password s3 -v",
        });
        mask(&mut settings, false);
        let expected = json!({
            "headers": {"X-Org": "***"}, "api_key": "***", "api_key_env": "KEY", "max_tokens": 5,
            "url": "https://***@example.com/v1?***", "args": ["--token", "***", "--ro"],
            "command": "API_KEY=*** run --password *** -v",
        });
        assert_eq!(settings, expected);
    }
}
