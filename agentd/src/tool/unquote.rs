//! Weaker models send `"2"` for 2 and `"true"` for true. A tool's schema tells what they meant.

use serde_json::Value;

/// `input` with each argument in the type that `schema` gives it, if any had to change. What is
/// not plainly of that type stays as it is, for the tool to refuse.
pub fn arguments(input: &Value, schema: &Value) -> Option<Value> {
    let mut changed = None;
    for (name, given) in input.as_object()? {
        let wanted = schema["properties"][name]["type"].as_str();
        if let Some(meant) = wanted.and_then(|wanted| convert(given, wanted)) {
            changed.get_or_insert_with(|| input.clone())[name] = meant;
        }
    }
    changed
}

fn convert(given: &Value, wanted: &str) -> Option<Value> {
    let parsed = |text: &str| serde_json::from_str::<Value>(text).ok();
    match (wanted, given) {
        ("boolean", Value::String(text)) => parsed(&text.to_lowercase()).filter(Value::is_boolean),
        ("number", Value::String(text)) => parsed(text).filter(Value::is_number),
        ("array", Value::String(text)) => parsed(text).filter(Value::is_array),
        ("object", Value::String(text)) => parsed(text).filter(Value::is_object),
        ("integer", Value::String(text)) => whole(&parsed(text)?),
        ("integer", _) if given.is_f64() => whole(given),
        _ => None,
    }
}

/// `2.0` is 2.
fn whole(number: &Value) -> Option<Value> {
    let exact = |float: f64| (float as i64 as f64 == float).then_some(float as i64);
    number.as_i64().or_else(|| exact(number.as_f64()?)).map(Value::from)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_is_plainly_of_the_wanted_type_changes() {
        for (wanted, given, meant) in [
            ("integer", json!("2"), Some(json!(2))),
            ("integer", json!(" 2.0 "), Some(json!(2))),
            ("integer", json!(2.0), Some(json!(2))),
            ("number", json!("0.5"), Some(json!(0.5))),
            ("boolean", json!("False"), Some(json!(false))),
            ("array", json!("[\"a\"]"), Some(json!(["a"]))),
            ("object", json!("{}"), Some(json!({}))),
            ("integer", json!(2), None),
            ("integer", json!("2.5"), None),
            ("integer", json!(1e300), None),
            ("integer", json!("two"), None),
            ("boolean", json!("1"), None),
            ("string", json!("2"), None),
        ] {
            let schema = json!({"properties": {"a": {"type": wanted}}});
            let expected = meant.map(|meant| json!({"a": meant, "other": "1"}));
            assert_eq!(arguments(&json!({"a": given, "other": "1"}), &schema), expected, "{given}");
        }
        assert_eq!(arguments(&json!(["2"]), &json!(true)), None);
    }
}
