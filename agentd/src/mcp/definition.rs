//! A server's tools, in a form that every provider accepts. One bad name or schema would make a
//! provider refuse every request.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use crate::{conversation::ToolSpec, text};

const MAX_NAME_BYTES: usize = 64;
/// Of a description, and of a server's instructions.
const MAX_PROSE_BYTES: usize = 4_000;
const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// What one server has for a model.
#[derive(Default)]
pub struct Offer {
    /// By name.
    pub tools: Vec<Arc<Definition>>,
    pub instructions: String,
    /// Why some tools were left out.
    pub warnings: Vec<String>,
}

pub struct Definition {
    /// What the server calls it.
    pub remote_name: String,
    pub spec: ToolSpec,
    /// Of `spec`, as JSON.
    pub bytes: usize,
}

impl Offer {
    /// `listed` holds the entries of `tools/list`, as they came.
    pub fn new(server: &str, instructions: &str, mut listed: Vec<Value>) -> Self {
        // A name that needs no mapping has the first claim to itself.
        listed.sort_by_cached_key(|tool| {
            tool["name"].as_str().map(|name| (plain(name) != name, name.to_owned()))
        });
        listed.dedup_by(|a, b| a["name"] == b["name"]);
        let (mut tools, mut warnings) = (BTreeMap::new(), Vec::new());
        for tool in listed {
            let label = text::head(&tool["name"].to_string(), 200).to_owned();
            match define(server, tool, |name| tools.contains_key(name)) {
                Ok(tool) => drop(tools.insert(tool.spec.name.clone(), Arc::new(tool))),
                Err(error) => warnings.push(format!("the tool {label} is left out: {error}")),
            }
        }
        let instructions = text::head(instructions.trim(), MAX_PROSE_BYTES).to_owned();
        Self { tools: tools.into_values().collect(), instructions, warnings }
    }
}

fn define(server: &str, mut tool: Value, is_taken: impl Fn(&str) -> bool) -> Result<Definition> {
    let remote_name = tool["name"].as_str().context("it has no name")?.to_owned();
    let whole = format!("mcp__{server}__{remote_name}");
    let mut name = plain(&whole);
    if name.len() > MAX_NAME_BYTES || is_taken(&name) {
        let mark = &protocol::digest(&whole)[..8];
        name = format!("{}_{mark}", text::head(&name, MAX_NAME_BYTES - 1 - mark.len()));
    }
    let prose = ["description", "title", "name"].iter().filter_map(|key| tool[key].as_str());
    let prose = prose.map(str::trim).find(|text| !text.is_empty()).unwrap_or_default();
    let mut description = text::head(prose, MAX_PROSE_BYTES).to_owned();
    let (input_schema, removed) = portable(tool["inputSchema"].take())?;
    if !removed.is_empty() {
        description += &format!("\nIts input must also match this schema: {}", json!(removed));
    }
    let spec = ToolSpec { name, description, input_schema };
    Ok(Definition { remote_name, bytes: serde_json::to_vec(&spec)?.len(), spec })
}

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

pub fn plain(name: &str) -> String {
    name.replace(|character| !is_plain(character), "_")
}

/// A plain object schema, and the parts that had to be taken out of it.
fn portable(schema: Value) -> Result<(Value, Map<String, Value>)> {
    let schema = if schema.is_null() { json!({}) } else { schema };
    let mut root = resolved(&schema, &schema).as_object().cloned().unwrap_or_default();
    let kind = root.get("type").unwrap_or(&Value::Null);
    let may_be_object = kind.is_null()
        || kind == "object"
        || kind.as_array().is_some_and(|kinds| kinds.contains(&json!("object")));
    ensure!(schema.is_object() && may_be_object, "its input schema is not that of an object");
    for key in ["$defs", "definitions"] {
        root.extend(schema.get(key).map(|definitions| (key.to_owned(), definitions.clone())));
    }

    let branches = COMBINATORS.iter().filter_map(|key| root.get(*key)?.as_array()).flatten();
    let parts = [&schema].into_iter().chain(branches).map(|part| resolved(part, &schema));
    let mut properties = Map::new();
    for (name, property) in parts.filter_map(|part| part["properties"].as_object()).flatten() {
        let known = properties.entry(name).or_insert_with(|| property.clone());
        if known != property {
            // The branches disagree, and the description tells how.
            *known = json!({});
        }
    }

    let mut removed = Map::new();
    for key in COMBINATORS.iter().chain(&["enum", "not"]) {
        removed.extend(root.shift_remove_entry(*key));
    }
    let is_accepted = |name: &str| {
        (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(|c| is_plain(c) || c == '.')
    };
    let (properties, odd): (Map<_, _>, Map<_, _>) =
        properties.into_iter().partition(|(name, _)| is_accepted(name));
    if let Some(required) = root.get("required").cloned() {
        let mut names = required.as_array().cloned().unwrap_or_default();
        names.retain(|name| name.as_str().is_some_and(is_accepted));
        root.insert("required".into(), names.into());
        removed.extend((!odd.is_empty()).then(|| ("required".into(), required)));
    }
    if !odd.is_empty() {
        root.shift_remove("additionalProperties");
        removed.insert("properties".into(), odd.into());
    }
    root.shift_remove("$schema");
    root.shift_remove("$ref");
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), properties.into());
    let mut root = Value::Object(root);
    give_arrays_items(&mut root);
    Ok((root, removed))
}

