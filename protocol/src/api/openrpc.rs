//! The API as an OpenRPC document, made from the types themselves.

use schemars::{SchemaGenerator, generate::SchemaSettings};
use serde_json::{Value, json};

use super::{EVENT_NOTIFICATION, Method};
use crate::{Envelope, ErrorCode, VERSION};

pub fn openrpc() -> Value {
    let mut schemas = SchemaSettings::draft07()
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .into_generator();
    let mut methods = super::describe_methods(&mut schemas);
    // A method without a result is a notification.
    methods.push(json!({
        "name": EVENT_NOTIFICATION,
        "description": "Sent by the daemon for each event of a subscription.",
        "paramStructure": "by-name",
        "params": [
            {"name": "subscription", "required": true, "schema": {"type": "integer"}},
            {"name": "result", "required": true, "schema": schemas.subschema_for::<Envelope>()},
        ],
    }));
    let errors = ErrorCode::ALL.map(|(code, message)| {
        (format!("{code:?}"), json!({"code": code as i32, "message": message}))
    });
    json!({
        "openrpc": "1.3.2",
        "info": {"title": "agentd", "version": VERSION},
        "methods": methods,
        "components": {
            "schemas": schemas.take_definitions(true),
            "errors": Value::from_iter(errors),
        },
    })
}

pub(super) fn describe<M: Method>(schemas: &mut SchemaGenerator) -> Value {
    let schema = M::json_schema(schemas).to_value();
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let params = schema["properties"].as_object().into_iter().flatten().map(|(name, schema)| {
        json!({"name": name, "required": required.contains(&json!(name)), "schema": schema})
    });
    json!({
        "name": M::NAME,
        "description": schema["description"],
        "paramStructure": "by-name",
        "params": params.collect::<Value>(),
        "result": {"name": "result", "schema": schemas.subschema_for::<M::Reply>()},
    })
}
