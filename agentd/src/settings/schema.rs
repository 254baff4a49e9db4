//! Keeps `docs/settings.schema.json` and `docs/settings.md` true. Each feature checks its own keys.

use std::collections::BTreeSet;

use serde_json::Value;

const SCHEMA: &str = include_str!("../../../docs/settings.schema.json");
const MANUAL: &str = include_str!("../../../docs/settings.md");

/// Asserts that the object at `pointer` in the schema has exactly these keys, and that the manual
/// names each.
#[track_caller]
pub fn assert_describes(pointer: &str, keys: &[&str]) {
    let schema: Value = serde_json::from_str(SCHEMA).unwrap();
    let described = schema.pointer(pointer).unwrap()["properties"].as_object().unwrap().keys();
    assert_eq!(BTreeSet::from_iter(described.map(|key| &**key)), keys.iter().copied().collect());
    for key in keys {
        assert!(MANUAL.contains(&format!("`{key}`")), "docs/settings.md lacks `{key}`");
    }
}

#[test]
fn the_schema_has_every_top_level_key() {
    assert_describes("", super::KEYS);
}