/// What `part` refers to, if it is a reference into `root`.
fn resolved<'a>(part: &'a Value, root: &'a Value) -> &'a Value {
    let pointer = part["$ref"].as_str().and_then(|reference| reference.strip_prefix('#'));
    pointer.and_then(|pointer| root.pointer(pointer)).unwrap_or(part)
}

/// OpenAI refuses an array that does not say what it holds.
fn give_arrays_items(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    if schema.get("type").is_some_and(|kind| kind == "array") {
        schema.entry("items").or_insert_with(|| json!({}));
    }
    for (key, value) in schema {
        match (key.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(give_arrays_items);
            }
            ("allOf" | "anyOf" | "oneOf", Value::Array(branches)) => {
                branches.iter_mut().for_each(give_arrays_items);
            }
            ("items" | "additionalProperties", inner) => give_arrays_items(inner),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn names(remote: &[&str]) -> Vec<(String, String)> {
        let offer = Offer::new("s", "", remote.iter().map(|name| json!({"name": name})).collect());
        offer.tools.iter().map(|tool| (tool.spec.name.clone(), tool.remote_name.clone())).collect()
    }

    #[test]
    fn a_valid_name_keeps_itself_in_whatever_order_it_is_listed() {
        let mapped = names(&["a.b", "a_b"]);
        assert_eq!(mapped[0], ("mcp__s__a_b".into(), "a_b".into()));
        assert_eq!(mapped[1].1, "a.b");
        assert_eq!(mapped, names(&["a_b", "a.b", "a_b"]));
    }

    #[test]
    fn schemas_become_plain_objects() {
        let string = json!({"type": "string"});
        let object = |properties| json!({"type": "object", "properties": properties});
        let either = json!([{"properties": {"a": string}}, {"properties": {"b": string}}]);
        for (given, expected, removed) in [
            (json!(null), object(json!({})), json!({})),
            (
                json!({"anyOf": either}),
                object(json!({"a": string, "b": string})),
                json!({"anyOf": either}),
            ),
            (
                object(json!({"$top": string, "list": {"type": "array"}})),
                object(json!({"list": {"type": "array", "items": {}}})),
                json!({"properties": {"$top": string}}),
            ),
        ] {
            let (schema, taken_out) = portable(given).unwrap();
            assert_eq!((schema, json!(taken_out)), (expected, removed));
        }
        let referring = json!({"$ref": "#/$defs/A", "$defs": {"A": object(json!({"a": string}))}});
        assert_eq!(portable(referring).unwrap().0["properties"]["a"], string);
        assert!(portable(string).is_err());
    }

    fn any_json() -> impl Strategy<Value = Value> {
        let word =
            "name|inputSchema|type|object|array|properties|anyOf|required|\\$ref|#|#/anyOf/0";
        let leaf = prop_oneof![Just(Value::Null), word.prop_map(Value::from)];
        leaf.prop_recursive(4, 32, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((word, inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #[test]
        fn any_names_map_to_valid_unique_ones(
            remote in prop::collection::btree_set("[a._é]{0,3}(x{70})?[a.]?", 0..8),
        ) {
            let mapped = names(&remote.iter().map(String::as_str).collect::<Vec<_>>());
            prop_assert_eq!(mapped.len(), remote.len());
            for (name, _) in mapped {
                prop_assert!(name.len() <= MAX_NAME_BYTES && name.chars().all(is_plain));
            }
        }

        #[test]
        fn any_listing_gives_only_object_schemas(schema in any_json(), junk in any_json()) {
            let listed = vec![json!({"name": "t", "inputSchema": schema}), junk];
            for tool in Offer::new("s", "", listed).tools {
                let schema = &tool.spec.input_schema;
                prop_assert!(schema["type"] == "object" && schema["anyOf"].is_null());
            }
        }
    }
}
